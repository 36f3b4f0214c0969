import subprocess
import sys

import pytest

from oncebitten.lessons.learnings import rebuild_learnings
from oncebitten.lessons.synthesis import synthesize
from oncebitten.store.schema import (
    failures,
    hits,
    knowledge_patterns,
    llm_analyses,
    llm_spend,
    session_learnings,
    sessions,
)
from tests.support.llm_server import DRIBBLE, PROVIDERS, Raw, Say, analysis, serving
from tests.support.projects import CONFIG
from tests.support.stories import ERROR, FAILING, FIX, NOW

#: The rules don't take it for a fix: the failed command is never run again.
DETOUR = "node tools/render.js"
SOLVED = analysis(solution="Switched renderers.", solution_calls=[2], tags=["runtime:state"])
ENRICH = """
import sys
from oncebitten.llm.analyses import enrich
from oncebitten.llm.summaries import summarise
from oncebitten.store.database import Database
enrich(Database(), sys.argv[1:], 0), summarise(Database(), "run", 0)
print(*sorted({"anthropic", "openai", "genai_prices", "httpx2", "pydantic"} & set(sys.modules)))
"""


def with_errors(world, count):
    session = world.session()
    for name in "abcdefghijklmnop"[:count]:
        session.bash(f"python {name}.py", f"ModuleNotFoundError: No module named 'lib{name}'", 1)
    return session


def in_another_process(world):
    ids = [row.id for row in world.rows(sessions)]
    return subprocess.check_output([sys.executable, "-c", ENRICH, *ids], text=True, timeout=120)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_learning_is_refined_and_the_call_is_paid_for(world, provider):
    world.configure(provider)
    world.learn(world.failed().bash(DETOUR, "done"))
    before, world.server.script = world.learning(), [Say(SOLVED)]
    assert world.enrich() == []
    after = world.learning()
    assert before.solution is None
    assert after.solution == f"[LLM] Switched renderers. (from `{DETOUR}`)"
    assert after.context == f"{before.context} [LLM] Rendering the templates."
    assert after.failed_because == "[LLM] The interpreter lacks a package."
    assert (after.confidence, after.tags) == (0.4, [*before.tags, "runtime:state"])
    assert (after.fingerprint, after.symptom) == (before.fingerprint, ERROR)
    (spent,) = world.rows(llm_spend)
    # 1,000 tokens at $1 a million, and 200 at $5.
    assert (spent.tier, spent.subject, spent.cost) == (2, after.session_id, 0.002)
    with world.database.write() as connection:
        rebuild_learnings(connection, [after.session_id])
    assert world.learning() == after


def test_show_prints_the_models_words_and_no_agent_is_given_them(world, oncebitten):
    world.learn(*(world.failed(day).bash(DETOUR, "done") for day in (7, 8, 9)))
    world.server.script = [Say(SOLVED)]
    world.enrich()
    synthesize(world.database, NOW)
    (pattern,) = world.rows(knowledge_patterns)
    assert (pattern.solution, pattern.resolution_rate) == (None, 1.0)
    assert "Switched renderers." in oncebitten("show", pattern.id, "--project", "shop").stdout
    assert all(name.startswith("oncebitten.db") for name in world.files_holding("Switched"))


def test_a_fix_that_the_rules_saw_stands_also_when_it_comes_later(world):
    session = world.failed().bash(DETOUR, "done")
    world.learn(session)
    world.server.script = [Say(SOLVED)]
    world.enrich()
    world.learn(session.bash(FIX, "done"))
    world.enrich()
    learning = world.learning()
    assert "uv run" in learning.solution
    assert "[LLM]" not in learning.solution
    assert (learning.confidence > 0.5, len(world.server.requests)) == (True, 1)


@pytest.mark.parametrize(
    ("outcome", "cost", "turns", "calls"),
    [
        ("success", 0.99, 19, 0),
        ("success", None, 19, 0),
        ("success", 1.0, 19, 1),
        ("success", 0.99, 20, 1),
        ("partial", 0.01, 1, 1),
        ("failure", 0.01, 1, 1),
        ("", 0.01, 1, 1),
    ],
)
def test_a_cheap_and_quick_success_is_skipped(world, outcome, cost, turns, calls):
    world.learn(world.failed())
    world.change(sessions.update().values(outcome=outcome, cost=cost, turns=turns))
    assert (world.enrich(), len(world.server.requests)) == ([], calls)


def test_a_session_without_errors_is_skipped(world):
    world.learn(world.session().bash("make", "done"))
    world.change(sessions.update().values(outcome="failure", cost=3.0, turns=50))
    assert (world.enrich(), world.server.requests) == ([], [])


def test_an_error_of_a_trusted_pattern_is_skipped(world):
    world.learn(world.failed())
    world.change(
        hits.insert().values(
            {key.name: getattr(world.learning(), key.name) for key in hits.primary_key}
        )
    )
    assert (world.enrich(), world.server.requests) == ([], [])


def test_a_finding_about_the_whole_session_is_skipped(world):
    world.learn(world.failed())
    world.change(failures.update().values(tool="session"))
    assert (world.enrich(), world.server.requests) == ([], [])


@pytest.mark.parametrize(
    ("answer", "warning", "cost"),
    [
        (Say("{oops"), "it is not JSON", 0.001),
        (Say({"solution": 1}), "does not fit the schema", 0.001),
        (Say(SOLVED, stop="refusal"), "the model refused", 0.001),
        (Say(SOLVED, stop="length"), "cut short", 0.001),
        # All 600 tokens that it was allowed.
        (DRIBBLE, "did not answer within", 0.003),
    ],
)
def test_a_fault_leaves_the_rules_learning_and_is_paid_for_once(world, answer, warning, cost):
    world.configure(input_price=0, timeout_seconds=2 if answer is DRIBBLE else 60)
    world.learn(world.failed().bash(DETOUR, "done"))
    before, world.server.script = world.learning(), [answer]
    (said,) = world.enrich()
    assert warning in said
    assert (world.enrich(), world.learning(), world.costs()) == ([], before, [cost])


def test_a_rate_limit_ends_the_run_and_costs_nothing(world):
    world.learn(with_errors(world, 2), world.failed(1))
    before, world.server.script = world.rows(session_learnings), [Raw(429), Say(analysis())]
    (said,) = world.enrich()
    assert "429" in said
    assert (len(world.server.requests), world.costs()) == (1, [])
    assert world.rows(session_learnings) == before
    assert (world.enrich(), len(world.rows(llm_analyses))) == ([], 3)


@pytest.mark.parametrize(("price", "calls"), [(25, 2), (25.001, 1), (50, 1), (50.001, 0)])
def test_the_cap_is_met_but_never_passed(world, price, calls):
    # Each call may take, and does take, 1,000 tokens: at $25 a million, half of $0.05.
    world.configure(input_price=0, output_price=price, max_output_tokens=1000)
    world.server.script = [Say(analysis(), usage=(1, 1000))]
    world.learn(with_errors(world, 3))
    (said,) = world.enrich()
    assert "llm.session_cap ($0.05)" in said
    assert len(world.server.requests) == calls


def test_the_prompt_counts_towards_the_cap(world):
    world.configure(input_price=100, output_price=0)
    world.learn(world.failed())
    assert "llm.session_cap" in world.enrich()[0]
    assert world.server.requests == []


def test_a_sessions_spend_adds_up_over_its_turns_and_spares_other_sessions(world):
    world.configure(input_price=0, output_price=20, max_output_tokens=1000)
    world.server.script = [Say(analysis(), usage=None)]
    for errors in (1, 2, 3):
        world.learn(with_errors(world, errors))
        world.enrich()
    assert [sent.data["command"] for sent in world.server.requests] == [
        "python a.py",
        "python b.py",
    ]
    world.learn(world.failed(1))
    world.enrich()
    assert world.costs() == [0.02, 0.02, 0.02]


def test_a_second_process_neither_waits_for_a_call_nor_spends_its_money(world):
    world.configure(input_price=0, output_price=20, max_output_tokens=1000)
    world.learn(with_errors(world, 4))

    def meanwhile(_request):
        in_another_process(world)
        return Say(analysis(), usage=None)

    world.server.script = [meanwhile, Say(analysis(), usage=None)]
    world.enrich()
    assert [sent.data["command"] for sent in world.server.requests] == [
        "python a.py",
        "python b.py",
    ]
    assert (world.costs(), len(world.rows(llm_analyses))) == ([0.02, 0.02], 2)


def test_a_free_model_is_asked_about_ten_errors_of_a_session(world):
    world.configure("openai", input_price=None, output_price=None)
    world.learn(with_errors(world, 11))
    assert (world.enrich(), world.enrich(), world.costs()) == ([], [], [0] * 10)


def test_without_a_section_nothing_is_called_or_imported(world, monkeypatch):
    world.checkout.configure_globally("")
    for vendor in PROVIDERS:
        monkeypatch.setenv(f"{vendor.upper()}_API_KEY", "a-key")
        monkeypatch.setenv(f"{vendor.upper()}_BASE_URL", world.server.url(vendor))
    world.learn(world.failed())
    assert (in_another_process(world), world.server.requests) == ("\n", [])


def test_a_repositorys_config_can_neither_turn_it_on_nor_redirect_it(world):
    with serving() as theirs:
        world.checkout.configure_globally("")
        world.checkout.write(CONFIG, theirs.config(enabled=True, session_cap=99))
        world.checkout.commit()
        world.learn(world.failed())
        assert (world.enrich(), world.costs()) == ([], [])
        world.configure()
        world.enrich()
        assert (len(world.server.requests), len(theirs.requests)) == (1, 0)
        world.checkout.trust()
        world.learn(world.failed(1))
        world.enrich()
        assert (len(world.server.requests), len(theirs.requests)) == (1, 1)


def test_any_repository_may_turn_it_off(world):
    world.checkout.write(CONFIG, "[llm]\nenabled = false")
    world.checkout.commit()
    world.learn(world.failed())
    assert (world.enrich(), world.server.requests) == ([], [])


def test_without_its_transcript_a_session_gets_no_solution(world):
    world.learn(world.failed().bash(DETOUR, "done"))
    for file in world.history.iterdir():
        file.unlink()
    world.server.script = [Say(SOLVED)]
    world.enrich()
    assert world.server.requests[0].data["command"] == FAILING
    assert world.learning().solution is None
    assert world.learning().failed_because.startswith("[LLM]")
