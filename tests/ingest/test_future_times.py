"""A time in the future counts as now, once, from whichever source it comes."""

import json
import os
import time

import pytest

from oncebitten.core.pattern import DAY_S, HOUR_S
from oncebitten.fleet.monitor.spend import spend_of
from oncebitten.ingest.uploads.receive import receive
from tests.support import stories
from tests.support.hosts import Host
from tests.support.reports import REFUSED, SOLVED, Fleet, iso, report
from tests.support.transcripts import START

YEAR_S = 365 * DAY_S
GATE = ("fleet", "gate", "--agent", "builder", "--no-alerts")
TIMES = {
    "sessions": ("started_at", "ended_at"),
    "spending": ("created_at",),
    "overspends": ("created_at",),
    "failures": ("captured_at",),
    "session_learnings": ("created_at", "last_seen_at"),
    "uses": ("created_at",),
    "verdicts": ("created_at",),
}

pytestmark = pytest.mark.usefixtures("oncebitten")
each_lead = pytest.mark.parametrize("lead", [120, YEAR_S])


@pytest.fixture
def fleet(database, tmp_path):
    return Fleet(database, tmp_path / "agents")


@pytest.fixture
def east(tmp_path, hook_program):
    return Host(tmp_path / "east", hook_program)


@pytest.fixture
def move_clock(monkeypatch):
    """For this process alone, so PostgreSQL's stays true."""
    real = time.time
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: real() + seconds)


def times(fleet):
    found = {(t, name): fleet.rows(t, name) for t, names in TIMES.items() for name in names}
    assert all(at <= time.time() for values in found.values() for at in values), found
    return found


def last_hour(fleet, later=0):
    spend = spend_of(fleet.database, time.time() + later)
    return sum(one.total_cost for one in spend.agents)


@each_lead
@pytest.mark.parametrize("started", ["", "truly", "ahead too"])
def test_a_report_closes_the_gate_for_an_hour_and_is_an_incident(fleet, oncebitten, lead, started):
    now = time.time()
    start = {"": None, "truly": iso(now - 600), "ahead too": iso(now + lead - 100)}[started]
    for name in "123":
        fleet.write(report(REFUSED, at=now + lead, started_at=start, cost=40, task_id=name), name)
    oncebitten("sync", fleet.folder)
    oncebitten(*GATE, status=3)
    checked = json.loads(oncebitten("fleet", "check", "--no-alerts", "--json", status=3).stdout)
    assert {one["kind"] for one in checked["findings"]} == {
        "session-cost",
        "hourly-cost",
        "daily-cost",
    }
    assert checked["spend"]["agents"][0]["total_cost"] == 120
    patterns = json.loads(oncebitten("patterns", "--all", "--json").stdout)
    assert [one["incident"] for one in patterns if "ECONNREFUSED" in one["symptom"]] == [True]
    assert times(fleet)["overspends", "created_at"]
    assert last_hour(fleet, later=HOUR_S + 1) == 0
    oncebitten(*GATE, "--as-of", iso(now + YEAR_S + 60))


@each_lead
def test_an_edited_report_counts_only_what_it_adds(fleet, lead):
    at = time.time() + lead
    fleet.sync(report(REFUSED, at=at, cost=40), now=time.time())
    before = times(fleet)
    fleet.sync(report(REFUSED, at=at, cost=40, tokens=7), now=time.time())
    assert times(fleet) == before
    fleet.sync(report(REFUSED, at=at, cost=43), now=time.time())
    assert [cost for _, cost in sorted(fleet.rows("spending", "created_at", "cost"))] == [40, 3]
    fleet.sync(report(REFUSED, at=at, cost=2), now=time.time())
    assert last_hour(fleet) == 2


def test_a_report_does_not_count_again_once_its_time_has_come(fleet):
    now = time.time()
    fleet.sync(report(REFUSED, at=now + 2 * HOUR_S, cost=40), now=now)
    before = times(fleet)
    fleet.sync(report(REFUSED, at=now + 2 * HOUR_S, cost=40, tokens=7), now=now + 2.5 * HOUR_S)
    assert times(fleet) == before


def test_a_report_that_is_given_a_later_date_moves(fleet, east):
    for at in (START, time.time() - 60):
        east.report(report(at=at, cost=40))
        receive(fleet.database, json.dumps(east.upload()).encode(), at, agent=None, is_admin=False)
        fleet.sync(report(at=at, cost=2), agent="tester")
    assert last_hour(fleet) == 42


def test_a_past_as_of_leaves_out_what_really_came_later(fleet, oncebitten):
    at = time.time() - 5
    fleet.write(report(at=at, cost=40))
    oncebitten("sync", fleet.folder, "--as-of", iso(at - 10))
    oncebitten(*GATE, "--as-of", iso(at - 10))
    oncebitten(*GATE, status=3)


@each_lead
def test_a_growing_transcript_counts_only_what_it_adds(fleet, lead):
    transcript = stories.fixed((time.time() + lead - START) / DAY_S)
    for record in transcript.records:
        record["message"]["model"] = "claude-haiku-4-5"
    fleet.learn(transcript)
    first, before = fleet.rows("spending", "created_at", "cost"), times(fleet)
    assert last_hour(fleet) == pytest.approx(first[0][1], abs=1e-6)
    os.utime(next(fleet.folder.glob("*.jsonl")), (START, START))
    fleet.learn(transcript)
    assert times(fleet) == before
    for record in transcript.bash(stories.FIX, "done").records:
        record["message"]["model"] = "claude-haiku-4-5"
    fleet.learn(transcript)
    assert sorted(fleet.rows("spending", "created_at", "cost"))[:-1] == first
    assert times(fleet)["failures", "captured_at"] == before["failures", "captured_at"]


def fill(east, at):
    """As a host whose clock shows that time."""
    folder = Fleet(None, east.store.parent / "ahead")
    folder.write(report(SOLVED, at=at, started_at=iso(at - 30), cost=40))
    east("sync", folder.folder, "--as-of", iso(at))
    words = "--error", REFUSED, "--exit-code", 1, "--as-of", iso(at)
    capture = json.loads(east("capture", "npm start", *words, "--json").stdout)
    east("correct", capture["id"], "--correction", "redis-server &", "--as-of", iso(at))


@each_lead
def test_an_upload_counts_now_and_once(fleet, east, lead):
    fill(east, at := time.time() + lead)
    body = json.dumps(east.upload() | {"patterns": []}).encode()
    receive(fleet.database, body, time.time(), agent=None, is_admin=False)
    before = times(fleet)
    receive(fleet.database, body, time.time(), agent=None, is_admin=False)
    assert (times(fleet), last_hour(fleet)) == (before, 40)
    receive(fleet.database, body, at + 60, agent=None, is_admin=False)
    assert fleet.rows("spending", "created_at") == before["spending", "created_at"]


@each_lead
def test_an_import_counts_now_and_once(fleet, east, oncebitten, tmp_path, lead):
    fill(east, at := time.time() + lead)
    east("export", "--all", "--output", tmp_path / "export")
    oncebitten("import", tmp_path / "export")
    before = times(fleet)
    oncebitten("import", tmp_path / "export")
    assert (times(fleet), last_hour(fleet)) == (before, 40)
    oncebitten("import", tmp_path / "export", "--as-of", iso(at + 60))
    assert fleet.rows("spending", "cost") == [40]


@each_lead
def test_a_capture_file_counts_now(fleet, east, oncebitten, lead):
    fill(east, time.time() + lead)
    oncebitten("import", east.store / "learnings")
    found = times(fleet)
    assert len(found["failures", "captured_at"]) == len(found["verdicts", "created_at"]) == 1


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
@pytest.mark.parametrize("lead", [120, YEAR_S, -YEAR_S])
def test_hosts_that_share_a_database_go_by_its_clock(fleet, oncebitten, move_clock, lead):
    fleet.write(report(at=time.time() + max(0, lead), cost=40))
    move_clock(lead)
    oncebitten("sync", fleet.folder)
    oncebitten(*GATE, status=3)
    move_clock(0)
    oncebitten(*GATE, status=3)
    assert times(fleet)["spending", "created_at"]


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_clock_that_is_put_back_does_not_open_the_gate(fleet, oncebitten, move_clock):
    fleet.sync(report(at=time.time(), cost=40))
    move_clock(-8 * HOUR_S)
    oncebitten(*GATE, status=3)


@each_lead
def test_a_trigger_closes_a_loop_now_and_then_leaves_the_window(oncebitten, redis_server, lead):
    redis_server.client.zadd("ge:hook:graph:planner", {"builder": time.time() + lead})
    assert json.loads(oncebitten("fleet", "check", "--json").stdout)["triggers"]
    back = "enqueue", "Plan it", "--agent", "planner", "--source-agent", "builder"
    oncebitten(*back, status=3)
    assert redis_server.client.zscore("ge:hook:graph:planner", "builder") <= time.time() + 1
