from contextlib import closing

from prometheus_client.parser import text_string_to_metric_families

from oncebitten.core.session import Thresholds
from oncebitten.fleet.connection import open_redis
from oncebitten.fleet.monitor.metrics import MAX_SERIES, render
from oncebitten.fleet.options import FleetOptions
from oncebitten.store.database import Database
from tests.support import postgresql
from tests.support.reports import REFUSED, SOLVED, iso
from tests.support.stories import NOW
from tests.support.watching import HOUR, fill, spend, trigger


def scrape(database, redis=None, **options):
    """Each metric's value, or its values by their first label."""
    found = {}
    text = render(database, redis, FleetOptions(**options), NOW).decode()
    for family in text_string_to_metric_families(text):
        values = {
            one.labels.get("metric") or next(iter(one.labels.values()), None): one.value
            for one in family.samples
        }
        found[family.name.removeprefix("oncebitten_")] = values.get(None, values)
    return found


def test_with_no_store_and_no_redis_nothing_is_made_up_or_created(home):
    found = scrape(Database())
    assert (found["database_up"], found["daily_cost_dollars"], found["incidents"]) == (1, 0, 0)
    assert found["last_run_timestamp_seconds"] == {"synthesize": 0, "sweep": 0}
    assert len(found["health_target"]) == 7
    assert not {"health", "redis_up", "stream_entries"} & found.keys()
    assert "hook-cycle" not in found["findings"]
    assert list(home.iterdir()) == []


def test_cost_is_by_agent_for_the_hour_and_in_all_for_the_day(database):
    spend(database, "builder", 5.0, 5.01, 0.5)
    spend(database, "tester", 1.0)
    spend(database, "tester", 2.0, ago=2 * HOUR)
    spend(database, "tester", 4.0, ago=25 * HOUR)
    found = scrape(database)
    assert found["agent_hourly_cost_dollars"] == {"builder": 10.51, "tester": 1}
    assert found["agent_hourly_sessions"] == {"builder": 3, "tester": 1}
    assert found["agent_hourly_max_cost_dollars"] == {"builder": 5.01, "tester": 1}
    assert found["daily_cost_dollars"] == 13.51
    assert [found["findings"][f"{kind}-cost"] for kind in ("session", "hourly", "daily")] == [
        1,
        1,
        0,
    ]


def test_patterns_incidents_health_and_the_last_runs(database, oncebitten):
    spend(database, "builder", 0.1, 0.1, 0.1, errors=[SOLVED])
    spend(database, "builder", 0.1, 0.1, errors=[REFUSED])
    spend(database, "builder", 0.1, errors=[REFUSED], ago=HOUR)
    spend(database, "builder", 0.1, errors=[REFUSED], project="other")
    oncebitten("synthesize", "--as-of", iso(NOW - 5))
    found = scrape(database)
    assert found["patterns"] == {
        "candidate": 1,
        "active": 2,
        "validated": 0,
        "stale": 0,
        "invalid": 0,
    }
    assert found["incidents"] == 1
    assert found["last_run_timestamp_seconds"] == {"synthesize": NOW - 5, "sweep": 0}
    assert found["health"] == {
        "reporting_rate": 1,
        "learning_extraction_rate": 1,
        "false_positive_rate": 0,
        "staleness_ratio": 0,
        "tier2_cost_per_session": 0,
        "tier3_cost_per_cycle": 0,
    }


def test_streams_and_loops_with_the_configured_limits(redis_server):
    client = redis_server.client
    fill(client, "triggers.builder", 9, hook_origin_depth=1)
    for group, given in (("oncebitten", 2), ("audit", 5)):
        client.xgroup_create("triggers.builder", group, "0")
        client.xreadgroup(group, "one", {"triggers.builder": ">"}, given)
    fill(client, "ge:work:incoming", 3)
    fill(client, "oncebitten:dead:builder", 2)
    trigger(client, "a", "b", "a")
    found = scrape(Database(), client, limits=Thresholds(agent_stream_length=8, consumer_lag=7))
    assert found["stream_entries"] == {"triggers.builder": 9, "ge:work:incoming": 3}
    assert found["stream_entries_limit"] == {"triggers.builder": 8, "ge:work:incoming": 1000}
    assert found["stream_lag_entries"] == {"triggers.builder": 9 - 2}
    assert found["stream_pending_entries"] == {"triggers.builder": 2 + 5}
    assert found["stream_hook_depth"] == {"triggers.builder": 1, "ge:work:incoming": 0}
    assert found["dead_letters"] == {"oncebitten:dead:builder": 2}
    assert (found["limit"]["consumer_lag"], found["redis_up"]) == (7, 1)
    standing = {kind for kind, count in found["findings"].items() if count}
    assert standing == {"stream-length", "dead-letters", "hook-cycle"}


def test_of_too_many_streams_the_fullest_are_kept(redis_server):
    for number in range(MAX_SERIES + 20):
        redis_server.client.xadd(f"triggers.{number}", {"task": "Build it"})
    fill(redis_server.client, "triggers.zealous", 101)
    found = scrape(Database(), redis_server.client)
    assert found["stream_entries"]["triggers.zealous"] == 101
    assert found["stream_entries"].keys() == found["stream_entries_limit"].keys()
    assert len(found["stream_entries"]) == len(found["stream_hook_depth"]) == MAX_SERIES


def test_a_name_stays_inside_its_label(redis_server):
    fill(redis_server.client, 'triggers.a"} 1\\', 2)
    fill(redis_server.client, b"triggers.\xff\nup 0", 3)
    found = scrape(Database(), redis_server.client)
    assert found["stream_entries"].pop('triggers.a"} 1\\') == 2
    assert sorted(filter(None, found["stream_entries"].values())) == [3]
    assert "up" not in found


def test_without_redis_the_database_is_still_reported(redis_server):
    redis_server.kill()
    with open_redis() as redis:
        found = scrape(Database(), redis)
    assert (found["redis_up"], found["database_up"]) == (0, 1)
    assert found["findings"]["redis-unreadable"] == 1
    assert "hook-cycle" not in found["findings"]


def test_without_the_database_nothing_of_it_is_reported_until_it_is_back(redis_server):
    with (
        postgresql.private_server() as server,
        closing(Database(server.new_database_url())) as database,
    ):
        spend(database, "builder", 1.0)
        before = scrape(database, redis_server.client)
        server.kill()
        during = scrape(database, redis_server.client)
        server.start()
        assert scrape(database, redis_server.client) == before
    assert (during["database_up"], during["redis_up"]) == (0, 1)
    assert not {"daily_cost_dollars", "health", "patterns"} & during.keys()
