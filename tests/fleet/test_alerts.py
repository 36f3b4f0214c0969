import logging

import pytest

from oncebitten.fleet.alerts import raise_alerts
from oncebitten.fleet.monitor import alert_rows
from oncebitten.fleet.monitor.finding import Finding
from oncebitten.fleet.options import FleetOptions
from tests.support.command import finish
from tests.support.fakes import Fakes
from tests.support.ports import free_port
from tests.support.reports import Fleet, iso
from tests.support.stories import NOW
from tests.support.watching import HOUR, ask, configure, fill, spend, trigger, webhook

ESCALATING = '[fleet]\nescalation_stream = "escalations"\n'


@pytest.fixture
def client(redis_server):
    return redis_server.client


@pytest.fixture
def chat(oncebitten, monkeypatch):
    with webhook() as server:
        monkeypatch.setenv("ONCEBITTEN_WEBHOOK_URL", server.url)
        yield server


def kinds(chat):
    return [body["kind"] for body in chat.bodies]


def rows(database, table, *columns):
    return Fleet(database, None).rows(table, *columns)


def test_findings_become_learnings_once_and_are_no_session_or_spend(database, client, oncebitten):
    spend(database, "builder", 101.0)
    trigger(client, "a", "b", "a")
    trigger(client, "x", "y", "z")
    fill(client, "triggers.builder", 101, hook_origin_depth=2)
    before = oncebitten.json("health", "--all")["metrics"]["reporting_rate"]
    first, second = ask("check", "--project", "ops"), ask("check", "--project", "ops")
    assert first == second
    assert rows(database, "session_learnings", "tags") == [
        ["cost:burn", "daily-cost"],
        ["cost:burn", "hourly-cost"],
        ["cost:burn", "session-cost"],
        ["loop:hook", "hook-cycle"],
        ["loop:hook", "hook-depth"],
        ["loop:hook", "possible-loop"],
    ]
    patterns = oncebitten.json("patterns", "--project", "ops")
    assert sorted(one["category"] for one in patterns) == ["cost:burn", *["loop:hook"] * 3]
    (cycle,) = (one for one in patterns if "hook-cycle" in one["tags"])
    assert "a → b → a" in oncebitten("show", cycle["id"]).stdout
    assert oncebitten.json("health", "--all")["metrics"]["reporting_rate"] == before


def test_such_learnings_outlive_reindexing_and_an_export(client, oncebitten, home, monkeypatch):
    trigger(client, "a", "b", "a")
    ask("check")
    oncebitten("reindex")
    exported = oncebitten("export", "--all").stdout
    (home / "store.jsonl").write_text(exported)
    monkeypatch.setenv("ONCEBITTEN_HOME", str(home / "other"))
    oncebitten("import", home / "store.jsonl")
    assert [one["category"] for one in oncebitten.json("patterns", "--all")] == ["loop:hook"]


def test_a_finding_goes_once_to_each_channel_however_its_figures_change(
    database, client, chat, home
):
    configure(home, ESCALATING)
    fill(client, "triggers.builder", 101)
    (finding,) = ask("check")["findings"]
    fill(client, "triggers.builder", 1)
    ask("check", now=NOW + 48 * HOUR)
    (body,), ((_, entry),) = chat.bodies, client.xrange("escalations")
    fields = finding | {"id": body["id"], "raised_at": "2026-03-11T09:00:00Z"}
    text = f"oncebitten critical (stream-length): {finding['message']}"
    assert body == fields | {"text": text}
    assert entry == fields


def test_a_webhook_alone_writes_nothing_to_redis(client, chat):
    fill(client, "triggers.builder", 101)
    ask("check")
    assert (kinds(chat), client.keys()) == (["stream-length"], ["triggers.builder"])


def test_no_alerts_stores_and_sends_nothing(client, chat, home):
    configure(home, ESCALATING)
    trigger(client, "a", "b", "a")
    assert not ask("check", "--no-alerts")["ok"]
    assert (chat.requests, client.dbsize()) == (0, 2)
    assert not (home / ".oncebitten/oncebitten.db").exists()


@pytest.mark.parametrize("settings", ["", ESCALATING], ids=["webhook", "both"])
def test_a_finding_that_comes_back_or_turns_critical_is_new(database, client, chat, home, settings):
    configure(home, settings)
    trigger(client, "a", "b", "c")
    ask("check")
    trigger(client, "c", "a")
    ask("check")
    client.delete("ge:hook:graph:b", "ge:hook:graph:c")
    assert ask("check")["ok"]
    trigger(client, "b", "c", "a")
    ask("check")
    assert kinds(chat) == ["possible-loop", "hook-cycle", "hook-cycle"]
    assert len(rows(database, "session_learnings", "tags")) == 3


def test_what_was_not_checked_has_not_cleared(database, client, redis_server, chat, monkeypatch):
    trigger(client, "a", "b", "a")
    ask("check")
    with monkeypatch.context() as patch:
        patch.delenv("ONCEBITTEN_REDIS_URL")
        ask("check")
    ask("gate", "--agent", "a")
    redis_server.kill()
    ask("check")
    redis_server.start()
    ask("check")
    assert kinds(chat) == ["hook-cycle", "redis-unreadable"]


def test_a_slow_checker_neither_clears_nor_raises_what_a_later_one_settled(database, chat):
    def survey(at, *findings):
        options = FleetOptions(webhook_url=chat.url)
        raise_alerts(database, None, options, findings, NOW + at, checked_kinds=["dead-letters"])

    finding = Finding("dead-letters", "warning", "a", "Words.")
    survey(10, finding)
    survey(9)
    survey(11, finding)
    survey(20)
    survey(19, finding)
    assert len(chat.bodies) == 1
    survey(21 + 24 * HOUR, finding)
    assert (len(chat.bodies), len(rows(database, "alerts", "id"))) == (2, 1)


@pytest.mark.parametrize("status", [302, 404, 500])
def test_a_failed_delivery_is_tried_again_though_it_has_cleared(client, chat, home, status):
    configure(home, ESCALATING)
    trigger(client, "a", "b", "a")
    chat.answer = lambda _: status
    assert f"answered {status}" in ask("check")["warnings"]
    assert f"answered {status}" in ask("check")["warnings"]
    chat.answer = lambda _: 200
    for _ in range(2):
        assert ask("check", now=NOW + HOUR)["warnings"] == ""
    assert (kinds(chat), chat.requests, client.xlen("escalations")) == (["hook-cycle"], 3, 1)


def test_one_refused_alert_holds_back_no_other_and_a_dead_hook_is_soon_left(client, chat):
    for agent in "abcdef":
        trigger(client, agent, agent)
    chat.answer = lambda _: 503
    ask("check")
    assert chat.requests == 3
    chat.answer = lambda body: 400 if body["subject"] == "a → a" else 200
    ask("check")
    assert len(chat.bodies) == 5


def test_a_flood_goes_out_over_several_runs_under_an_exact_maxlen(client, oncebitten, home):
    configure(home, ESCALATING + "[thresholds]\nsystem_stream_length = 105")
    for number in range(120):
        fill(client, f"oncebitten:dead:a{number}", 1)
    assert "next time" in ask("check")["warnings"]
    assert client.xlen("escalations") == 100
    assert ask("check")["warnings"] == ""
    stream = client.xinfo_stream("escalations")
    assert (stream["entries-added"], stream["length"]) == (120, 105)


def test_an_alert_trims_no_work_from_an_agent_s_stream(client, oncebitten, home):
    configure(home, '[fleet]\nescalation_stream = "triggers.boss"')
    ids = fill(client, "triggers.boss", 100)
    trigger(client, "a", "a")
    assert "waits until next time" in ask("check")["warnings"]
    assert [one for one, _ in client.xrange("triggers.boss")] == ids
    client.xgroup_create("triggers.boss", "theirs", "$")
    assert ask("check")["warnings"] == ""
    entries = client.xrange("triggers.boss")
    assert (len(entries), entries[-1][1]["critical"]) == (100, "1")
    assert "a → a" in entries[-1][1]["task"]


def test_the_claim_of_a_checker_that_died_runs_out(database, client, chat):
    trigger(client, "a", "a")
    finding = Finding(**ask("check", "--no-alerts")["findings"][0])
    words = finding.kind, finding.severity, finding.subject, finding.message
    alert_rows.record(database, alert_rows.Survey({finding.key: words}), ["webhook"], NOW)
    ask("check", now=NOW + 599)
    assert kinds(chat) == []
    ask("check", now=NOW + 600)
    assert kinds(chat) == ["hook-cycle"]


def test_checkers_that_run_together_send_each_once(database, client, chat, oncebitten):
    for agent in "abcde":
        trigger(client, agent, agent)
    checkers = [oncebitten.start("fleet", "check", "--as-of", iso(NOW)) for _ in range(4)]
    assert [finish(checker, 3)[1] for checker in checkers] == [b""] * 4
    assert sorted(body["subject"][0] for body in chat.bodies) == list("abcde")
    assert len(rows(database, "session_learnings", "tags")) == 5


def test_hosts_with_stores_of_their_own_agree_through_redis(client, chat, home, monkeypatch):
    trigger(client, "a", "a")
    for host in ("one", "two"):
        (home / host).mkdir()
        configure(home / host, ESCALATING)
        monkeypatch.setenv("ONCEBITTEN_HOME", str(home / host / ".oncebitten"))
        ask("check")
    assert (kinds(chat), client.xlen("escalations")) == (["hook-cycle"], 1)


def test_an_outage_of_the_database_is_told_once_and_the_rest_waits(client, chat, monkeypatch):
    trigger(client, "a", "a")
    for _ in range(2):
        with monkeypatch.context() as patch:
            patch.setenv("ONCEBITTEN_DATABASE_URL", f"postgresql://a@127.0.0.1:{free_port()}/a")
            assert "wait to be stored and sent" in ask("check")["warnings"]
            ask("gate", "--agent", "a")
        ask("check")
    assert kinds(chat) == ["spend-unreadable", "hook-cycle", "spend-unreadable"]


@pytest.mark.parametrize(
    "url", ["http://127.0.0.1:{}/private-path", "private-path", "http://[private"]
)
def test_the_webhook_s_address_is_never_shown(client, oncebitten, monkeypatch, url):
    monkeypatch.setenv("ONCEBITTEN_WEBHOOK_URL", url.format(free_port()))
    trigger(client, "a", "a")
    warnings = ask("check", "--debug")["warnings"]
    assert "can't reach the webhook" in warnings
    assert "private" not in warnings


def test_what_is_sent_is_text_without_secrets(database, chat, caplog):
    caplog.set_level(logging.INFO)
    options, token = FleetOptions(webhook_url=chat.url), Fakes().github_token()
    finding = Finding("dead-letters", "warning", token, f"<!channel> @all {token}")
    assert raise_alerts(database, None, options, [finding], NOW) == []
    assert "&lt;!channel&gt; @\u200ball" in chat.bodies[0]["text"]
    assert token not in str(chat.bodies)
    assert "private-path" not in caplog.text + repr(options)
