"""Hosts and a real server, on PostgreSQL."""

import os
import sqlite3
import time
from contextlib import ExitStack, closing

import psycopg
import pytest

from oncebitten.fleet.sync import status as sync_status
from oncebitten.store import fleet_files
from tests.support.command import Command, finish
from tests.support.hosts import LATELY, REMOTE
from tests.support.ports import eventually
from tests.support.reports import REFUSED, SOLVED, report
from tests.support.server import private_server
from tests.support.snapshots import held_entries
from tests.support.stories import ERROR, FAILING, FIX

NO_MINT = "bash: line 1: mint: command not found"


@pytest.fixture
def new_server(postgresql_server):
    with ExitStack() as stack:

        def start(*words):
            url = postgresql_server.new_database_url()
            return stack.enter_context(private_server(*words, ONCEBITTEN_DATABASE_URL=url))

        yield start


@pytest.fixture
def server(new_server, east, west):
    started = new_server()
    for host in (east, west):
        host.join(started.url, started.new_token("write", host.agent))
    return started


def count(server, table="sessions"):
    with psycopg.connect(server.database_url) as connection:
        return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def write_reports(host, number, agent=None):
    for one in range(number):
        content = report(REFUSED, at=LATELY + one, cost=0.01, task_id=f"{agent}-{one}")
        host.write_report(content, one, agent)
    return host.folder / "agents"


def test_a_fix_learned_by_one_hosts_hook_reaches_the_others(server, east, west):
    assert west.sync()["snapshot"] == "new"
    assert not (west.store / "oncebitten.db").exists()
    session = east.fixed()
    east.hook(east.hook.event("Stop", transcript_path=str(east.write(session))))
    east.hook.wait_until_idle()
    assert (count(server), west.hint()) == (1, None)
    eventually(lambda: west.sync() and "uv run python" in (west.hint() or ""))
    west.sync(), west.sync()
    assert west("sync").output == "This host has the fleet's latest lessons.\n"
    assert {one.status for one in west.doctor()} == {"ok"}


def test_a_host_fetches_only_the_changes_to_its_own_projects(server, east, west, new_host):
    def held(host):
        return held_entries(host.store, fleet_files.SNAPSHOT)

    other = new_host("other", remote=REMOTE.replace("app", "web"))
    other.join(server.url, server.new_token("write", other.agent))
    west.learn(west.session("own").bash("make", "make: *** No targets.  Stop.", 2))
    east.learn(east.fixed())
    eventually(lambda: west.sync() and west.hint())
    other.learn(other.session("web").bash("mint x", NO_MINT, 127).bash("npx mint x", "ok"))
    eventually(lambda: other.sync() and "npx mint" in str(held(other)))
    west.sync()
    assert "npx mint" not in str(held(west))
    assert FIX not in str(held(other))

    status = sync_status.read(str(west.store))
    asked = {"since": status.etag.strip('"'), "projects": str(*status.projects)}
    east("invalidate", east.pattern())
    eventually(lambda: east.sync() and west.sync() and not west.hint())
    changes = server.client.get("/api/snapshot", params=asked).content
    assert b"silenced" in changes
    assert b"example.invalid" not in changes
    amended = held(west)
    (west.store / fleet_files.SNAPSHOT).unlink()
    assert west.sync()["snapshot"] == "new"
    assert held(west) == amended

    west.sync("--project", "web")
    assert "npx mint" in str(held(west))
    assert "npx mint" not in str(held(east))
    east.hook(east.hook.prompt("Go.", cwd=str(other.project)))
    eventually(lambda: "npx mint" in str(held(east)))


def test_a_forgotten_lesson_leaves_the_files_of_every_host(server, east, west):
    def files():
        found = (one for h in (east, west) for one in h.store.glob(f"{fleet_files.SNAPSHOT}*"))
        return b"".join(one.read_bytes() for one in found)

    west.learn(west.session("own").bash("make", "make: *** No targets.  Stop.", 2))
    east.learn(east.fixed())
    eventually(lambda: east.sync() and west.sync() and west.hint())
    assert FIX.encode() in files()
    east("forget", east.pattern())
    eventually(lambda: east.sync() and west.sync() and not west.hint())
    east.sync()
    assert FIX.encode() not in files()


def test_with_the_server_down_agents_go_on_and_nothing_is_lost(server, east, west):
    east.learn(east.fixed())
    eventually(lambda: west.sync() and west.hint())
    west.sync()
    before = count(server)
    server.kill()
    done = west.report(report(REFUSED, at=LATELY))
    assert (done["ingested"], done["fleet"]["waiting"], done["fleet"]["snapshot"]) == (1, 1, None)
    assert [one["message"][:11] for one in done["warnings"]] == ["can't reach"]
    waiting = west.doctor()[-1]
    assert (waiting.status, "sessions, 1;" in waiting.message) == ("warning", True)
    assert "uv run python" in west.hint()
    server.start()
    assert (west.sync()["waiting"], count(server)) == (0, before + 2)


@pytest.mark.parametrize("victim", ["server", "host"])
def test_a_kill_in_mid_upload_loses_and_doubles_nothing(server, east, victim):
    folder = write_reports(east, 250)
    with psycopg.connect(server.database_url) as blocker, east.entered():
        blocker.execute("LOCK TABLE upload_counts")  # the last that an upload writes
        process = Command().start("sync", folder, env=dict(os.environ))
        waiters = "SELECT count(*) FROM pg_locks WHERE NOT granted"
        eventually(lambda: blocker.execute(waiters).fetchone()[0])
        if victim == "host":
            process.kill()
            process.communicate()
        else:
            server.kill()
            assert b"250 items wait" in finish(process)[0]
            assert count(server) == 0
    if victim == "server":
        server.start()
    assert east.sync()["waiting"] == 0
    assert [count(server, one) for one in ("sessions", "failures", "spending")] == [250] * 3


def test_another_agents_session_waits_for_its_token_and_holds_up_nothing(server, east):
    write_reports(east, 3, "tester")
    done = east.sync(write_reports(east, 4))
    assert (done["sessions"], done["waiting"]) == (4, 3)
    assert "the agent is tester, and the token is builder's" in done["warnings"][0]
    assert east.sync()["warnings"] == []
    assert "Refused, 3: the agent is tester" in east.doctor()[-1].message
    east.join(server.url, server.new_token("write", "tester"))
    assert (east.sync()["waiting"], count(server)) == (0, 7)


def test_a_correction_waits_with_the_session_that_it_is_about(server, west):
    west.environment["ONCEBITTEN_AGENT"] = "reviewer"
    west.learn(west.session("failed").bash(FAILING, ERROR, 1))
    west("correct", west.pattern(), "--correction", "Install PyYAML.")
    assert west.sync()["waiting"] == 2
    assert west.join(server.url, server.token).sync()["verdicts"] == 1


def test_one_session_that_is_another_agents_on_the_server_is_singled_out(server, east, west):
    shared = east.fixed("shared")
    west.learn(shared)
    done = east.learn(shared, *(east.fixed(str(number)) for number in range(6)))["fleet"]
    assert (done["sessions"], done["waiting"], count(server)) == (6, 1, 7)
    assert "403" in done["warnings"][0]


def test_a_read_token_pulls_and_a_wrong_one_is_named_once(server, east):
    east.join(server.url, server.new_token("read"))
    done = east.learn(east.fixed())["fleet"]
    assert (done["waiting"], done["snapshot"], len(done["warnings"])) == (1, "new", 1)
    (warning,) = east.join(server.url, "not-the-right-one").sync()["warnings"]
    assert "401" in warning
    assert "not-the-right-one" not in warning


def test_a_batch_that_is_too_large_is_split(new_server, east):
    server = new_server("--max-body-bytes", 20_000)
    done = east.join(server.url, server.token).sync(write_reports(east, 40))
    assert (done["sessions"], done["warnings"], count(server)) == (40, [], 40)


def test_a_new_server_gets_everything(server, new_server, east):
    east.learn(east.fixed())
    other = new_server()
    assert east.join(other.url, other.token).sync()["sessions"] == count(other) == 1


@pytest.mark.parametrize("is_asked", [True, False])
def test_a_server_that_has_lost_its_data_gets_it_again(server, east, is_asked):
    east.learn(east.fixed())
    with psycopg.connect(server.database_url) as connection:
        connection.execute("TRUNCATE sessions, upload_counts CASCADE")
    if is_asked:
        east.sync("--resend")
    else:
        assert "has lost" in east.learn(east.fixed("two"))["fleet"]["warnings"][0]
    assert count(server) == 2 - is_asked


def test_a_report_that_is_synced_and_also_posted_counts_once(server, east):
    east.report(content := report(SOLVED, at=LATELY))
    answer = server.send(
        ("COMP-1.md", "builder", content), token=east.environment["ONCEBITTEN_TOKEN"]
    )
    assert (answer.json()["unchanged"], count(server)) == (1, 1)


def test_a_host_that_shares_the_servers_store_stores_nothing_twice(east):
    with private_server(ONCEBITTEN_HOME=str(east.store)) as server:
        path = east.write_report(report(SOLVED, at=LATELY))
        done = east.join(server.url, server.token).sync(path)
        assert (done["waiting"], done["warnings"]) == (0, [])
    with closing(sqlite3.connect(east.store / "oncebitten.db")) as connection:
        assert connection.execute("SELECT path FROM sessions").fetchall() == [(str(path),)]


def test_a_host_on_the_fleets_database_only_pulls(server, east):
    east.environment["ONCEBITTEN_DATABASE_URL"] = server.database_url
    done = east.learn(east.fixed())["fleet"]
    assert (done["sessions"], done["warnings"], count(server)) == (0, [], 1)
    assert "sends nothing" in east.doctor()[-1].message


def test_a_host_that_leaves_keeps_only_its_own(server, east, west):
    east.learn(east.fixed(fix=FIX))
    eventually(lambda: west.sync() and west.hint())
    del west.environment["ONCEBITTEN_SERVER_URL"]
    assert "--leave" in west.doctor()[0].advice
    assert west.json("sync", "--leave")["left"]
    assert (west.hint(), west.doctor()) == (None, [])
    assert not (west.store / fleet_files.SNAPSHOT).exists()
    west.learn(west.fixed(at=time.time()))
    with closing(sqlite3.connect(west.store / "oncebitten.db")) as connection:
        assert connection.execute("SELECT count(*) FROM outbox").fetchone() == (0,)
    assert west("sync", "--leave").output == "This host is in no fleet.\n"


def test_a_gate_on_a_host_asks_for_the_spend_of_the_time_that_is_set(server, east):
    east.report(report(at=LATELY + 3000, cost=11))
    east("fleet", "gate", "--agent", "builder", "--no-alerts", status=3)
    east("fleet", "gate", "--agent", "builder", "--as-of", "2040-01-01T00:00:00Z")
