from oncebitten.core.session import Report
from oncebitten.fleet.server.briefed_sessions import Start, record_starts
from oncebitten.ingest.reports.batch import ingest_reports
from tests.support.projects import Checkout
from tests.support.reports import Fleet, report
from tests.support.stories import NOW


def test_a_briefed_agents_name_is_redacted_as_in_its_report(database, home):
    Checkout(home, home).configure_globally("[learnings.redaction]\ncustom_patterns = ['Quentin']")
    record_starts(database, [Start("codex", "s-1", "app", "for Quentin", False, NOW, ())])
    content = report(session_id="s-1", client="codex")
    ingest_reports(database, [Report("COMP-1.md", "for Quentin", content)], NOW)
    fleet = Fleet(database, None)
    [name] = fleet.rows("session_starts", "agent_name")
    assert "Quentin" not in name
    assert fleet.rows("sessions", "agent_name") == [name]
