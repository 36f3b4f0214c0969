"""`dispatch` runs each real client, against the scripted model."""

import sys
from contextlib import closing

import pytest

from tests.support import rig, shop
from tests.support.executors import Executors
from tests.support.shared import shared

STREAMS = {
    "claude-code": ["--output-format", "stream-json", "--verbose", "--include-partial-messages"],
    "codex": ["--json"],
    "gemini-cli": ["--output-format", "stream-json"],
    "opencode": ["--format", "json"],
    "opencode2": ["--format", "json"],
    "copilot-cli": ["--output-format", "json"],
    "pi": ["--mode", "json"],
}
# The rig empties the client's environment, and takes variables as options.
_PASSING_VARIABLES = """
import os, sys
ours = [f"--env={k}={v}" for k, v in os.environ.items() if k.startswith("ONCEBITTEN_")]
os.execv(sys.executable, [sys.executable, "-B", sys.argv[1], *ours, *sys.argv[2:]])
"""
FAILS_THEN_WORKS = shop.FAILING, f"{shop.FAILING} {shop.FIX}"


@pytest.fixture
def fleet(oncebitten, redis_server, tmp_path):
    with closing(Executors(oncebitten, redis_server.client, tmp_path)) as executors:
        executors.add(task=shop.TASK)
        yield executors


def command(client, home, project, *commands):
    name = rig.CLIENTS[client]
    rig._require(name)
    words = [sys.executable, "-c", _PASSING_VARIABLES, shared("clients/rig/drive.py"), name]
    words += ["--clients", rig._INSTALLED_IN, "--home", home, "--cwd", project, "--approve-hooks"]
    words += ["--requests", home / "requests.jsonl", "--prompt", "{prompt}"]
    return [*words, *(word for one in commands for word in ("--run", one)), "--", *STREAMS[client]]


# Copilot's has no usage.
@pytest.mark.parametrize("client", [one for one in STREAMS if one != "copilot-cli"])
def test_a_clients_stream_becomes_its_report(fleet, client, home, project, oncebitten):
    words = command(client, home, project, *FAILS_THEN_WORKS)
    assert fleet.drain("--model", "gpt-5", command=words)["done"] == 1
    [report] = fleet.reports()
    assert (report["client"], report["turns"]) == (rig.our_name(client), 3)
    assert fleet.stored("sessions", "cost") == [(report["cost"],)]
    assert report["cost"] > 0
    assert "warning" not in fleet.said
    [pattern] = oncebitten.json("patterns")
    assert shop.ERROR in pattern["symptom"]
    # Gemini's stream does not say that a command which printed something worked.
    assert (shop.FIX in str(report["errors_encountered"])) == (client != "gemini-cli")


@pytest.mark.parametrize("client", STREAMS)
def test_with_the_hook_installed_a_session_is_briefed_and_counted_once(
    fleet, client, home, taught, oncebitten
):
    oncebitten("install", rig.our_name(client))
    fleet.drain("--model", "gpt-5", command=command(client, home, taught, FAILS_THEN_WORKS[1]))
    rig.wait_for_learner(home)
    requests = (home / "requests.jsonl").read_text().splitlines()
    assert max(one.count("what earlier sessions learned") for one in requests) == 1
    [(session_id,)] = fleet.stored("reports", "session_id")
    assert len(fleet.stored("sessions", "id")) == 5 + 1
    assert fleet.stored("injections", "session_id", "matched") == [(session_id, True)]


@pytest.mark.parametrize("client", ["claude-code", "opencode", "pi"])
def test_a_client_that_streams_its_usage_is_stopped_at_the_limit(fleet, client, home, project):
    fleet.configure("[thresholds]\nsession_cost = 0.000001\n")
    words = command(client, home, project, "true", "sleep 60", "touch late")
    fleet.drain("--max-attempts", 1, command=words)
    assert fleet.reports()[0]["errors_encountered"] == []
    assert fleet.dead()[0]["reason"].startswith("cost:burn")
    assert not (project / "late").exists()
