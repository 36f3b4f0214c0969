from types import SimpleNamespace

import pytest

from oncebitten.lessons import llm_texts
from oncebitten.llm.summaries import summarise
from oncebitten.store import failures as stored_failures
from oncebitten.store import ledgers
from oncebitten.store.schema import (
    knowledge_patterns,
    llm_analyses,
    llm_spend,
    pattern_summaries,
    sessions,
)
from tests.support.llm_server import Raw, Say, analysis
from tests.support.stories import NOW

SUMMARY = Say({"summary": "A package is missing; `uv run` finds it."}, usage=(1, 1000))
SIX_HOURS = 6 * 3600


@pytest.fixture
def world(world):
    """Patterns for the modules a to d, of which d is the most pressing, and a is not validated."""
    for day, name in enumerate("abcd"):
        error = f"ModuleNotFoundError: No module named 'lib{name}'"
        session = world.session(day).bash(f"python {name}.py", error, 1)
        world.learn(session.bash(f"uv run python {name}.py", "done"))
    for priority, name in enumerate("bcd"):
        change(world, name, status="validated", priority=priority)
    world.server.script = [SUMMARY]
    return world


def change(world, name, **values):
    is_it = knowledge_patterns.c.symptom.endswith(f"'lib{name}'")
    world.change(knowledge_patterns.update().where(is_it).values(values))


def asked(world):
    return "".join(request.data["error"][-2] for request in world.server.requests)


def texts(world):
    return [row.text for row in world.rows(pattern_summaries)]


def test_validated_patterns_are_summed_up_the_most_pressing_first(world):
    assert summarise(world.database, "run", NOW) == []
    assert asked(world) == "dcb"
    assert texts(world) == [SUMMARY.content["summary"]] * 3
    assert {(row.tier, row.subject) for row in world.rows(llm_spend)} == {(3, "run")}
    assert world.rows(llm_analyses) == []
    assert set(world.server.requests[0].data) == {
        "error",
        "category",
        "solution",
        "failed_commands",
    }


def test_a_summary_is_written_again_only_when_its_basis_changes(world):
    summarise(world.database, "one", NOW)
    change(world, "b", occurrences=99, confidence=0.95)
    change(world, "c", solution="Use `uv run --frozen`.")
    summarise(world.database, "two", NOW + SIX_HOURS)
    assert (asked(world), len(texts(world))) == ("dcbc", 3)


def test_an_outdated_summary_goes_although_the_llm_is_off(world):
    summarise(world.database, "one", NOW)
    world.checkout.configure_globally("")
    change(world, "c", solution=None)
    summarise(world.database, "two", NOW)
    assert (asked(world), len(texts(world))) == ("dcb", 2)


@pytest.mark.parametrize(("price", "expected"), [(50, "dc"), (50.001, "d"), (100.001, "")])
def test_the_cap_is_met_but_never_passed(world, price, expected):
    # Each call takes 1,000 tokens: at $50 a million, half of $0.10.
    world.configure(input_price=0, output_price=price, max_output_tokens=1000)
    (said,) = summarise(world.database, "run", NOW)
    assert "llm.cycle_cap ($0.1)" in said
    assert asked(world) == expected


def test_runs_within_six_hours_share_one_budget(world):
    world.configure(input_price=0, output_price=50, max_output_tokens=1000)
    for later in (0, 1, -1, SIX_HOURS - 1):
        summarise(world.database, f"run{later}", NOW + later)
    assert asked(world) == "dc"
    summarise(world.database, "next", NOW + SIX_HOURS)
    assert asked(world) == "dcb"


@pytest.mark.parametrize(
    "answer", [Raw(429), Say("{"), Say({"summary": " "}), Say({"summary": "Run `rm -rf /`."})]
)
def test_a_fault_gives_one_warning_and_no_summary(world, answer):
    world.server.script = [answer]
    assert (len(summarise(world.database, "run", NOW)), texts(world)) == (1, [])


def test_a_removed_failure_takes_its_patterns_summary_and_its_sessions_analyses(world):
    summarise(world.database, "run", NOW)
    world.change(sessions.update().values(outcome="failure"))
    world.server.script = [Say(analysis())]
    world.enrich()
    ids = [row.id for row in world.rows(sessions)]
    with world.database.write() as connection:
        found = stored_failures.of_sessions(connection, ids)
        llm_texts.remove_orphans(
            connection, [one for one in found if "d.py" in one.failure.command]
        )
    assert (len(texts(world)), len(world.rows(llm_analyses))) == (2, 3)


def test_stored_texts_pass_through_a_redactor(world):
    summarise(world.database, "run", NOW)
    world.change(sessions.update().values(outcome="failure"))
    said = dict.fromkeys(("context", "failed_because", "solution"), "A package.")
    world.server.script = [Say(analysis(**said, tried=["A package."], solution_calls=[2]))]
    world.enrich()
    project_id = world.rows(sessions)[0].project_id
    with world.database.write() as connection:
        assert ledgers.redact(connection, project_id + 1, (), str.upper) == set()
        changed = ledgers.redact(connection, project_id, (), lambda t: t.replace("package", "gap"))
    left = str(world.rows(llm_analyses) + world.rows(pattern_summaries))
    assert (len(changed), left.count("gap"), left.count("package")) == (4, 4 * 4 + 3, 0)


def test_a_slow_model_leaves_the_rest_for_the_next_run(world, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 45 * len(world.server.requests))
    monkeypatch.setattr("oncebitten.llm.summaries.time", clock)
    summarise(world.database, "one", NOW)
    assert asked(world) == "dc"
    summarise(world.database, "two", NOW)
    assert asked(world) == "dcb"
