import pytest

from oncebitten.core.errors import OncebittenError
from oncebitten.fleet import triggers
from oncebitten.fleet.connection import RedisDownError, open_redis
from oncebitten.fleet.options import FleetOptions
from tests.support.stories import NOW
from tests.support.watching import HOUR, MINUTE, trigger

OPTIONS = FleetOptions(monitoring_agents=("watch", "audit"))


@pytest.fixture
def client(redis_server):
    with open_redis() as opened:
        yield opened


def refused(client, source, target, depth=0):
    finding = triggers.refusal(client, OPTIONS, source, target, depth, NOW)
    return finding and (finding.kind, finding.subject)


@pytest.mark.parametrize("has_own_edge", [False, True])
@pytest.mark.parametrize(
    ("source", "target", "depth", "reason"),
    [
        ("a", "c", 1, None),
        ("a", "c", 2, ("hook-depth", "c")),
        ("", "c", 1, None),
        ("", "c", 2, ("hook-depth", "c")),
        ("c", "d", 0, None),
        ("d", "d", 0, ("hook-cycle", "d → d")),
        ("b", "a", 0, ("hook-cycle", "a → b → a")),
        ("c", "a", 0, ("hook-cycle", "a → b → c → a")),
        ("watch", "audit", 0, ("monitoring-trigger", "watch → audit")),
        ("watch", "a", 0, None),
        ("a", "audit", 0, None),
    ],
)
def test_the_rules_hold_with_or_without_the_trigger_s_own_edge(
    client, source, target, depth, reason, has_own_edge
):
    trigger(client, "a", "b", "c")
    if has_own_edge:
        triggers.record(client, OPTIONS, source, target, NOW)
    assert refused(client, source, target, depth) == reason


@pytest.mark.parametrize(("ago", "is_refused"), [(30 * MINUTE, True), (30 * MINUTE + 1, False)])
def test_an_old_edge_closes_no_cycle(client, ago, is_refused):
    trigger(client, "a", "b", ago=ago)
    assert bool(refused(client, "b", "a")) == is_refused


def test_the_way_back_may_pass_other_cycles_odd_names_and_odd_keys(client):
    trigger(client, "a", "b", "a", "text")
    client.set("ge:hook:graph:text", "1")
    assert refused(client, "c", "a") is None
    client.zadd("ge:hook:graph:b", {b"\xff": NOW})
    client.zadd(b"ge:hook:graph:\xff", {"c": NOW})
    assert refused(client, "c", "a")[0] == "hook-cycle"


def test_a_graph_that_cannot_be_read_allows_nothing(client, redis_server):
    redis_server.client.execute_command("ACL", "SETUSER", "default", "resetkeys", "~triggers.*")
    with pytest.raises(OncebittenError, match="may not read ge:hook:graph:b"):
        refused(client, "a", "b")
    redis_server.kill()
    with pytest.raises(RedisDownError):
        refused(client, "a", "b")


def test_recording_keeps_the_latest_time_and_a_bounded_set(client, monkeypatch):
    trigger(client, "a", "old", ago=24 * HOUR + 1)
    trigger(client, "a", "kept", ago=24 * HOUR)
    with client.pipeline() as pipeline:
        triggers.record(pipeline, OPTIONS, "a", "b", NOW)
        triggers.record(pipeline, OPTIONS, "a", "b", NOW - 5)
        pipeline.execute()
    key = "ge:hook:graph:a"
    assert dict(client.zrange(key, 0, -1, withscores=True)) == {"kept": NOW - 24 * HOUR, "b": NOW}
    assert 0 < client.ttl(key) <= 24 * HOUR
    monkeypatch.setattr(triggers, "MAX_TARGETS", 2)
    triggers.record(client, OPTIONS, "a", "c", NOW)
    assert client.zrange(key, 0, -1) == ["b", "c"]
