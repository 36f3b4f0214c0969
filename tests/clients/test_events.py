import json
from importlib import import_module

import pytest

from oncebitten.clients.codex import events
from oncebitten.diagnose.verdict import judge
from tests.support.shared import shared

SAMPLES = {
    "claude": "claude_code",
    "claude-old": "claude_code",
    "codex": "codex",
    "gemini": "gemini_cli",
    "opencode": "opencode",
}


def parse(folder, name):
    path = shared(f"clients/samples/{folder}/{name}.json")
    payload = json.loads(path.read_text()) | {
        "transcript_path": str(path.parent / "transcript.jsonl")
    }
    return import_module(f"oncebitten.clients.{SAMPLES[folder]}.events").parse(payload)


@pytest.mark.parametrize("folder", SAMPLES)
def test_each_clients_events_come_out_alike(folder):
    failure, masked, success = (
        parse(folder, f"tool-{n}").step for n in ("failure", "masked", "success")
    )
    assert (failure.command, failure.status, failure.exit_code) == ("python3 check.py", "error", 1)
    assert failure.output.splitlines()[-1].startswith("ModuleNotFoundError")
    assert judge(masked).masked
    assert success.status == "ok"
    assert [parse(folder, name).kind for name in ("stop", "pre-tool", "prompt")] == [
        "end",
        "before",
        "prompt",
    ]
    before = parse(folder, "pre-tool").step
    assert (before.kind, before.status, before.cwd) == ("shell", "unknown", success.cwd)
    assert before.command in (success.command, failure.command)
    prompt, start = parse(folder, "prompt"), parse(folder, "session-start")
    assert prompt.task.strip('"') == "Run the project checks."
    assert (start.kind, start.session_id, start.is_compacted) == ("start", prompt.session_id, False)


def test_news_of_a_background_command_is_no_prompt():
    assert parse("claude", "edge/background-failed").kind == "other"


@pytest.mark.parametrize("folder", ["claude", "codex", "gemini", "opencode"])
def test_a_search_with_no_match_is_no_failure(folder):
    assert not judge(parse(folder, "edge/no-match").step).failed


@pytest.mark.parametrize("name", ["edge/timed-out", "edge/background-start"])
def test_a_command_that_runs_on_has_no_status(name):
    assert parse("claude", name).step.status == "unknown"


def codex_step(transcript):
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_use_id": "exec-1"}
    fields = {
        "hook_event_name": "PostToolUse",
        "tool_response": "late",
        "transcript_path": transcript,
    }
    return events.parse(call | fields).step


def test_codex_status_and_whole_output_come_from_the_transcript(tmp_path):
    def record(call_id, output, exit_code):
        item = {"type": "CommandExecution", "id": call_id, "aggregated_output": output}
        return json.dumps({"payload": {"item": item | {"exit_code": exit_code}}}) + "\n"

    output = "early\n" * 50_000 + "late"
    file = tmp_path / "rollout.jsonl"
    file.write_text(record("exec-1", output, 4) + record("exec-2", "", 0) + '{"cut": "exec-1", ')
    step = codex_step(str(file))
    assert (step.exit_code, step.output) == (4, output)


@pytest.mark.parametrize("transcript", [None, "/no/such/file"])
def test_codex_without_a_transcript_is_unknown_and_no_success(transcript):
    assert codex_step(transcript).status == "unknown"


def test_codex_status_comes_from_an_older_versions_event(tmp_path):
    event = {"type": "exec_command_end", "call_id": "exec-1", "exit_code": 4}
    (tmp_path / "rollout.jsonl").write_text(json.dumps({"payload": event}) + "\n")
    step = codex_step(str(tmp_path / "rollout.jsonl"))
    assert (step.call_id, step.exit_code) == ("exec-1", 4)


def test_codex_scripted_call_with_no_record_has_no_id_to_match(tmp_path):
    (tmp_path / "rollout.jsonl").write_text("{}\n")
    assert codex_step(str(tmp_path / "rollout.jsonl")).call_id == ""


@pytest.mark.parametrize("folder", ["claude", "codex", "codex/direct", "gemini"])
def test_recent_calls_are_those_of_the_transcript_each_once(folder):
    transcript = shared(f"clients/samples/{folder}/transcript.jsonl")
    client = folder.partition("/")[0]
    payload = json.loads(shared(f"clients/samples/{client}/tool-failure.json").read_text())
    module = import_module(f"oncebitten.clients.{SAMPLES[client]}.events")
    calls = module.parse(payload | {"transcript_path": str(transcript)}).recent_calls()
    assert calls[0].tool == "prompt"
    commands = [call.command for call in calls if call.command]
    assert commands == ["echo hello", "python3 check.py", "python3 check.py 2>&1 | tail -n 3"]
