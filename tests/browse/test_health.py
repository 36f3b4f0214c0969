import pytest

from oncebitten.browse.health import assess, health_of
from oncebitten.browse.metrics import Counts, Share
from oncebitten.core.project import Project
from oncebitten.core.session import Session
from oncebitten.store import jobs, projects, sessions
from oncebitten.store.schema import (
    injections,
    knowledge_patterns,
    llm_spend,
    session_learnings,
    session_starts,
)
from oncebitten.store.sessions import StoredSession
from tests.support import stories
from tests.support.stories import NOW

APP, WEB = Project("name:app", "app"), Project("name:web", "web")


@pytest.mark.parametrize(
    ("field", "name", "target", "at_target", "just_met"),
    [
        ("reported_sessions", "reporting_rate", 0.95, (19, 20), (951, 1000)),
        ("extracted_sessions", "learning_extraction_rate", 0.8, (4, 5), (801, 1000)),
        ("matched_injections", "learning_reuse_rate", 0.6, (3, 5), (601, 1000)),
        ("invalid_learnings", "false_positive_rate", 0.1, (1, 10), (99, 1000)),
        ("stale_patterns", "staleness_ratio", 0.3, (3, 10), (299, 1000)),
        ("tier2_cost", "tier2_cost_per_session", 0.03, (0.03 * 11, 11), (0.0299, 1)),
        ("tier3_cost", "tier3_cost_per_cycle", 0.1, (0.3, 3), (0.0999, 1)),
    ],
)
def test_target_itself_is_missed(field, name, target, at_target, just_met):
    def metric(share):
        return assess(Counts(**{field: Share(*share)})).metrics[name]

    assert (metric(at_target).value, metric(at_target).target) == (target, target)
    assert [metric(share).ok for share in (at_target, just_met, (0, 0))] == [False, True, None]
    assert metric((0, 0)).value is None


def test_reporting_alerts_under_90_percent():
    assert assess(Counts(reported_sessions=Share(9, 10))).alerts == []
    (alert,) = assess(Counts(reported_sessions=Share(899, 1000))).alerts
    assert "executor may be failing to write COMP files" in alert
    assert "`oncebitten doctor`" in alert
    assert assess(Counts(reported_sessions=Share(0, 1))).alerts


def test_false_positives_alert_over_20_percent():
    assert assess(Counts(invalid_learnings=Share(1, 5))).alerts == []
    (alert,) = assess(Counts(invalid_learnings=Share(201, 1000))).alerts
    assert "fingerprinting normalization needs tuning" in alert


def share(database, name, project=None):
    return health_of(database, project).metrics[name].share


def add_session(connection, project_id, name, path="", client="codex", **fields):
    session = Session(client, fields.pop("own_id", name), started_at=NOW, ended_at=NOW, **fields)
    sessions.add_missing(connection, [StoredSession(name, session, project_id, "a", path)])


def test_reporting_rate_counts_each_clients_session_once(database):
    with database.write() as connection:
        app, web = projects.ensure(connection, APP), projects.ensure(connection, WEB)
        add_session(connection, app, "transcript", "a.jsonl")
        add_session(connection, app, "report", "COMP-1.md", client="", own_id="")
        add_session(connection, app, "only captures")
        add_session(connection, app, "by hand", client="", own_id="")
        add_session(connection, app, "sub-agent", "b.jsonl", parent_id="transcript")
        add_session(connection, app, "unread sub-agent", own_id="transcript/7")
        add_session(connection, web, "elsewhere", "c.jsonl")
        start = {"project_id": app, "agent_name": "a", "created_at": NOW}
        for name in ("transcript", "only captures", "only started", "sub-agent", "elsewhere"):
            connection.execute(session_starts.insert(), start | {"session_id": name})
    assert [share(database, "reporting_rate", p) for p in (APP, WEB, None)] == [
        (2, 4),
        (1, 1),
        (3, 5),
    ]


def test_rates_of_learnings_and_patterns(store, database):
    clean = stories.session(5).bash("ls", "a")
    twice = stories.fixed(2).bash("make", "make: *** No rule to make target 'x'.  Stop.", 2)
    store.learn(stories.fixed(0), stories.fixed(1), twice, stories.failed(3, "/src/web"), clean)
    assert share(database, "learning_extraction_rate") == (4, 4)
    with database.write() as connection:
        yaml = knowledge_patterns.c.symptom == stories.ERROR
        thrice = knowledge_patterns.c.occurrences == 3
        connection.execute(knowledge_patterns.update().where(thrice), {"status": "invalid"})
        connection.execute(knowledge_patterns.update().where(~yaml), {"status": "stale"})
    projects = APP, WEB, None
    assert [share(database, "false_positive_rate", p) for p in projects] == [(3, 4), (0, 1), (3, 5)]
    assert [share(database, "staleness_ratio", p) for p in projects] == [(1, 2), (0, 1), (1, 3)]
    with database.write() as connection:
        early = session_learnings.c.created_at < stories.START + 3600
        connection.execute(session_learnings.delete().where(early))
    assert share(database, "learning_extraction_rate", APP) == (2, 3)


def test_reuse_rate_is_of_the_injections_that_were_judged(database):
    with database.write() as connection:
        row = {"project_id": projects.ensure(connection, APP), "created_at": NOW, "tokens": 9}
        texts = [c.name for c in injections.c if not c.nullable and c.name not in row]
        for number, matched in enumerate([True, True, False, None, None]):
            named = dict.fromkeys(texts, str(number))
            connection.execute(injections.insert(), row | named | {"matched": matched})
    metric = health_of(database, APP).as_plain()["metrics"]["learning_reuse_rate"]
    assert [metric[key] for key in ("numerator", "denominator", "unjudged")] == [2, 3, 2]


def test_costs_are_over_the_sessions_that_the_llm_saw_and_over_all_cycles(database):
    assert health_of(database).metrics["tier2_cost_per_session"].value is None
    with database.write() as connection:
        app, web = projects.ensure(connection, APP), projects.ensure(connection, WEB)
        for project_id, name in ((app, "a"), (app, "b"), (app, "c"), (web, "d")):
            add_session(connection, project_id, name, "t.jsonl")
        run_id = jobs.record(connection, "synthesize", NOW)
        jobs.record(connection, "synthesize one project", NOW)
        jobs.record(connection, "sweep", NOW)
        calls = (2, "a", 0.01), (2, "a", 0.02), (2, "b", 0.02), (3, run_id, 0.08)
        for number, (tier, subject, cost) in enumerate(calls):
            call = {"id": str(number), "tier": tier, "subject": subject, "cost": cost}
            connection.execute(llm_spend.insert(), call | {"created_at": NOW, "model": "m"})
    for project, per_session in ((None, 0.025), (APP, 0.025), (WEB, 0)):
        metrics = health_of(database, project).metrics
        assert metrics["tier2_cost_per_session"].value == per_session
        assert metrics["tier3_cost_per_cycle"].value == 0.04
