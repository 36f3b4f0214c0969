"""Executors and Redis are killed in mid-work."""

import json
import os
import signal

import pytest

from tests.support.command import finish
from tests.support.executors import DEAD, GROUP, STREAM, is_alive
from tests.support.ports import eventually

QUICK = "--claim-after", 1
CHILD = (
    "(here / 'pid').write_text(str(subprocess.Popen(['sleep', '600'], start_new_session=True).pid))"
)


def said(executor, text):
    eventually(lambda: text in executor.log.read_text())


def noted_cost(fleet):
    notes = [json.loads(fleet.redis.get(key)) for key in fleet.redis.keys("oncebitten:running:*")]
    return sum(fields["cost"] for _, fields in notes)


def test_a_killed_executors_agent_dies_and_its_task_is_reclaimed(fleet, database):
    fleet.add(f"if attempt == 1: {CHILD}; state(cost=0.5); hang()", task_id="T-1")
    executor = fleet.start(*QUICK)
    eventually(lambda: noted_cost(fleet))
    executor.kill()
    [first] = fleet.runs()
    pids = first["pid"], int((fleet.folder / "pid").read_text())
    eventually(lambda: not any(map(is_alive, pids)))
    eventually(lambda: not os.path.exists(first["ONCEBITTEN_PROMPT_FILE"]))
    assert fleet.drain(*QUICK)["done"] == 1
    assert fleet.stored("sessions", "outcome", "cost") == [("failure", 0.5), ("success", 0)]
    assert fleet.pending() == []
    assert fleet.redis.keys() == [STREAM]


def test_a_task_that_kills_its_executors_ends_as_a_dead_letter(fleet, oncebitten):
    fleet.add("hang()")
    for number in (1, 2):
        executor = fleet.start(*QUICK)
        fleet.runs(at_least=number)
        executor.kill()
    fleet.drain(*QUICK, "--max-attempts", 2)
    assert [one["reason"] for one in fleet.dead()] == ["it did not succeed in 2 attempts"]
    assert len(fleet.runs()) == 2


def test_a_live_executors_long_task_is_left_alone(fleet):
    fleet.add("wait_for('go')")
    executor = fleet.start("--claim-after", 2, "--once", "--consumer", "first")
    fleet.runs(at_least=1)
    fleet.add("time.sleep(5)")
    assert fleet.drain("--claim-after", 2)["done"] == 1
    assert fleet.pending() == ["first"]
    fleet.release("go")
    finish(executor)
    assert len(fleet.runs()) == 2


def test_an_executor_whose_task_was_taken_stops_its_agent(fleet):
    entry_id = fleet.add("state(cost=0.5); hang()")
    executor = fleet.start("--max-tasks", 1)
    eventually(lambda: noted_cost(fleet))
    fleet.redis.xclaim(STREAM, GROUP, "other", 0, [entry_id])
    finish(executor)
    assert fleet.pending() == ["other"]
    assert fleet.stored("sessions", "outcome", "cost") == [("partial", 0.5)]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_hands_the_task_back_with_its_attempt(fleet, number):
    fleet.add("state(cost=0.25); wait_for('go')")
    executor = fleet.start("--max-attempts", 1)
    eventually(lambda: noted_cost(fleet))
    executor.send_signal(number)
    assert json.loads(finish(executor)[0])["handed_back"] == 1
    assert not is_alive(fleet.runs()[0]["pid"])
    assert fleet.pending() == ["(waiting)"]
    fleet.release("go")
    assert fleet.drain("--max-attempts", 1)["done"] == 1
    assert fleet.stored("sessions", "outcome", "cost") == [("partial", 0.25), ("success", 0.25)]


@pytest.mark.parametrize("status", [0, 1])
def test_a_task_whose_acknowledgement_was_lost_is_not_run_again(fleet, redis_server, status):
    fleet.add(f"wait_for('go'); sys.exit({status})")
    executor = fleet.start("--max-attempts", 1)
    fleet.runs(at_least=1)
    redis_server.kill()
    fleet.release("go")
    said(executor, "Waiting: can't reach Redis")
    executor.kill()
    redis_server.start()
    fleet.drain(*QUICK)
    assert len(fleet.runs()) == len(fleet.reports()) == len(fleet.stored("sessions", "id")) == 1
    assert len(fleet.dead()) == status
    assert fleet.pending() == []


def test_an_executor_waits_for_redis_at_its_start_and_in_mid_task(fleet, redis_server):
    fleet.add("wait_for('go')", task_id="T-1")
    redis_server.kill()
    executor = fleet.start("--max-tasks", 2)
    said(executor, "Waiting")
    redis_server.start()
    fleet.runs(at_least=1)
    redis_server.kill()
    fleet.release("go")
    eventually(fleet.reports)
    redis_server.start()
    fleet.add(task_id="T-2")
    finish(executor)
    assert fleet.stored("sessions", "task_id") == [("T-1",), ("T-2",)]
    assert fleet.pending() == []
    assert redis_server.password not in executor.log.read_text()


def test_a_signal_ends_the_wait_for_redis(fleet, redis_server):
    redis_server.kill()
    executor = fleet.start()
    said(executor, "Waiting")
    executor.terminate()
    assert json.loads(finish(executor)[0])["done"] == 0
    fleet.drain(status=1)
    assert "can't reach Redis" in fleet.said


def test_a_redis_that_is_full_is_waited_for(fleet):
    fleet.add("wait_for('go'); sys.exit(1)")
    executor = fleet.start("--max-attempts", 1, "--max-tasks", 1)
    fleet.runs(at_least=1)
    fleet.redis.config_set("maxmemory", 1)
    fleet.release("go")
    said(executor, "Waiting: Redis said")
    fleet.redis.config_set("maxmemory", 0)
    finish(executor)
    assert (len(fleet.dead()), fleet.pending()) == (1, [])


@pytest.mark.parametrize("loss", [("XGROUP", "DESTROY", STREAM, GROUP), ("FLUSHDB",)])
def test_a_group_that_vanishes_is_made_again_and_nothing_is_done_twice(fleet, loss):
    fleet.add(task_id="T-1")
    executor = fleet.start("--max-tasks", 2)
    said(executor, "T-1: done")
    fleet.redis.execute_command(*loss)
    fleet.add(task_id="T-2")
    finish(executor)
    assert fleet.ran() == ["T-1", "T-2"]
    assert fleet.pending() == []


def test_a_task_that_another_producer_trimmed_is_not_lost_in_silence(fleet):
    entry_id = fleet.add("sys.exit(1)")
    fleet.drain("--once")
    fleet.redis.xtrim(STREAM, 0, approximate=False)
    fleet.drain()
    [letter] = fleet.dead()
    assert (letter["entry_id"], fleet.pending()) == (entry_id, [])
    assert "trimmed" in letter["reason"]


def test_a_task_is_not_acknowledged_if_its_dead_letter_cannot_be_added(fleet):
    fleet.redis.set(DEAD, "text")
    fleet.add(task=" ")
    fleet.drain(status=1)
    assert len(fleet.pending()) == 1


def test_a_task_is_held_until_its_report_can_be_written(fleet):
    fleet.add(f"os.rmdir({str(fleet.outbox)!r}); Path({str(fleet.outbox)!r}).touch()")
    executor = fleet.start("--once")
    said(executor, "can't write")
    assert len(fleet.pending()) == 1
    fleet.outbox.unlink()
    finish(executor)
    assert (len(fleet.reports()), fleet.pending()) == (1, [])


def test_after_many_kills_every_task_is_done_and_each_report_stored_once(
    fleet, database, redis_server
):
    names = [f"T-{number:02}" for number in range(18)]
    for name in names:
        fleet.add("time.sleep(0.2); state(cost=0.125)", task_id=name)
    flags = "--claim-after", 2, "--max-attempts", 9
    executors = [fleet.start(*flags) for _ in range(2)]
    for runs, victim in ((2, 0), (5, None), (8, 1), (11, None), (14, 2)):
        fleet.runs(at_least=runs)
        if victim is None:
            redis_server.kill()
            redis_server.start()
        else:
            executors[victim].kill()
            executors.append(fleet.start(*flags))
    fleet.runs(at_least=16)
    fleet.close()
    fleet.drain(*flags)
    reports = fleet.reports()
    assert sorted(one["task_id"] for one in reports if one["outcome"] == "success") == names
    told = sorted(((one["task_id"], one["outcome"], one["cost"]) for one in reports), key=str)
    assert fleet.stored("sessions", "task_id", "outcome", "cost") == told
    assert (fleet.pending(), fleet.dead()) == ([], [])
