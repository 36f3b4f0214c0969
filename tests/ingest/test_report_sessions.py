import pytest

from oncebitten.core.identity import report_session_id
from oncebitten.store.schema import session_starts
from tests.support import stories
from tests.support.reports import REFUSED, SOLVED, UNSOLVED, Fleet, report
from tests.support.stories import ERROR, FIX
from tests.support.transcripts import START

ID = stories.session().session_id


@pytest.fixture
def fleet(database, tmp_path, oncebitten):
    return Fleet(database, tmp_path)


@pytest.mark.parametrize("is_report_first", [True, False])
@pytest.mark.parametrize(
    "naming",
    [
        {"session_id": ID},
        {"session_id": ID, "client": "Claude Code"},
        {"transcript": f"../../{ID}.jsonl"},
    ],
    ids=["id", "id and client", "transcript"],
)
def test_report_and_transcript_make_one_session_in_either_order(fleet, naming, is_report_first):
    steps = [
        lambda: fleet.sync(report(SOLVED, REFUSED, cost=6, project="shop", **naming)),
        lambda: fleet.learn(stories.failed()),
    ]
    for step in steps if is_report_first else reversed(steps):
        step()
    fleet.sync()
    names = ("client", "agent_name", "task", "task_id", "cost", "outcome")
    assert fleet.rows("sessions", *names) == [
        ("claude-code", "builder", "Render", "T-1", 6, "partial")
    ]
    assert fleet.rows("failures", "tool", "solution") == [
        ("Bash", FIX),
        ("report", None),
        ("session", None),
    ]
    assert sum(fleet.rows("spending", "cost")) == pytest.approx(6)
    shop = dict(fleet.rows("projects", "name", "id"))["shop"]
    assert fleet.rows("knowledge_patterns", "project_id", "occurrences") == [(shop, 1)] * 3


def test_fix_that_is_seen_takes_the_place_of_the_reported_one(fleet):
    fleet.learn(stories.failed())
    fleet.sync(report(UNSOLVED | {"solution": "pip install pyyaml"}, session_id=ID))
    assert [fix["kind"] for fix in fleet.rows("failures", "fix")] == ["reported"]
    fleet.sync(report(UNSOLVED, session_id=ID))
    assert fleet.rows("session_learnings", "solution") == [None]
    fleet.sync(report(SOLVED, session_id=ID))
    fleet.learn(stories.fixed())
    assert [fix["kind"] for fix in fleet.rows("failures", "fix")] == ["command"]
    assert fleet.rows("sessions", "outcome", "cost", "turns") == [("partial", 1.0, 5)]


def test_one_line_quoted_from_a_traceback_is_the_same_error(fleet):
    line = "TypeError: 'NoneType' object is not iterable"
    output = f'Traceback (most recent call last):\n  File "a.py", line 1, in f\n{line}'
    fleet.learn(stories.session().bash("python a.py", output, 1))
    fleet.sync(report(line, session_id=ID))
    assert fleet.rows("failures", "tool") == ["Bash"]


@pytest.mark.parametrize("is_report_first", [True, False])
def test_error_forgotten_on_one_side_does_not_return_from_the_other(
    fleet, oncebitten, is_report_first
):
    steps = [
        lambda: fleet.sync(report(ERROR, session_id=ID)),
        lambda: fleet.learn(stories.failed()),
    ]
    first, second = steps if is_report_first else reversed(steps)
    first()
    oncebitten("forget", oncebitten.json("list", "--all")[0]["id"])
    second()
    assert fleet.rows("failures", "id") == []


def test_correction_of_a_reported_error_passes_to_its_call(fleet, oncebitten):
    fleet.sync(report(ERROR, session_id=ID))
    oncebitten("correct", oncebitten.json("list", "--all")[0]["id"], "--correction", "Use uv")
    fleet.learn(stories.failed())
    assert fleet.rows("knowledge_patterns", "solution", "occurrences") == [("Use uv", 1)]


def test_solution_that_a_report_withdraws_does_not_pass_to_its_call(fleet, oncebitten):
    line = "TypeError: 'NoneType' object is not iterable"
    output = f'Traceback (most recent call last):\n  File "a.py", line 1, in f\n{line}'
    fleet.sync(report({"error": line, "solution": "Run `make data` first."}, session_id=ID))
    oncebitten("correct", oncebitten.json("list", "--all")[0]["id"], "--correction", "Use uv")
    stories.session().bash("python a.py", output, 1).write(fleet.folder / f"{ID}.jsonl")
    fleet.sync(report(transcript=f"../../{ID}.jsonl"))
    assert fleet.rows("failures", "tool", "solution") == [("Bash", None)]
    assert fleet.rows("knowledge_patterns", "solution") == ["Use uv"]


def test_what_an_executor_recorded_follows_the_session(fleet):
    fleet.learn(stories.failed())
    row = {"session_id": report_session_id("builder", "COMP-1.md"), "agent_name": "builder"}
    with fleet.database.write() as connection:
        connection.execute(session_starts.insert(), row | {"project_id": 1, "created_at": START})
    fleet.sync(report(session_id=ID))
    assert fleet.rows("session_starts", "session_id") == fleet.rows("sessions", "id")
