"""Writers side by side on PostgreSQL."""

import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import text

from oncebitten.core.session import Report
from oncebitten.ingest.reports.batch import ingest_reports
from oncebitten.ingest.uploads.receive import receive
from oncebitten.store import claims, verdicts
from oncebitten.store.database import Database
from tests.support.command import TIMEOUT_S
from tests.support.hosts import Host
from tests.support.ports import eventually
from tests.support.reports import REFUSED, SOLVED, Fleet, report
from tests.support.stories import NOW

_WAITING = """
    SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND wait_event_type = 'Lock'"""


@pytest.fixture
def database(postgresql_server, monkeypatch):
    monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", postgresql_server.new_database_url())
    with closing(Database()) as opened:
        for project in ("north", "south"):
            post(opened, project, report(project=project, task_id=project, cost=0))
        yield opened


@pytest.fixture
def pool():
    with ThreadPoolExecutor(4) as threads:
        yield threads


def post(database, name, content, agent="builder"):
    return ingest_reports(database, [Report(f"COMP-{name}.md", agent, content)], NOW)


def wait_until_waiting(database, writers):
    def are_waiting():
        with database.read() as connection:
            return connection.scalar(text(_WAITING)) == writers

    eventually(are_waiting)


@contextmanager
def stalled(database, project="north"):
    """A writer to this project stops at its first row, with all that it has claimed."""
    with database.read() as connection:
        connection.execute(text(f"SELECT 1 FROM projects WHERE name = '{project}' FOR UPDATE"))
        yield


def at_once(database, pool, first, second):
    """Begin the second while the first is in mid-write. It has to wait."""
    with stalled(database):
        one = pool.submit(first)
        wait_until_waiting(database, 1)
        other = pool.submit(second)
        wait_until_waiting(database, 2)
    return one.result(), other.result()


def test_a_writer_does_not_wait_for_another_projects(database, pool, tmp_path, hook_program):
    host = Host(tmp_path / "host", hook_program, remote="https://example.invalid/acme/south.git")
    uploads = []
    for name in ("one", "two"):
        host.learn(host.fixed(name))
        uploads.append(json.dumps(host.upload()).encode())

    def upload():
        return receive(database, uploads.pop(), time.time(), agent=None, is_admin=False)

    upload()
    with stalled(database):
        slow = pool.submit(post, database, 1, report(SOLVED, project="north"))
        wait_until_waiting(database, 1)
        quick = pool.submit(post, database, 2, report(SOLVED, project="south", session_id="s"))
        assert quick.result(TIMEOUT_S).ingested == 1
        assert pool.submit(upload).result(TIMEOUT_S).failures == 1
        assert not slow.done()
    assert slow.result().ingested == 1
    assert len(Fleet(database, None).rows("session_learnings", "session_id")) == 4


def test_a_verdict_waits_for_every_writer(database, pool):
    def rule():
        claims.write(database, ["other"], lambda on: verdicts.add_forgotten(on, ["some-id"]))

    at_once(database, pool, lambda: post(database, 1, report(SOLVED, project="north")), rule)
    assert Fleet(database, None).rows("verdicts", "target") == ["some-id"]


def test_one_session_under_two_projects_at_once_is_one_session(database, pool):
    def sender(project, error):
        content = report(error, project=project, session_id="same", task_id="both")
        return lambda: post(database, f"of-{project}", content)

    at_once(database, pool, sender("north", SOLVED), sender("south", REFUSED))
    stored = Fleet(database, None)
    assert stored.rows("sessions", "task_id").count("both") == 1
    assert stored.rows("spending", "cost") == [1.0]
    assert stored.rows("session_learnings", "project_id") == [2, 2]


def test_a_copy_under_another_name_at_once_counts_once(database, pool):
    content = report(SOLVED, project="north")
    done = at_once(
        database, pool, lambda: post(database, 1, content), lambda: post(database, 2, content)
    )
    assert [one.ingested for one in done] == [1, 0]


def test_an_hour_that_two_projects_overspend_together_is_found(database, pool, home):
    (home / ".oncebitten").mkdir(exist_ok=True)
    (home / ".oncebitten/config.toml").write_text("[thresholds]\nagent_hourly_cost = 1.5\n")
    with database.read() as connection:
        # Both have then stored their spending, and neither has committed.
        connection.execute(text("LOCK TABLE overspends"))
        sent = [
            pool.submit(post, database, f"in-{name}", report(project=name))
            for name in ("north", "south")
        ]
        wait_until_waiting(database, 2)
    assert [one.result().ingested for one in sent] == [1, 1]
    assert Fleet(database, None).rows("overspends", "cost") == [2.0]


def test_work_that_needs_more_starts_again_with_nothing_kept(database):
    runs = []

    def work(connection):
        runs.append(connection.scalar(text("SELECT count(*) FROM calls")))
        connection.execute(text("INSERT INTO calls VALUES (1)"))
        claims.require(connection, ["a", "b"])

    claims.write(database, ["a"], work)
    assert (runs, Fleet(database, None).rows("calls", "id")) == ([0, 0], [1])


def test_a_crowd_that_shares_sessions_and_agents_neither_deadlocks_nor_doubles(database, pool):
    start = threading.Barrier(4)

    def send(seed):
        dice = random.Random(seed)
        start.wait()
        for _ in range(6):
            batch = []
            for n in dice.sample(range(12), 8):
                project = dice.choice(("north", "south", "east"))
                content = report(SOLVED, project=project, task_id=n, session_id=f"s{n}", cost=9)
                batch.append(Report(f"COMP-{n}.md", f"agent-{n % 2}", content))
            ingest_reports(database, batch, NOW)

    list(pool.map(send, range(4)))
    stored = Fleet(database, None)
    sessions = dict(stored.rows("sessions", "id", "project_id"))
    assert (len(sessions), stored.rows("spending", "cost")) == (14, [9.0] * 12)
    assert stored.rows("overspends", "agent_name") == ["agent-0", "agent-1"]
    learnings = stored.rows("session_learnings", "session_id", "project_id", "solution")
    assert all(sessions[session] == project for session, project, _ in learnings)
    assert len([one for one in learnings if one[2] == SOLVED["solution"]]) == 12
