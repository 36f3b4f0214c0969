import pytest

from tests.support.ports import free_port
from tests.support.reports import REFUSED, UNSOLVED
from tests.support.watching import HOUR, ask, configure, fill, found, spend

pytestmark = pytest.mark.usefixtures("oncebitten")


def test_each_agent_s_last_hour_counts_each_session_once(database):
    spend(database, "builder", 3.0, errors=(REFUSED, UNSOLVED))
    spend(database, "builder", 1.5, 0, None)
    spend(database, "builder", 2.0, ago=HOUR)
    spend(database, "builder", 4.0, ago=-1)
    spend(database, "tester", 0.25, ago=HOUR - 1)
    answer = ask("check")
    assert [tuple(one.values()) for one in answer["spend"]["agents"]] == [
        ("builder", 4.5, 3, 1.5, 3.0),
        ("tester", 0.25, 1, 0.25, 0.25),
    ]
    assert (answer["spend"]["daily_cost"], answer["ok"], answer["streams"]) == (6.75, True, None)
    assert "only cost was checked" in answer["warnings"]


def test_a_session_is_a_finding_only_over_five_dollars_and_for_an_hour(database):
    spend(database, "a", 5.0)
    spend(database, "b", 6.0, ago=HOUR)
    assert found() == []
    (session,) = spend(database, "c", 5.001, task_id="T-dear")
    assert found() == [("session-cost", "warning", session)]
    assert "of c on task T-dear cost $5.001;" in ask("check")["findings"][0]["message"]


def test_an_agent_is_critical_only_over_ten_dollars(database):
    spend(database, "builder", *[0.1] * 100)
    assert found() == []
    spend(database, "builder", 0.01)
    assert found() == [("hourly-cost", "critical", "builder")]


def test_the_fleet_is_critical_only_over_a_hundred_dollars_in_24_hours(database):
    spend(database, "a", 100.0, ago=2 * HOUR)
    spend(database, "b", 50.0, ago=24 * HOUR)
    assert found() == []
    spend(database, "b", 0.01, ago=24 * HOUR - 1)
    assert found() == [("daily-cost", "critical", "system")]


def test_the_limits_are_configuration(database, home):
    configure(home, "[thresholds]\nsession_cost = 1\nagent_hourly_cost = 1.5\ndaily_cost = 1.9")
    spend(database, "builder", 2.0)
    assert [one[0] for one in found()] == ["daily-cost", "hourly-cost", "session-cost"]


def test_cost_is_checked_while_redis_is_down(database, redis_server):
    spend(database, "builder", 4, 4, 4)
    redis_server.kill()
    answer = ask("check")
    assert [one["kind"] for one in answer["findings"]] == ["hourly-cost", "redis-unreadable"]
    assert redis_server.password not in str(answer)


def test_streams_are_checked_while_the_database_is_down(redis_server, monkeypatch):
    url = f"postgresql://fleet:{redis_server.password}@127.0.0.1:{free_port()}/fleet"
    monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", url)
    fill(redis_server.client, "triggers.builder", 101)
    answer = ask("check")
    assert [one["kind"] for one in answer["findings"]] == ["spend-unreadable", "stream-length"]
    assert answer["spend"] is None
    assert redis_server.password not in str(answer)


def test_cost_that_is_only_this_hosts_is_called_so(oncebitten):
    assert oncebitten("fleet", "check").stdout.startswith("Cost on this host: $0.00")
