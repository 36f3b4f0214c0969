import pytest

from tests.support.fakes import Fakes
from tests.support.reports import iso
from tests.support.stories import NOW
from tests.support.watching import HOUR, ask, configure, fill, found, trigger

KEY = "triggers.builder"
LAG = ("consumer-lag", "warning", KEY)


@pytest.fixture
def client(redis_server, oncebitten):
    return redis_server.client


def group_of(answer):
    (stream,) = (one for one in answer["streams"] if one["key"] == KEY)
    return stream["groups"][0]


def test_an_empty_redis_is_fine_and_no_store_is_made(client, home):
    answer = ask("check")
    assert (answer["ok"], answer["streams"], answer["warnings"]) == (True, [], "")
    assert not (home / ".oncebitten/oncebitten.db").exists()


@pytest.mark.parametrize(("key", "limit"), [(KEY, 100), ("ge:work:incoming", 1000)])
def test_a_stream_is_critical_only_over_its_limit(client, key, limit):
    fill(client, key, limit)
    assert found() == []
    fill(client, key, 1)
    assert found() == [("stream-length", "critical", key)]


def test_lag_warns_only_over_fifty_whatever_the_group_is_called(client):
    fill(client, KEY, 60)
    client.xgroup_create(KEY, "theirs", "0")
    client.xreadgroup("theirs", "pod-1", {KEY: ">"}, count=9)
    assert found() == [LAG]
    client.xreadgroup("theirs", "pod-1", {KEY: ">"}, count=1)
    answer = ask("check")
    assert answer["findings"] == []
    assert group_of(answer) == {
        "name": "theirs",
        "consumers": 1,
        "pending": 10,
        "lag": 50,
        "is_lag_exact": True,
    }


@pytest.mark.parametrize(("lag", "replicas"), [(51, 2), (100, 2), (101, 3), (201, 5), (1500, 5)])
def test_lag_suggests_at_most_five_replicas(client, lag, replicas):
    fill(client, KEY, lag, ago=HOUR)
    client.xgroup_create(KEY, "theirs", "0")
    message = ask("check")["findings"][-1]["message"]
    assert f"lags {lag:,} entries" in message
    assert f"consider {replicas} replicas" in message


@pytest.mark.parametrize(("entries", "lag", "is_exact"), [(52, 50, True), (1100, 1000, False)])
def test_a_lag_that_redis_does_not_know_is_counted(client, entries, lag, is_exact):
    ids = fill(client, KEY, entries, ago=HOUR)
    client.xgroup_create(KEY, "theirs", ids[0])
    client.xdel(KEY, ids[20])
    assert client.xinfo_groups(KEY)[0]["lag"] is None
    group = group_of(ask("check"))
    assert (group["lag"], group["is_lag_exact"]) == (lag, is_exact)


def test_entries_that_were_trimmed_are_no_lag(client):
    fill(client, KEY, 90)
    client.xgroup_create(KEY, "theirs", "0")
    client.xreadgroup("theirs", "pod-1", {KEY: ">"}, count=1)
    client.xtrim(KEY, 10, approximate=False)
    assert group_of(ask("check"))["lag"] == 10


def test_warnings_alone_fail_unless_told(client):
    fill(client, KEY, 51)
    client.xgroup_create(KEY, "theirs", "0")
    assert not ask("check")["ok"]
    answer = ask("check", "--fail-on", "critical")
    assert (answer["ok"], len(answer["findings"])) == (True, 1)
    fill(client, KEY, 50)
    assert not ask("check", "--fail-on", "critical")["ok"]


def test_keys_of_the_wrong_type_are_passed_over(client):
    for key in ("triggers.lock", "ge:work:incoming", "ge:hook:graph:a", "oncebitten:dead:a"):
        client.set(key, "1")
    fill(client, KEY, 101)
    answer = ask("check")
    assert [one["subject"] for one in answer["findings"]] == [KEY]
    assert "ge:hook:graph:a and 3 more" in answer["warnings"]


def test_dead_letters_warn_and_are_no_agent_s_stream(client, home):
    configure(home, '[fleet]\ndead_letter_stream = "triggers.{agent}.dead"')
    fill(client, f"{KEY}.dead", 101)
    answer = ask("check")
    assert answer["dead_letters"] == [{"key": f"{KEY}.dead", "agent": "builder", "length": 101}]
    assert [one["kind"] for one in answer["findings"]] == ["dead-letters"]
    client.xtrim(f"{KEY}.dead", 0, approximate=False)
    assert found() == []


def test_glob_characters_in_a_template_are_text(client, home):
    configure(
        home, "[fleet]\nagent_stream = 'q[1]*\\?{{agent}}'\n[thresholds]\nagent_stream_length = 2"
    )
    for key in ("q[1]*\\?{a}", "q1x?{b}"):
        fill(client, key, 3)
    assert [(one["key"], one["agent"]) for one in ask("check")["streams"]] == [("q[1]*\\?{a}", "a")]


def test_odd_names_are_read_kept_apart_and_made_safe(client, oncebitten, home):
    configure(home, "[learnings.redaction]\ncustom_patterns = ['acme-[0-9]+']")
    token = Fakes().github_token()
    names = [b"\xff", b"\xfe", b"a\x1b[2Jb\nc\0d", token.encode(), b"x " * 5000, b"acme-42"]
    for name in names:
        fill(client, b"triggers." + name, 101, hook_origin_depth=2)
        client.zadd(b"ge:hook:graph:" + name, {name: NOW})
    findings = ask("check")["findings"]
    assert len({(one["kind"], one["subject"]) for one in findings}) == 3 * len(names)
    assert all(one["message"].isprintable() and len(one["message"]) < 400 for one in findings)
    shown = oncebitten("fleet", "check", "--as-of", iso(NOW), status=3).output.encode()
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    for secret in (token.encode(), b"acme-42"):
        assert secret not in shown + stored + str(findings).encode()


def test_thousands_of_keys_take_few_round_trips(client):
    pipeline = client.pipeline()
    for number in range(3000):
        pipeline.xadd(f"triggers.a{number}", {"task": "x"})
        pipeline.zadd(f"ge:hook:graph:a{number}", {"sink": NOW})
    pipeline.execute()
    client.config_resetstat()
    answer = ask("check")
    assert (len(answer["streams"]), len(answer["triggers"])) == (3000, 3000)
    assert client.info("stats")["total_reads_processed"] < 500
    assert "cmdstat_keys" not in client.info("commandstats")


def as_reader(redis_server, monkeypatch, keys):
    rules = "on", f">{redis_server.password}", keys, "+@read", "+@connection", "-@dangerous"
    redis_server.client.execute_command("ACL", "SETUSER", "reader", *rules)
    monkeypatch.setenv("ONCEBITTEN_REDIS_URL", redis_server.url.replace("//:", "//reader:"))


def test_a_user_who_may_only_read_is_enough(client, redis_server, monkeypatch):
    fill(client, KEY, 101)
    client.xgroup_create(KEY, "theirs", "0")
    trigger(client, "a", "b", "a")
    as_reader(redis_server, monkeypatch, "%R~*")
    assert [one[0] for one in found()] == ["stream-length", "hook-cycle", "consumer-lag"]
    assert client.acl_log() == []


def test_keys_that_the_user_may_not_read_are_a_finding(client, redis_server, monkeypatch):
    fill(client, KEY, 101)
    trigger(client, "a", "b", "a")
    as_reader(redis_server, monkeypatch, "%R~triggers.*")
    assert found() == [("stream-length", "critical", KEY), ("redis-unreadable", "warning", "redis")]


def test_people_are_shown_the_numbers(client, oncebitten):
    fill(client, KEY, 60)
    client.xgroup_create(KEY, "theirs", "0")
    fill(client, "triggers.idle", 2)
    lines = oncebitten("fleet", "check", "--as-of", iso(NOW), status=3).stdout.splitlines()
    rows = [line.split() for line in lines if line.startswith("  triggers.")]
    assert rows == [[KEY, "60", "60", "0"], ["triggers.idle", "2", "no", "group"]]
    assert lines[-1].startswith("  warning   Group theirs lags 60 entries")
