import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from oncebitten.core.session import Report
from oncebitten.ingest.reports.batch import ingest_reports
from oncebitten.store.database import Database
from tests.support.command import TIMEOUT_S
from tests.support.llm_server import Say, analysis, serving
from tests.support.ports import eventually
from tests.support.reports import SOLVED, UNSOLVED, Fleet, report
from tests.support.server import private_server
from tests.support.stories import FAILING, FIX

TEN = "ghijklmnop"


def test_the_llm_holds_up_no_answer():
    may_reply = threading.Event()
    with serving() as llm, private_server() as server:
        llm.script = [lambda _: may_reply.wait(TIMEOUT_S) and Say(analysis())]
        (server.home / "config.toml").write_text(llm.config())
        server.send(("COMP-1.md", "builder", report(UNSOLVED))).raise_for_status()
        eventually(lambda: llm.requests)
        assert server.send(("COMP-2.md", "builder", report(task_id="T-2"))).json()["ingested"] == 1
        with closing(Database(server.database_url)) as database:
            stored = Fleet(database, None)
            assert stored.rows("llm_analyses", "session_id") == []
            may_reply.set()
            eventually(lambda: stored.rows("llm_analyses", "session_id"))


def test_a_batch_that_is_sent_several_times_at_once_counts_once(server, stored, name):
    batch = [(f"COMP-{n}.md", name, report(UNSOLVED, task_id=n, project=name)) for n in range(50)]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: server.send(*batch).json(), range(4)))
    assert sum(one["ingested"] for one in answers) == 50
    assert stored.rows("sessions", "agent_name").count(name) == 50


def test_a_start_that_is_not_yet_recorded_outlives_an_orderly_stop():
    with private_server() as server, closing(Database(server.database_url)) as database:
        server.client.post("/api/briefing", json={"task": "x", "agent": "a", "session_id": "s"})
        server.process.terminate()
        server.process.wait()
        assert Fleet(database, None).rows("session_starts", "agent_name") == ["a"]


def test_a_large_store_serves_what_another_server_took_before_it_died(
    postgresql_server, monkeypatch
):
    """No request tells this server of the reports."""

    def store(names, *errors):
        made = (
            Report(f"COMP-{n}.md", f"agent-{n}", report(*errors, task_id=n, at=None)) for n in names
        )
        ingest_reports(database, made, time.time())

    def briefing():
        asked = {"task": FAILING, "project": "app"}
        return server.client.post("/api/briefing", json=asked).raise_for_status().json()["text"]

    monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", postgresql_server.new_database_url())
    with closing(Database()) as database:
        store(range(21), *(f"bash: tool-{a}{b}: command not found" for a in TEN for b in TEN))
        with private_server("--workers", 1) as server:
            eventually(lambda: len(server.client.get("/api/patterns").json()) == 100)
            assert len(Fleet(database, None).rows("session_learnings", "project_id")) > 2000
            assert briefing() == ""
            store("abc", SOLVED)
            eventually(lambda: FIX in briefing())
            assert "ERROR" not in server.log()
