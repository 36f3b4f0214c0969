"""What the model is sent, and what is left of its words afterwards."""

import pytest

from oncebitten.store.schema import failures, llm_analyses, session_learnings
from tests.support.fakes import Fakes, leaks
from tests.support.llm_server import Say, analysis
from tests.support.projects import CONFIG
from tests.support.stories import ERROR, FAILING

OTHER = ("deploy --to zanzibar", "error: unknown region zanzibar", 1)


def calls_sent(world):
    return [call["call"] for call in world.server.requests[-1].data["calls"]]


def forget_other(world, oncebitten):
    (row,) = (row for row in world.rows(failures) if row.command == OTHER[0])
    oncebitten("forget", row.id, "--project", "shop")


def test_no_secret_is_sent_even_one_whose_pattern_came_later(world):
    token, own = Fakes().github_token(), "acme-" + Fakes().word()
    session = world.session().prompt(f"Use {token} and {own}")
    session.bash(f"{FAILING} {token} {own}", f"{token} {own}\n{ERROR}", 1)
    session.bash(f"deploy {'x ' * 110}{token}", "done").bash(f"deploy {own}", "done")
    world.learn(session.tool("WebFetch", {"url": f"https://a.example/{token}/{own}"}, "done"))
    world.checkout.write(CONFIG, "[learnings.redaction]\ncustom_patterns = ['acme-\\w+']")
    world.enrich()
    assert len(calls_sent(world)) == 4
    assert not leaks(token, world.sent())
    assert not leaks(own, world.sent())


def test_neither_a_good_calls_output_nor_an_edits_text_is_sent(world):
    session = world.failed().bash("cat notes", "zanzibar").edit("/src/a.py", "zanzibar", "zanzibar")
    world.learn(session)
    world.enrich()
    assert calls_sent(world) == [FAILING, "cat notes", "Edit(path: /src/a.py)"]
    assert "zanzibar" not in world.sent()


def test_ignored_commands_are_not_sent_even_if_they_were_stored(world):
    session = world.failed().bash(*OTHER).bash("cd x && deploy --to zanzibar2").bash("make")
    world.learn(session)
    world.configure(also='[learnings.ignore]\ncommands = ["deploy *"]')
    world.enrich()
    assert calls_sent(world) == [FAILING, "make"]
    assert "zanzibar" not in world.sent()


def test_a_forgotten_failure_is_not_read_back_from_the_transcript(world, oncebitten):
    world.learn(world.failed().bash(*OTHER).bash(OTHER[0], "done").bash("make"))
    forget_other(world, oncebitten)
    world.enrich()
    assert calls_sent(world) == [FAILING, "make"]
    assert "zanzibar" not in world.sent()


def test_the_calls_are_those_around_the_errors_last_appearance(world):
    session = world.failed()
    for number in range(30):
        session.bash(*((FAILING, ERROR, 1) if number == 10 else (f"step{number}",)))
    world.learn(session)
    world.enrich()
    steps = [f"step{number}" for number in range(5, 23)]
    assert calls_sent(world) == [*steps[:5], FAILING, *steps[6:]]
    assert world.server.requests[0].data["failed_call"] == 6


@pytest.mark.parametrize("command", ["ls tools", f"{FAILING} 2>/dev/null || true"])
def test_looking_around_or_hiding_the_status_is_no_solution(world, command):
    world.learn(world.failed().bash(command))
    world.server.script = [Say(analysis(solution="It went on.", solution_calls=[2]))]
    world.enrich()
    assert (len(calls_sent(world)), world.learning().solution) == (2, None)


def test_a_call_made_along_with_the_failed_one_is_no_answer_to_it(world):
    session = world.session()
    session.call("Bash", {"command": FAILING}, "one", "reply")
    session.call("Bash", {"command": "make"}, "two", "reply")
    world.learn(session.result(f"Exit code 1\n{ERROR}", True, "one").result("done", False, "two"))
    world.enrich()
    assert calls_sent(world) == [FAILING]


def test_forget_removes_what_the_model_said_of_it_under_another_error(world, oncebitten):
    world.learn(world.failed().bash(*OTHER), world.failed(1))
    world.server.script = [
        lambda sent: Say(analysis(context="Off to zanzibar." * ("zanzibar" in str(sent.body))))
    ]
    world.enrich()
    assert str(world.rows(session_learnings)).count("Off to zanzibar") == 2
    forget_other(world, oncebitten)
    assert len(world.rows(llm_analyses)) == 1
    assert "zanzibar" not in str(world.rows(llm_analyses) + world.rows(session_learnings))
    assert world.files_holding("zanzibar") == []


def test_an_answer_is_dropped_if_a_failure_went_while_it_was_written(world):
    world.learn(world.failed().bash(*OTHER))

    def meanwhile(_request):
        world.change(failures.delete().filter_by(command=OTHER[0]))
        return Say(analysis(context="Off to zanzibar."))

    world.server.script = [meanwhile]
    world.enrich()
    assert (len(world.server.requests), world.rows(llm_analyses)) == (1, [])
