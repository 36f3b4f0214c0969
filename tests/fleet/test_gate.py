import time
from contextlib import closing

import pytest

from oncebitten.store.database import Database
from tests.support.ports import free_port
from tests.support.reports import Fleet, report
from tests.support.server import private_server
from tests.support.stories import NOW
from tests.support.watching import HOUR, MINUTE, ask, configure, found, spend

pytestmark = pytest.mark.usefixtures("oncebitten")
GATE = ("gate", "--agent", "builder")
CRITICAL = (*GATE, "--critical")


def test_a_store_that_does_not_exist_has_no_spend(oncebitten, home):
    assert oncebitten("fleet", *GATE).output == "Go ahead.\n"
    assert not (home / ".oncebitten").exists()


def test_an_agent_over_its_hourly_limit_waits_even_with_critical_work(database):
    spend(database, "builder", 5.0, 5.0)
    assert found(*GATE) == []
    spend(database, "builder", 0.01)
    assert found(*GATE) == found(*CRITICAL) == [("hourly-cost", "critical", "builder")]
    assert found("gate", "--agent", "tester") == []
    assert not ask(*GATE, now=NOW + 59 * MINUTE - 1)["ok"]
    assert ask(*GATE, now=NOW + 59 * MINUTE)["ok"]


def test_over_the_daily_limit_only_critical_work_starts_and_it_escalates_once(
    database, redis_server, home
):
    configure(home, '[fleet]\nescalation_stream = "escalations"')
    spend(database, "tester", 100.0, ago=2 * HOUR)
    assert found(*GATE) == []
    spend(database, "tester", 0.01)
    assert found(*GATE, "--no-alerts") == [("daily-cost", "critical", "system")]
    assert redis_server.client.xlen("escalations") == 0
    answer = ask(*CRITICAL)
    assert (answer["ok"], answer["findings"]) == (True, [])
    assert "$100.01" in answer["warnings"]
    assert redis_server.client.xlen("escalations") == 1
    assert not ask(*GATE)["ok"]
    assert not ask("check")["ok"]
    assert redis_server.client.xlen("escalations") == 1
    later = NOW + 23 * HOUR
    assert ask(*GATE, now=later)["ok"]
    spend(database, "tester", 100.0, now=later)
    assert not ask(*GATE, now=later)["ok"]
    assert redis_server.client.xlen("escalations") == 2


@pytest.mark.parametrize("cause", ["database", "file", "server", "token"])
def test_only_critical_work_starts_when_spend_cannot_be_read(cause, monkeypatch, home):
    nowhere = f"127.0.0.1:{free_port()}"
    if cause == "database":
        monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", f"postgresql://fleet@{nowhere}/fleet")
    elif cause == "file":
        configure(home, "")
        (home / ".oncebitten/oncebitten.db").write_text("no database " * 100)
    else:
        monkeypatch.setenv("ONCEBITTEN_SERVER_URL", f"http://{nowhere}")
        monkeypatch.setenv("ONCEBITTEN_TOKEN", "t" * 20 if cause == "server" else "")
    assert found(*GATE) == [("spend-unreadable", "critical", "system")]
    assert found(*CRITICAL) == []


def test_the_answer_stands_when_it_cannot_be_escalated(database, redis_server, home):
    configure(home, '[fleet]\nescalation_stream = "escalations"')
    spend(database, "builder", 11.0)
    redis_server.kill()
    answer = ask(*GATE)
    assert not answer["ok"]
    assert "can't reach Redis" in answer["warnings"]
    redis_server.start()
    assert ask("gate", "--agent", "tester")["ok"]
    assert redis_server.client.xlen("escalations") == 1


def test_a_host_goes_by_its_server_s_spend_and_leaves_the_learning_to_the_check(monkeypatch):
    now = time.time()
    with private_server() as server, closing(Database()) as own:
        monkeypatch.setenv("ONCEBITTEN_SERVER_URL", server.url)
        monkeypatch.setenv("ONCEBITTEN_TOKEN", server.new_token("write", "builder"))
        assert found(*GATE, now=now) == []
        server.send(("COMP-1.md", "tester", report(at=now - MINUTE, cost=101))).raise_for_status()
        assert found(*GATE, now=now) == [("daily-cost", "critical", "system")]
        assert Fleet(own, None).findings() == []


def test_an_agent_needs_a_name(oncebitten):
    assert "the name is empty" in oncebitten("fleet", "gate", "--agent", " ", status=2).stderr
