import pytest

from oncebitten.ingest.transcripts import learn
from tests.support import stories
from tests.support.reports import Fleet, iso, report
from tests.support.transcripts import START, ClaudeCode

HOUR = 3600


@pytest.fixture
def fleet(database, tmp_path, oncebitten):
    return Fleet(database, tmp_path)


def spend(fleet, name, cost, after, agent="builder", **fields):
    fleet.sync(report(task_id=name, cost=cost, at=START + after, **fields), name, agent)


def priced(transcript, **usage):
    """Each reply costs $1: 200,000 output tokens at $5 a million."""
    for record in transcript.records:
        if record["type"] == "assistant":
            usage = usage or {"output_tokens": 200_000}
            record["message"] |= {"model": "claude-haiku-4-5", "usage": usage}
    return transcript


def test_session_over_five_dollars_is_a_burn_until_its_report_says_less(fleet):
    spend(fleet, "a", 5.00, 0)
    spend(fleet, "b", 5.01, 2 * HOUR)
    assert fleet.findings() == [("session-cost", "b")]
    spend(fleet, "b", 4, 2 * HOUR)
    assert fleet.findings() == []


def test_limits_come_from_the_config(fleet, home):
    (home / ".oncebitten").mkdir(exist_ok=True)
    config = "[thresholds]\nsession_cost = 1\nagent_hourly_cost = 1.5\nrepeated_calls = 2\n"
    (home / ".oncebitten" / "config.toml").write_text(config)
    spend(fleet, "a", 2, 0)
    fleet.learn(stories.failed().bash(stories.FAILING, stories.ERROR, 1))
    assert fleet.findings() == [("hourly-cost", "a"), ("repeated-call", ""), ("session-cost", "a")]


@pytest.mark.parametrize(
    ("last_cost", "last_after", "agent", "is_burn"),
    [
        (3.41, HOUR - 1, "builder", True),
        (3.40, HOUR - 1, "builder", False),
        (3.41, HOUR, "builder", False),
        (3.41, HOUR - 1, "tester", False),
    ],
)
def test_agent_over_ten_dollars_in_a_rolling_hour(fleet, last_cost, last_after, agent, is_burn):
    spend(fleet, "a", 3.3, 1800)
    spend(fleet, "b", 3.3, 2400)
    spend(fleet, "c", last_cost, 1800 + last_after, agent)
    assert fleet.findings() == [("hourly-cost", "c")] * is_burn


def test_late_and_changed_reports_move_the_hourly_finding(fleet):
    for name, after in (("c", 120), ("b", 60), ("a", 0), ("d", 180)):
        spend(fleet, name, 4, after)
    assert fleet.findings() == [("hourly-cost", "c")]
    spend(fleet, "a", 1, 0)
    assert fleet.findings() == [("hourly-cost", "d")]
    spend(fleet, "b", 1, 60)
    assert fleet.findings() == []


@pytest.mark.parametrize(("cost", "hourly"), [(60, []), (60.6, [("hourly-cost", "a")])])
def test_long_session_is_spread_over_its_hours(fleet, cost, hourly):
    spend(fleet, "a", cost, 6 * HOUR, started_at=iso(START))
    assert fleet.findings() == [*hourly, ("session-cost", "a")]


def test_findings_form_patterns_but_are_no_failed_commands(fleet, oncebitten):
    for day in range(3):
        spend(fleet, str(day), 6 + day, day * 24 * HOUR, hit_turn_limit=True, turns=50 + day)
    oncebitten("reindex")
    oncebitten("redact", "--stored")
    patterns = oncebitten.json("patterns", "--all")
    assert sorted((one["category"], one["occurrences"]) for one in patterns) == [
        ("cost:burn", 3),
        ("loop:infinite", 3),
    ]
    assert oncebitten.json("list", "--all") == oncebitten.json("query", "limit", "--all") == []
    assert oncebitten.json("stats", "--all")["failures"] == 0


def test_forgotten_finding_stays_forgotten(fleet, oncebitten):
    spend(fleet, "a", 6, 0)
    oncebitten("forget", fleet.rows("failures", "id")[0])
    spend(fleet, "a", 7, 0)
    assert fleet.findings() == []


def test_resumed_session_pays_only_for_its_own_replies(fleet):
    original = priced(stories.fixed(0))
    fleet.learn(original)
    later = stories.resumed(original, 1).prompt("Go on").bash("make")
    fleet.learn(priced(later))
    assert fleet.rows("sessions", "cost", "tokens") == [(1, 200_000), (2, 400_000)]
    fleet.learn(priced(later.bash("make a").bash("make b")))
    assert fleet.rows("sessions", "cost", "is_cost_estimated") == [(2, True), (3, True)]


def test_resumed_session_does_not_inherit_a_loop(fleet):
    original = stories.session()
    for _ in range(10):
        original.bash(stories.FAILING, stories.ERROR, 1)
    assert fleet.learn(original).failures == 10
    fleet.learn(stories.resumed(original, 1).prompt("Stop").bash("make"))
    assert fleet.findings() == [("repeated-call", "")]


@pytest.mark.parametrize("is_parent_first", [True, False])
@pytest.mark.parametrize(("total", "costs"), [(3.0, [3.0, None]), (None, [1.0, 1.0])])
def test_sub_agent_is_counted_once(fleet, is_parent_first, total, costs):
    parent, child = priced(ClaudeCode("p").bash("ls")), priced(ClaudeCode("c").bash("pwd"))
    for record in child.records:
        record |= {"sessionId": "p", "isSidechain": True, "agentId": "c"}
    if total:
        parent.add({"type": "cost-state", "sessionId": "p", "totalCostUSD": total})
    for one in (parent, child) if is_parent_first else (child, parent):
        fleet.learn(one)
    assert fleet.rows("sessions", "cost") == costs
    assert sum(fleet.rows("spending", "cost")) == (total or 2)


def test_unknown_model_has_no_cost(fleet):
    fleet.learn(stories.fixed())
    assert fleet.rows("sessions", "cost", "tokens") == [(None, 430)]


def test_transcript_that_comes_late_spreads_the_reported_cost(fleet):
    spend(fleet, "a", 12, 6 * HOUR, transcript="../../long.jsonl")
    assert fleet.findings() == [("hourly-cost", "a"), ("session-cost", "a")]
    transcript = ClaudeCode("long").bash("make a")
    transcript.at += 5 * HOUR
    priced(transcript.bash("make b")).write(fleet.folder / "long.jsonl")
    fleet.sync()
    assert fleet.rows("spending", "cost") == [6, 6]
    assert fleet.findings() == [("session-cost", "a")]


def test_learning_that_is_stopped_midway_loses_no_hourly_finding(fleet, monkeypatch):
    dear = stories.session()
    for number in range(11):
        dear.bash(f"make part{number}")
    store_session = learn.store_session

    def until_the_last(intake, read, *rest):
        if read.analysis.session.id.endswith("-40"):
            raise KeyboardInterrupt
        return store_session(intake, read, *rest)

    with monkeypatch.context() as stopped:
        stopped.setattr(learn, "store_session", until_the_last)
        with pytest.raises(KeyboardInterrupt):
            fleet.learn(priced(dear), *map(stories.failed, range(1, 41)))
    learn.learn(fleet.database, list(fleet.folder.glob("*.jsonl")), stories.NOW)
    assert ("hourly-cost", "") in fleet.findings()
