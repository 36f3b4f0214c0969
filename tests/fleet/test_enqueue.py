import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from oncebitten.core.session import Thresholds
from oncebitten.fleet.enqueue import enqueue
from oncebitten.fleet.options import FleetOptions
from oncebitten.fleet.task import Task
from tests.support.executors import STREAM

THREE = FleetOptions(limits=Thresholds(agent_stream_length=3))


@pytest.fixture
def redis(redis_server):
    return redis_server.client


def add(redis, *texts, options=THREE):
    return [enqueue(redis, options, "builder", Task(text), 0).entry_id for text in texts]


def tasks(redis):
    return [fields["task"] for _, fields in redis.xrange(STREAM)]


def read(redis, group, count):
    redis.xgroup_create(STREAM, group, "0")
    if count:
        redis.xreadgroup(group, "one", {STREAM: ">"}, count)


def test_it_says_so_until_the_agent_has_had_an_executor(oncebitten, redis):
    assert "waits for the first" in oncebitten("enqueue", "Do it", "--agent", "builder").stdout
    read(redis, "executors", 0)
    assert "waits" not in oncebitten("enqueue", "Do it", "--agent", "builder").output


def test_an_entry_has_the_fields_of_the_interface(oncebitten, redis):
    flags = "--task-id T-1 --work-type code_review --project shop --critical --depth 1"
    said = oncebitten.json(
        "enqueue", "Do it", "--agent", "builder", "--source-agent", "lead", *flags.split()
    )
    [(entry_id, fields)] = redis.xrange(STREAM)
    assert fields == {
        "task": "Do it",
        "task_id": "T-1",
        "work_type": "code_review",
        "project": "shop",
        "critical": "1",
        "source_agent": "lead",
        "hook_origin_depth": "1",
    }
    assert said == {"ok": True, "id": entry_id, "task_id": "T-1", "stream": STREAM, "findings": []}
    assert redis.zrange("ge:hook:graph:lead", 0, -1) == ["builder"]


def test_a_task_from_stdin_is_kept_as_it_is(oncebitten, redis):
    oncebitten("enqueue", "-", "--agent", "builder", stdin="--set PORT=8080\n$(é)\n".encode())
    assert tasks(redis) == ["--set PORT=8080\n$(é)\n"]


def test_the_hundred_and_first_task_is_refused(oncebitten, redis):
    add(redis, *map(str, range(99)), options=FleetOptions())
    oncebitten("enqueue", "99", "--agent", "builder")
    words = "enqueue", "100", "--agent", "builder", "--source-agent", "lead", "--json"
    refused = oncebitten(*words, status=3)
    assert [one["kind"] for one in json.loads(refused.stdout)["findings"]] == ["stream-full"]
    assert "no executor has ever read it" in refused.stderr
    assert tasks(redis) == list(map(str, range(100)))
    assert not redis.exists("ge:hook:graph:lead")


def test_only_what_is_acknowledged_makes_room(redis):
    first, *_ = add(redis, "a", "b", "c")
    read(redis, "executors", 2)
    assert add(redis, "d") == [""]
    redis.xack(STREAM, "executors", first)
    add(redis, "d", "e")
    assert tasks(redis) == ["b", "c", "d"]
    assert redis.xinfo_groups(STREAM)[0]["lag"] == 2


@pytest.mark.parametrize("others_read", [0, 1])
def test_every_group_must_have_acknowledged(redis, others_read):
    ids = add(redis, "a", "b", "c")
    read(redis, "executors", 3)
    redis.xack(STREAM, "executors", *ids)
    read(redis, "others", others_read)
    assert add(redis, "d") == [""]
    assert tasks(redis) == ["a", "b", "c"]


def test_a_task_that_waits_does_not_keep_those_behind_it_that_are_done(redis):
    _, *later = add(redis, "a", "b", "c")
    read(redis, "executors", 3)
    redis.xack(STREAM, "executors", *later)
    add(redis, "d", "e", "f")
    assert tasks(redis) == ["a", "d", "e"]


def test_a_stream_that_another_producer_overfilled_is_brought_to_the_limit_or_left(redis):
    ids = [redis.xadd(STREAM, {"task": text}) for text in "abcde"]
    read(redis, "executors", 5)
    redis.xack(STREAM, "executors", ids[0], ids[2])
    add(redis, "f")
    assert tasks(redis) == list("abcde")
    redis.xack(STREAM, "executors", ids[3])
    add(redis, "f")
    assert tasks(redis) == list("bef")


def test_producers_that_race_never_pass_the_limit(redis):
    with ThreadPoolExecutor(8) as pool:
        ids = [one for [one] in pool.map(lambda text: add(redis, str(text)), range(40)) if one]
    assert sorted(ids) == sorted(entry_id for entry_id, _ in redis.xrange(STREAM))
    assert len(ids) == 3


def test_a_trigger_that_closes_a_loop_is_refused_and_leaves_no_edge(oncebitten, redis):
    oncebitten("enqueue", "x", "--agent", "lead", "--source-agent", "builder")
    refused = oncebitten("enqueue", "x", "--agent", "builder", "--source-agent", "lead", status=3)
    assert "closes the loop" in refused.stderr
    assert not redis.exists(STREAM, "ge:hook:graph:lead")


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ([" ", "--agent", "builder"], "the task is empty"),
        (["x" * (2**20 + 1), "--agent", "builder"], "longer than 1 MiB"),
        (["x", "--agent", "../builder"], "no agent's name"),
        (["x", "--agent", "builder", "--depth", "-1"], "not a whole number"),
    ],
    ids=["empty", "long", "agent", "depth"],
)
def test_bad_input_queues_nothing(oncebitten, redis, words, reason):
    assert reason in oncebitten("enqueue", *words, status=2).stderr
    assert not redis.keys()


def test_faults_of_redis_are_told_in_words(oncebitten, redis_server):
    words = "enqueue", "x", "--agent", "builder"
    redis_server.client.set(STREAM, "text")
    assert "Another program uses" in oncebitten(*words, status=1).stderr
    redis_server.kill()
    said = oncebitten(*words, status=1).stderr
    assert "can't reach Redis" in said
    assert redis_server.password not in said
