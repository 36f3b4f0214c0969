import time

import pytest

from tests.support.executors import claude_reply, claude_result, is_alive, printing
from tests.support.ports import eventually
from tests.support.reports import iso

LAX = "[thresholds]\nsession_cost = 1000\nagent_hourly_cost = 1000\n"


def test_an_agent_over_ten_dollars_an_hour_waits_even_with_critical_work(fleet, database):
    for number, cost in enumerate((5, 5, 0.01)):
        fleet.add(f"state(cost={cost})", task_id=number)
    fleet.add(task_id="3")
    fleet.add(task_id="4", critical=1)
    for _ in range(2):
        assert fleet.drain("--max-attempts", 1, status=3)["waiting"] == 2
    assert fleet.ran() == ["0", "1", "2"]
    assert "Blocked:" in fleet.said
    fleet.drain("--max-attempts", 1, "--as-of", iso(time.time() + 3601))
    assert fleet.ran() == ["0", "1", "2", "3", "4"]
    assert {one["attempt"] for one in fleet.reports()} == {1}


def test_under_the_daily_halt_a_critical_task_passes_those_that_wait(fleet):
    fleet.configure(f"{LAX}[fleet]\nescalation_stream = 'escalations'\n")
    fleet.add("state(cost=100)", task_id="reaches")
    fleet.add("state(cost=0.01)", task_id="passes")
    fleet.add(task_id="waits")
    fleet.add(task_id="waits too")
    fleet.add("sys.exit(attempt < 2)", task_id="urgent", critical=1)
    assert fleet.drain(status=3)["waiting"] == 2
    assert fleet.ran() == ["reaches", "passes", "urgent", "urgent"]
    assert fleet.dead() == []
    assert fleet.redis.xlen("escalations") == 1


def test_work_waits_while_spend_cannot_be_read_and_then_runs_by_itself(
    fleet, tmp_path, monkeypatch
):
    (tmp_path / "store").write_text("no database" * 100)
    monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", f"sqlite:///{tmp_path}/store")
    fleet.add(task_id="waits")
    fleet.add(task_id="urgent", critical=1)
    executor = fleet.start("--max-tasks", 2)
    eventually(lambda: fleet.reports() and fleet.pending() == ["(waiting)"])
    (tmp_path / "store").unlink()
    assert executor.wait() == 0
    assert fleet.ran() == ["urgent", "waits"]
    assert fleet.stored("sessions", "task_id") == [("urgent",), ("waits",)]


def test_triggers_from_any_producer_are_refused_with_the_reason(fleet):
    fleet.configure("[fleet]\nmonitoring_agents = ['builder', 'watcher']\n")
    fleet.redis.zadd("ge:hook:graph:builder", {"tester": time.time()})
    fleet.add(hook_origin_depth=2)
    fleet.add(source_agent="watcher")
    fleet.add(source_agent="tester")
    fleet.add(source_agent="lead", hook_origin_depth=1, task_id="allowed")
    fleet.drain()
    reasons = "too deep", "both are monitoring agents", "closes the loop"
    assert all(part in one["reason"] for part, one in zip(reasons, fleet.dead(), strict=True))
    assert fleet.ran() == ["allowed"]
    assert fleet.stored("knowledge_patterns", "category") == [("loop:hook",)] * 3


def test_a_task_that_was_let_in_is_not_refused_later(fleet):
    fleet.add("sys.exit(attempt < 2)", source_agent="lead")
    fleet.drain("--once")
    fleet.redis.zadd("ge:hook:graph:builder", {"lead": time.time()})
    assert fleet.drain()["done"] == 1


def spending(*input_tokens):
    return printing(*(claude_reply(number, count) for number, count in enumerate(input_tokens)))


@pytest.mark.parametrize(
    "code", [spending(2_500_000, 2_500_000, 10_000), "state(cost=5.01)"], ids=["stream", "file"]
)
def test_a_session_is_stopped_past_five_dollars_and_not_tried_again(fleet, code):
    fleet.add(f"{code}; hang()")
    fleet.drain()
    [run] = fleet.runs()
    assert not is_alive(run["pid"])
    assert fleet.dead()[0]["reason"] == "cost:burn: the session cost $5.01; the limit is $5.00"
    assert fleet.stored("sessions", "outcome", "cost") == [("failure", 5.01)]
    assert fleet.stored("knowledge_patterns", "category") == [("cost:burn",)]


def test_a_session_at_five_dollars_goes_on(fleet):
    fleet.add(f"{spending(2_500_000, 2_500_000)}; hang()")
    fleet.drain("--max-attempts", 1, "--timeout", 5)
    assert "timed out" in fleet.dead()[0]["reason"]
    assert fleet.stored("sessions", "cost") == [(5,)]


def test_a_session_whose_cost_shows_only_at_its_end_keeps_its_result(fleet):
    fleet.add(printing(claude_result(6)))
    assert fleet.drain()["done"] == 1
    assert fleet.stored("knowledge_patterns", "category") == [("cost:burn",)]


def test_a_model_newer_than_the_prices_is_priced_as_the_one_before_it(fleet):
    fleet.add(f"{printing(claude_reply(1, 10**9, model='claude-haiku-5-99-20990101'))}; hang()")
    fleet.drain("--max-attempts", 1, "--timeout", 60)
    assert fleet.dead()[0]["reason"].startswith("cost:burn")
    assert "so that of claude-haiku-" in fleet.said


def test_tokens_without_a_price_are_warned_of(fleet):
    used = {"type": "turn.completed", "usage": {"input_tokens": 1_000_000}}
    for number, flags in enumerate(([], ["--model", "claude-haiku-4-5"])):
        fleet.add(printing({"type": "thread.started", "thread_id": f"t-{number}"}, used))
        assert fleet.drain(*flags)["cost"] == number
        assert ("Give --model" in fleet.said) == (not flags)
