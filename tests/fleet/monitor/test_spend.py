import time

import pytest

from oncebitten.core.errors import OncebittenError
from oncebitten.fleet.monitor.spend import AgentSpend, current_spend, spend_of
from oncebitten.fleet.sync.exchange import exchange
from oncebitten.fleet.sync.remote import Remote
from oncebitten.store.database import Database
from tests.support.reports import iso, report
from tests.support.server import private_server
from tests.support.stories import NOW
from tests.support.watching import HOUR, MINUTE, spend


def test_a_long_session_counts_in_the_hour_with_its_share(database):
    spend(database, "builder", 12.0, ago=0, started_at=iso(NOW - 3 * HOUR))
    spend(database, "tester", 1.0)
    found = spend_of(database, NOW, "builder")
    assert found.agents == [AgentSpend("builder", 4.0, 1, 4.0, 4.0)]
    assert (found.daily_cost, [one.cost for one in found.sessions]) == (13.0, [12.0])


def test_only_the_hundred_dearest_sessions_are_listed(database):
    spend(database, "builder", *range(1, 103))
    assert [one.cost for one in spend_of(database, NOW).sessions] == list(range(102, 2, -1))


def test_a_host_adds_what_it_has_not_sent_to_the_server_s_spend(monkeypatch):
    now, database = time.time(), Database()
    with private_server() as server:
        monkeypatch.setenv("ONCEBITTEN_SERVER_URL", server.url)
        monkeypatch.setenv("ONCEBITTEN_TOKEN", server.token)
        grown = {"session_id": "grown", "task_id": "G"}
        server.send(
            ("COMP-1.md", "builder", report(at=now - MINUTE, cost=2.0)),
            ("COMP-2.md", "builder", report(at=now - MINUTE, cost=1.0, **grown)),
        ).raise_for_status()
        assert current_spend(database, now).agents == [AgentSpend("builder", 3.0, 2, 1.5, 2.0)]
        spend(database, "builder", 1.0, now=now)
        assert exchange(database, now).warnings == []
        spend(database, "builder", 4.0, now=now, **grown)
        spend(database, "builder", 3.0, now=now)
        spend(database, "tester", 0.5, now=now, ago=2 * HOUR)
        found = current_spend(database, now, "builder")
    database.close()
    assert (found.agents, found.daily_cost) == ([AgentSpend("builder", 10.0, 4, 2.5, 4.0)], 10.5)


@pytest.mark.parametrize("answer", [{}, [], {"daily_cost": "free"}])
def test_an_answer_that_is_no_spend_is_not_taken_for_none(monkeypatch, answer):
    monkeypatch.setenv("ONCEBITTEN_SERVER_URL", "http://127.0.0.1")
    monkeypatch.setenv("ONCEBITTEN_TOKEN", "t" * 20)
    monkeypatch.setattr(Remote, "get_json", lambda *_, **_query: answer)
    with pytest.raises(OncebittenError, match="does not say what was spent"):
        current_spend(Database(), NOW)
