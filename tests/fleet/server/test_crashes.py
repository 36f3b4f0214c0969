"""Things are killed in mid-work. Afterwards each acknowledged report is stored exactly once."""

import os
import signal
import threading
import time
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

import httpx2
import pytest
from sqlalchemy import text

from oncebitten.store.database import Database
from tests.support import postgresql
from tests.support.ports import eventually
from tests.support.reports import REFUSED, SOLVED, Fleet, report
from tests.support.server import bearing, private_server

BATCH = 20


class Senders:
    """Three agents, each of which sends batch after batch, and none of them twice."""

    def __init__(self, server, agents="abc"):
        self.acknowledged, self.failed, self.statuses = [], [], set()
        self._server, self._is_done = server, False
        self._tokens = {agent: server.new_token(agent=agent) for agent in agents}
        self._counts = []

    @property
    def ingested(self):
        return sum(self._counts)

    @contextmanager
    def running(self):
        threads = [threading.Thread(target=self._send, args=[one]) for one in self._tokens]
        for thread in threads:
            thread.start()
        try:
            yield self
        finally:
            self._is_done = True
            for thread in threads:
                thread.join()

    def wait_for_more(self):
        wanted = len(self.acknowledged) + 3 * BATCH
        eventually(lambda: len(self.acknowledged) >= wanted)

    def wait_for_a_failure(self, before):
        eventually(lambda: len(self.failed) > before)

    def _send(self, agent):
        for start in count(0, BATCH):
            tasks = [f"{agent}-{number}" for number in range(start, start + BATCH)]
            batch = [
                (one, agent, report(SOLVED, REFUSED, task_id=one, cost=0.001)) for one in tasks
            ]
            try:
                answer = self._server.send(*batch, token=self._tokens[agent])
                status = answer.status_code
                self._counts.append(answer.json().get("ingested", 0))
            except httpx2.TransportError:
                status = None
            self.statuses.add(status)
            (self.acknowledged if status == 200 else self.failed).extend(batch)
            if self._is_done:
                return
            if status != 200:
                time.sleep(0.5)


def assert_each_stored_once(server, senders):
    with closing(Database(server.database_url)) as database:
        stored = Fleet(database, None)
        acknowledged = {task for task, _, _ in senders.acknowledged}
        assert acknowledged <= set(stored.rows("sessions", "task_id"))
        # As hosts do. Some of these may have been stored, with the answer lost.
        for start in range(0, len(senders.failed), 200):
            server.send(*senders.failed[start : start + 200]).raise_for_status()
        assert server.send(*senders.acknowledged[-200:]).json()["ingested"] == 0
        tasks = sorted(task for task, _, _ in senders.acknowledged + senders.failed)
        assert sorted(stored.rows("sessions", "task_id")) == tasks
        ids = stored.rows("sessions", "id")
        assert stored.rows("spending", "session_id") == stored.rows("reports", "session_id") == ids
        assert stored.rows("session_learnings", "session_id") == sorted(ids * 2)

    def occurrences():
        return [one["occurrences"] for one in server.client.get("/api/patterns").json()]

    eventually(lambda: occurrences() == [len(tasks)] * 2)


def worker_of(server):
    tasks = Path(f"/proc/{server.process.pid}/task").glob("*/children")
    children = [child for task in tasks for child in task.read_text().split()]
    return min(int(n) for n in children if b"worker" in Path(f"/proc/{n}/cmdline").read_bytes())


@pytest.fixture
def own_postgresql(monkeypatch):
    with postgresql.private_server() as started:
        monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", started.new_database_url())
        yield started


def test_killing_the_server_loses_nothing(database):
    with private_server() as server:
        with Senders(server).running() as senders:
            for _ in range(2):
                senders.wait_for_more()
                server.kill()
                server.start()
            senders.wait_for_more()
        assert senders.statuses == {200, None}
        assert_each_stored_once(server, senders)


def test_two_servers_on_one_database_outlive_the_killing_of_one(own_postgresql):
    """Both are sent the same reports at once. The survivor gets again what the other left open."""
    with private_server() as doomed, private_server() as survivor:
        with Senders(doomed).running() as first, Senders(survivor, "abd").running() as second:
            first.wait_for_more()
            second.wait_for_more()
            doomed.kill()
            first.wait_for_a_failure(0)
            second.wait_for_more()
        assert (first.statuses, second.statuses) == ({200, None}, {200})
        assert first.ingested + second.ingested <= len({*first.acknowledged, *second.acknowledged})
        second.acknowledged = list({*first.acknowledged, *second.acknowledged})
        second.failed = list({*first.failed} - {*second.acknowledged})
        assert_each_stored_once(survivor, second)


def test_killing_the_worker_loses_nothing():
    with private_server() as server:
        with Senders(server).running() as senders:
            senders.wait_for_more()
            os.kill(worker_of(server), signal.SIGKILL)
            senders.wait_for_more()
            senders.wait_for_more()
        assert senders.statuses <= {200, 503}
        assert_each_stored_once(server, senders)


def test_killing_postgresql_loses_nothing(own_postgresql):
    with private_server() as server:
        with Senders(server).running() as senders:
            for _ in range(2):
                senders.wait_for_more()
                failures = len(senders.failed)
                own_postgresql.kill()
                senders.wait_for_a_failure(failures)
                own_postgresql.start()
            senders.wait_for_more()
        assert senders.statuses == {200, 503}
        assert_each_stored_once(server, senders)
        assert own_postgresql.password not in server.log()


def test_a_report_is_not_acknowledged_before_its_commit(own_postgresql):
    """The write gets as far as its learnings, and is killed there."""
    with private_server() as server, closing(Database()) as database:
        answers, sent = [], ("COMP-1.md", "builder", report(SOLVED))
        sender = threading.Thread(target=lambda: answers.append(server.send(sent)))
        waiting = "SELECT pid FROM pg_locks WHERE NOT granted AND mode = 'RowExclusiveLock'"
        with database.read() as connection:
            connection.execute(text("LOCK TABLE session_learnings IN SHARE MODE"))
            sender.start()
            writer = eventually(lambda: connection.scalar(text(waiting)))
            assert not answers
            connection.execute(text("SELECT pg_terminate_backend(:pid)"), {"pid": writer})
            sender.join()
        assert answers[0].status_code == 503
        assert Fleet(database, None).rows("sessions", "id") == []
        assert server.send(sent).json()["ingested"] == 1


def test_the_database_down_is_503_until_it_is_back(own_postgresql):
    def answers(token):
        def ask(method, path, body=None):
            return server.client.request(method, path, json=body, headers=bearing(token))

        paths = ("/healthz", "/api/patterns", "/api/health", "/api/spend", "/api/tokens")
        return [
            *(ask("GET", path) for path in paths),
            ask("POST", "/api/briefing", {"task": "x", "project": "new"}),
            server.send(("COMP-1.md", "builder", report()), token=token),
        ]

    with private_server() as server:
        tokens = server.token, server.new_token("admin")
        own_postgresql.kill()
        for refused in (one for token in tokens for one in answers(token)):
            assert (refused.status_code, "Retry-After" in refused.headers) == (503, True)
            assert str(own_postgresql.port) not in refused.text
        assert server.client.get("/healthz").json() == {"ok": False, "database": "down"}
        own_postgresql.start()
        assert {one.status_code for token in tokens for one in answers(token)} == {200}
        assert "can't use the database" in server.log()
        assert own_postgresql.password not in server.log()


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_the_server(how):
    with private_server() as server:
        worker = worker_of(server)
        server.process.send_signal(how)
        server.process.wait()
        eventually(lambda: not postgresql._is_alive(worker))
        assert "Traceback" not in server.log()
