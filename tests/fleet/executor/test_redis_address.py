import json

import pytest

from tests.support.executors import STREAM


@pytest.mark.parametrize(
    "options",
    [
        "protocol=3",
        "protocol=3&legacy_responses=false&client_name=shared",
        "legacy_responses=false",
        "decode_responses=False",
        "encoding=ascii&encoding_errors=strict",
        "%70rotocol=3",
    ],
)
def test_options_that_shape_replies_change_nothing(
    fleet, oncebitten, redis_server, monkeypatch, options
):
    monkeypatch.setenv("ONCEBITTEN_REDIS_URL", f"{redis_server.url}?{options}")
    oncebitten("enqueue", "Собери это", "--agent", "builder", "--source-agent", "planner")
    oncebitten("enqueue", "Plan it", "--agent", "planner", "--source-agent", "builder", status=3)
    fleet.add("sys.exit(1)")
    tally = fleet.drain("--max-attempts", 1)
    assert (tally["done"], tally["dead_lettered"]) == (1, 1)
    assert fleet.runs()[0]["prompt"] == "Собери это"
    checked = json.loads(oncebitten("fleet", "check", "--json", status=3).stdout)
    assert [(one["key"], one["length"]) for one in checked["streams"]] == [(STREAM, 2)]
    assert checked["triggers"] == [{"source": "planner", "target": "builder"}]


def test_other_options_still_hold(oncebitten, redis_server, monkeypatch):
    monkeypatch.setenv("ONCEBITTEN_REDIS_URL", f"{redis_server.url}?protocol=3&db=2")
    oncebitten("enqueue", "Build it", "--agent", "builder")
    assert list(redis_server.client.info("keyspace")) == ["db2"]
