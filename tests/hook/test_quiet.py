"""A turn in which nothing is new loads no heavy library, and loses nothing by that."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import closing

import pytest

from oncebitten.core.pattern import HOUR_S
from oncebitten.store import schema, session_records
from oncebitten.store.database import Database
from oncebitten.store.learner_process import PROGRAM, try_lock
from tests.support import long_sessions
from tests.support.long_sessions import LINE_FORMATS, cure, learned, missing, store_in_database

HEAVY = {"alembic", "click", "psycopg", "rich", "sqlalchemy", "yaml"}
LOOKS = [(f"cat part{number}.py", "x = 1", 0) for number in range(12)]
BROKEN = "pytest tests/test_cart.py", "E   KeyError: 'total'\n1 failed", 1


class Agent:
    def __init__(self, home, build=long_sessions.claude_code, name="long"):
        self.store, self.build, self.name = home / ".oncebitten", build, name
        self.environment = {"HOME": str(home)}
        self.file, self.calls, self.at = home / f"{name}.jsonl", ["Go"], time.time() - HOUR_S

    def turn(self, *calls, is_last=False):
        """Whether the learner stayed light."""
        self.calls += calls
        transcript, paths = self.build(self.name, self.calls, self.at), (str(self.file),)
        if self.build is long_sessions.opencode:
            file, paths = self.store.parent / ".local/share/opencode/opencode.db", ()
            file.parent.mkdir(parents=True, exist_ok=True)
            store_in_database(transcript, file)
        else:
            transcript.write(self.file)
        client = self.build.__name__.replace("_", "-")
        due = session_records.Due(client, self.name, "", "builder", paths, is_last)
        session_records.mark_due(str(self.store), due)
        words = [sys.executable, "-c", f"{PROGRAM}; print(*sys.modules)", "", self.store]
        modules = subprocess.check_output(words, env=self.environment, text=True).split()
        assert self.report()["error"] is None
        assert not session_records.due_files(str(self.store))
        return HEAVY.isdisjoint(modules)

    def report(self, **changes):
        file = self.store / "learner.json"
        report = json.loads(file.read_text()) | changes
        file.write_text(json.dumps(report))
        return report

    def stored(self, table):
        with closing(Database()) as database:
            return list(map(json.loads, learned(database)[table]))


@pytest.fixture
def agent(home):
    agent = Agent(home)
    assert not agent.turn(missing("yaml"), cure("yaml"), *LOOKS)
    return agent


@pytest.mark.parametrize("build", [*LINE_FORMATS[1:4], long_sessions.opencode])
def test_each_clients_quiet_turn_waits_for_the_end_of_its_session(home, build):
    agent = Agent(home, build)
    assert not agent.turn(missing("yaml"), cure("yaml"), *LOOKS)
    assert agent.turn(("git status", "clean", 0))
    [before] = agent.stored("sessions")
    assert not agent.turn(is_last=True)
    [after] = agent.stored("sessions")
    assert after["tokens"] > before["tokens"]


def test_what_has_waited_is_stored_with_any_sessions_next_news(agent, home):
    assert agent.turn(("git status", "clean", 0), "Go on")
    assert agent.turn((None, "/src/app/cart.py", 0))
    assert len(agent.stored("calls")) == 14
    assert not Agent(home, name="other").turn(missing("lxml"))
    assert len(agent.stored("calls")) == 17
    costs = sum(one["cost"] for one in agent.stored("sessions"))
    assert sum(one["cost"] for one in agent.stored("spending")) == pytest.approx(costs)
    assert not list((agent.store / "waiting").iterdir())


def test_a_failure_and_its_late_fix_do_not_wait(agent):
    assert not agent.turn(BROKEN, (None, "/src/app/cart.py", 0), *LOOKS)
    assert agent.turn(*LOOKS)
    assert not agent.turn((BROKEN[0], "1 passed", 0))
    assert [bool(one["fix"]) for one in agent.stored("failures")] == [True, True]


def test_feedback_does_not_wait(agent):
    [before] = (one for one in agent.stored("uses") if one["kind"] == "followed")
    assert not agent.turn(cure("yaml"))
    [after] = (one for one in agent.stored("uses") if one["kind"] == "followed")
    assert after["created_at"] > before["created_at"]


def test_a_new_capture_or_a_lost_snapshot_ends_the_wait(agent, oncebitten):
    oncebitten("capture", "make", "--error", "make: *** No targets.  Stop.", "--exit-code", "2")
    assert not agent.turn(LOOKS[0])
    assert agent.turn(LOOKS[0])
    (agent.store / "snapshot").unlink()
    assert not agent.turn(LOOKS[0])
    assert (agent.store / "snapshot").exists()


def test_no_turn_waits_past_a_scheduled_job(agent):
    assert 0 < agent.report()["quiet_until"] - time.time() <= HOUR_S
    with closing(Database()) as database, database.write() as connection:
        connection.execute(schema.job_runs.update().values(created_at=time.time() - 5.5 * HOUR_S))
    agent.report(quiet_until=time.time())
    assert not agent.turn(LOOKS[0])
    assert agent.report()["quiet_until"] < time.time() + HOUR_S / 2


def test_a_host_talks_to_its_server_again_within_a_minute(agent):
    with socket.socket() as closed:  # bound, and not listening
        closed.bind(("127.0.0.1", 0))
        agent.environment["ONCEBITTEN_SERVER_URL"] = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert not agent.turn(LOOKS[0])
    assert (agent.store / "fleet.json").exists()
    assert agent.report()["quiet_until"] <= time.time() + 60


def test_the_hook_tells_the_end_of_a_session_from_that_of_a_turn(hook):
    lock = try_lock(str(hook.store))
    try:
        for name, is_last in (("Stop", False), ("SessionEnd", True)):
            hook(hook.event(name))
            assert [due.is_last for due in session_records.take_due(str(hook.store))] == [is_last]
    finally:
        os.close(lock)


@pytest.mark.parametrize("url", ["nonsense", "sqlite:////dev/null/oncebitten.db"])
def test_turns_wait_for_a_database_that_cannot_be_opened(agent, url):
    assert agent.turn(("git status", "clean", 0))
    session_records.mark_due(str(agent.store), session_records.Due("cursor", "other", "", "a", ()))
    words = [sys.executable, "-c", PROGRAM, "", agent.store]
    broken = agent.environment | {"ONCEBITTEN_DATABASE_URL": url}
    subprocess.run(words, env=broken, check=True, timeout=40)
    assert agent.report()["error"]
    assert not Agent(agent.store.parent, name="next").turn(LOOKS[0])
    assert len(agent.stored("calls")) == 16


def test_the_captures_of_each_project_at_work_are_watched(agent, home):
    roots = [home / "one", home / "two"]
    words = [sys.executable, "-c", f"{PROGRAM}; print(*sys.modules)", "", agent.store]

    def is_light(root):
        due = session_records.Due("cursor", root.name, str(root), "builder", ())
        session_records.mark_due(str(agent.store), due)
        modules = subprocess.check_output(words, env=agent.environment, text=True).split()
        return HEAVY.isdisjoint(modules)

    for root in roots:  # as in a clone, where `init` has not run
        (root / ".oncebitten" / "learnings").mkdir(parents=True)
    assert [is_light(root) for root in roots * 2] == [False, False, True, True]
    (roots[0] / ".oncebitten" / "learnings" / "learning-new.md").touch()
    assert not is_light(roots[0])
