"""What is sent with one agent's token changes nothing of another's."""

import pytest

from oncebitten.core.session import Report
from oncebitten.fleet.server.briefed_sessions import Start, record_starts
from oncebitten.ingest.reports.batch import ingest_reports
from tests.support.reports import REFUSED, SOLVED, Fleet, report
from tests.support.stories import NOW

TABLES = {
    "sessions": ("id", "cost", "task_id", "client_session_id"),
    "session_learnings": ("session_id", "symptom"),
    "session_starts": ("session_id",),
    "spending": ("session_id", "cost"),
}


@pytest.fixture
def fleet(database):
    return Fleet(database, None)


def send(fleet, content, name="COMP-1.md", outbox="", token=None):
    return ingest_reports(fleet.database, [Report(name, outbox, content)], NOW, sole_agent=token)


def start(agent, client="codex", lessons=()):
    return Start(client, "s-1", "app", agent, True, NOW, lessons)


def rows_of(fleet, agent):
    found = (fleet.rows(table, "agent_name", *columns) for table, columns in TABLES.items())
    return [row for rows in found for row in rows if row[0] == agent]


@pytest.mark.parametrize("theirs", ["codex", None])
@pytest.mark.parametrize("ours", ["codex", "opencode", None])
def test_naming_anothers_session_makes_one_of_its_own(fleet, theirs, ours):
    send(fleet, report(SOLVED, session_id="s-1", client=theirs), token="victim")
    before = rows_of(fleet, "victim")
    done = send(fleet, report(REFUSED, session_id="s-1", client=ours, cost=4), token="builder")
    assert "another agent's session" in done.warnings[0].message
    assert rows_of(fleet, "victim") == before
    assert fleet.rows("sessions", "agent_name", "cost") == [("builder", 4), ("victim", 1)]


@pytest.mark.parametrize("client", ["codex", ""])
def test_a_session_is_anothers_from_its_start(fleet, client):
    record_starts(fleet.database, [start("victim", client)])
    before = rows_of(fleet, "victim")
    assert send(fleet, report(session_id="s-1", client="codex"), token="builder").warnings
    assert rows_of(fleet, "victim") == before
    assert not send(fleet, report(session_id="s-1", client="codex"), token="victim").warnings


@pytest.mark.parametrize("together", [True, False])
def test_no_briefing_is_recorded_in_anothers_session(fleet, together):
    starts = [start("victim"), start("builder", lessons=(("sha256:0", "0", 9),))]
    for batch in [starts] if together else [starts[:1], starts[1:]]:
        record_starts(fleet.database, batch)
    assert fleet.rows("session_starts", "agent_name") == ["victim"]
    assert fleet.rows("injections", "agent_name") == []


@pytest.mark.parametrize(
    ("outbox", "fields", "owner"),
    [("victim", {}, "victim"), ("builder", {"agent": "victim"}, "victim"), ("", {}, "unknown")],
    ids=["its name", "from the same outbox", "a copy of one without an agent"],
)
def test_resending_anothers_report_leaves_it(fleet, outbox, fields, owner):
    send(fleet, report(SOLVED, **fields), outbox=outbox)
    before = rows_of(fleet, owner)
    send(fleet, report(SOLVED), outbox=outbox, token="builder")
    send(fleet, report(REFUSED, cost=4), outbox=outbox, token="builder")
    assert rows_of(fleet, owner) == before != []
    assert fleet.rows("sessions", "agent_name", "cost") == [("builder", 4), (owner, 1)]


def test_its_own_session_and_report_can_be_renewed(fleet):
    send(fleet, report(session_id="s-1"), token="builder")
    done = send(fleet, report(session_id="s-1", cost=2, agent="Builder"), token="builder")
    assert (done.ingested, done.warnings) == (1, [])
    assert fleet.rows("sessions", "agent_name", "cost") == [("builder", 2)]
