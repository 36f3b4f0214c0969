import json

import pytest

from oncebitten.clients import transcripts
from oncebitten.core.step import STOPPED
from tests.support.shared import shared
from tests.support.transcripts import Reading


def record(type_, agent=None, **data):
    when = "2026-05-01T10:00:00Z"
    head = {"type": type_, "data": data, "id": "e", "parentId": None, "timestamp": when}
    return head | ({"agentId": agent} if agent else {})


def call(number, tool, given, result="", agent=None, **outcome):
    outcome = outcome or {"result": {"content": result}}
    name = f"call-{number}"
    return [
        record("tool.execution_start", agent, toolCallId=name, toolName=tool, arguments=given),
        record("tool.execution_complete", agent, toolCallId=name, **outcome),
    ]


@pytest.fixture
def read(tmp_path):
    def read(*records):
        start = record("session.start", sessionId="s", context={"cwd": "/app"})
        file = tmp_path / "events.jsonl"
        file.write_text("".join(json.dumps(one) + "\n" for one in (start, *records)))
        return Reading(file)

    return read


def test_a_real_session_without_the_hint_that_it_was_given():
    found = Reading(shared("clients/samples/copilot/transcript.jsonl"))
    session = found.session
    assert [step.exit_code for step in found.steps] == [0, 1, 0]
    assert found.steps[1].output.endswith("No module named 'acme_widgets'")
    assert (session.client, session.cwd, session.turns) == ("copilot-cli", "/home/dev/shop", 4)
    used = session.input_tokens, session.cache_read_tokens, session.output_tokens
    assert used == (400, 4000, 80)
    assert (found.reasons, found.unknown) == ([], {})


@pytest.mark.parametrize(
    ("error", "status"),
    [
        ({"code": "denied", "message": "Error: ENOENT"}, "cancelled"),
        ({"code": "rejected", "message": "Not now."}, "cancelled"),
        ({"message": f"Hook says: {STOPPED}"}, "cancelled"),
        ({"code": "failure", "message": "spawn bash ENOENT"}, "error"),
    ],
)
def test_a_call_that_was_refused_is_no_failure(read, error, status):
    calls = call(1, "bash", {"command": "make"}, success=False, error=error)
    assert read(*calls).step.status == status


def test_a_polls_result_belongs_to_the_command_that_ran_on(read):
    running = "one\n<command with shellId: ci is still running after 9 seconds. Use read_bash.>"
    command, poll = read(
        *call(1, "bash", {"command": "make"}, running),
        record("system.notification", kind={"type": "agent_idle"}),
        *call(2, "read_bash", {"shellId": "ci"}, "two\n<shellId: ci completed with exit code 2>"),
    ).steps
    assert (command.exit_code, command.output, poll.status) == (2, "one\ntwo", "ok")


def test_a_background_command_that_is_never_polled_ends_as_its_notice_says(read):
    started = call(
        1, "bash", {"command": "make"}, "<command started in background with shellId: 3>"
    )
    notice = {"type": "shell_completed", "shellId": "3", "exitCode": 0}
    assert read(*started).step.status == "unknown"
    assert read(*started, record("system.notification", kind=notice)).step.status == "ok"


def test_a_sub_agent_is_a_session_of_its_own(read):
    found = read(
        record("user.message", content="<skill-context/>", source="skill-x"),
        record("user.message", content="Build it."),
        record("user.message", "a", content="Help.", source="agent-s"),
        *call(1, "apply_patch", "*** Begin Patch\n*** Add File: /app/x\n", agent="a"),
    )
    sessions = [(one.id, one.parent_id, one.cwd, one.task) for one in found.sessions]
    assert sessions == [("s", None, "/app", "Build it."), ("a", "s", "/app", "Help.")]
    assert found.items[1].paths == ("/app/x",)


def test_an_older_version_has_only_the_totals(read):
    usage = {"inputTokens": 100, "cacheReadTokens": 60, "cacheWriteTokens": 30, "outputTokens": 5}
    session = read(record("session.shutdown", modelMetrics={"m": {"usage": usage}})).session
    assert (session.model, session.input_tokens, session.tokens) == ("m", 10, 105)


def test_a_new_kind_of_call_is_reported_and_a_new_kind_of_notice_is_not(read):
    found = read(record("tool.ran"), record("session.renamed", kind="x"))
    assert found.unknown == {("copilot-cli", "tool.ran"): 1}


def test_the_agents_own_files_are_not_looked_at(tmp_path):
    folder = tmp_path / "session-state" / "s"
    (folder / "files").mkdir(parents=True)
    for name in ("events.jsonl", "workspace.yaml", "files/data.jsonl"):
        (folder / name).touch()
    assert list(transcripts.find([tmp_path])) == [folder / "events.jsonl"]
