import json
import time

import pytest

from oncebitten.core.digest import short_id
from oncebitten.core.errors import OncebittenError
from oncebitten.curation import cycle
from oncebitten.curation.cycle import run_due
from oncebitten.hook import learner
from oncebitten.llm import analyses
from oncebitten.staleness import sweep
from oncebitten.store import session_records
from oncebitten.store.database import Database
from tests.support import stories
from tests.support.projects import Checkout
from tests.support.stories import NOW
from tests.support.transcripts import ClaudeCode

HOUR, WEEK = 3600, 7 * 86400


@pytest.fixture
def due(store, home, monkeypatch):
    """What runs so many seconds after the first turn."""
    monkeypatch.chdir(home)
    store.learn(stories.fixed())
    return lambda later_s=0: run_due(store.database, NOW + later_s)


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def test_cycle_runs_every_six_hours_and_the_sweep_every_week(due):
    moments = 0, 1, 6 * HOUR - 1, 6 * HOUR, WEEK - 1, WEEK
    ran = [due(moment).ran for moment in moments]
    assert ran == [["sweep", "synthesize"], [], [], ["synthesize"], ["synthesize"], ["sweep"]]


def test_cycle_run_by_hand_counts_and_one_in_the_future_does_not(due, database):
    cycle.run_cycle(database, NOW + WEEK)
    cycle.run_cycle(database, NOW - HOUR)
    assert "synthesize" not in due().ran
    assert "synthesize" in due(5 * HOUR).ran


def test_failed_job_stops_no_other_and_waits_an_hour_with_its_fault_standing(due, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sweep, "sweep", raising(KeyError("from a transcript")))
        first = due()
    fault = "the scheduled `sweep` failed: a fault of its own (KeyError). "
    assert (first.ran, first.faults) == (
        ["synthesize"],
        [f"{fault}Run `oncebitten sweep --debug`."],
    )
    assert (due(HOUR - 1).ran, due(HOUR - 1).faults) == ([], first.faults)
    retried = due(HOUR)
    assert (retried.ran, retried.faults) == (["sweep"], [])


def test_run_by_hand_clears_the_fault(due, database, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(cycle, "refresh", raising(OncebittenError("the disk is full.")))
        assert "the disk is full." in due().faults[0]
    cycle.run_cycle(database, NOW + 5)
    assert due(10).faults == []


def test_job_that_was_ended_midway_is_not_begun_at_every_turn(due, monkeypatch):
    monkeypatch.setattr(sweep, "sweep", raising(SystemExit()))
    with pytest.raises(SystemExit):
        due()
    after = due(60)
    assert after.ran == ["synthesize"]
    assert "ended before it had finished" in after.faults[0]


def test_no_store_is_created(home):
    assert run_due(Database(), NOW).ran == []
    assert list(home.iterdir()) == []


def recent_session(folder, number):
    session = ClaudeCode(f"recent-session-{number}", cwd=str(folder), at=time.time() - 600)
    session.prompt("Render").bash(stories.FAILING, stories.ERROR, 1).bash(stories.FIX, "done")
    return session.write(folder.parent / f"{number}.jsonl")


def test_end_of_a_turn_publishes_with_no_cron(hook, oncebitten, home):
    Checkout(hook.project, home).init()
    oncebitten("learn", *(recent_session(hook.project, number) for number in range(2)))
    hook(hook.event("Stop", transcript_path=str(recent_session(hook.project, 2))))
    hook.wait_until_idle()
    assert json.loads((hook.store / "learner.json").read_text())["error"] is None
    assert "worked in 3 of 3" in (hook.project / "LEARNINGS.md").read_text()


def test_learner_enriches_what_was_due_and_doctor_shows_a_failed_job(oncebitten, home, monkeypatch):
    def turn():
        path = str(recent_session(home / "app", 1))
        due = session_records.Due("claude-code", "recent-session-1", "", "builder", (path,))
        session_records.mark_due(str(home / ".oncebitten"), due)
        learner._learn_and_report(str(home / ".oncebitten"))
        return json.loads((home / ".oncebitten/learner.json").read_text())

    monkeypatch.setattr(analyses, "enrich", lambda _database, ids, _now: list(ids))
    monkeypatch.setattr(cycle, "refresh", raising(OncebittenError("the disk is full.")))
    assert turn()["warnings"] == [short_id("claude-code", "recent-session-1")]
    monkeypatch.setattr(analyses, "enrich", raising(KeyError("from a transcript")))
    assert "KeyError" in turn()["error"]
    said = oncebitten("doctor", status=3).stdout
    assert "the scheduled `synthesize` failed: the disk is full." in said
