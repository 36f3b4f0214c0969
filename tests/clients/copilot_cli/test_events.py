import json

import pytest

from oncebitten.clients.copilot_cli import events, settings
from tests.support.hook import NO_YAML
from tests.support.shared import shared


def sample(name):
    return json.loads(shared(f"clients/samples/copilot/{name}.json").read_text())


def ended(text):
    event = settings.failure_event("make", "", "/app")
    return events.parse(event | {"toolResult": {"textResultForLlm": text}}).step


@pytest.mark.parametrize(
    ("name", "kind", "status"),
    [
        ("session-start", "other", None),
        ("prompt", "prompt", None),
        ("pre-tool", "before", "unknown"),
        ("tool-success", "tool", "ok"),
        ("tool-failure", "tool", "error"),
        ("edge/other-tool-failure", "tool", "error"),
        ("edge/background-start", "tool", "unknown"),
        ("edge/background-read", "tool", "ok"),  # its command is in no transcript
        ("stop", "end", None),
        ("subagent/stop", "end", None),
        ("session-end", "end", None),
        ("claude-hooks/prompt", "prompt", None),
        ("claude-hooks/pre-tool", "before", "unknown"),
        ("claude-hooks/tool-failure", "tool", "error"),
        ("claude-hooks/stop", "end", None),
    ],
)
def test_an_event_is_known_by_its_fields(name, kind, status):
    event = events.parse(sample(name))
    assert (event.kind, event.step and event.step.status) == (kind, status)
    assert event.session_id


def test_arguments_may_be_json_in_a_string():
    event = sample("pre-tool")
    event["toolArgs"] = json.dumps(event["toolArgs"])
    assert events.parse(event).step.command == "python3 check.py"


@pytest.mark.parametrize(
    ("text", "exit_code"),
    [
        ("no\n<exited with exit code 2>", 2),
        ("<shellId: 0 completed with exit code 1>\n<shellId: a-b completed with exit code 0>", 0),
        ("it ended with exit code 1", None),
    ],
)
def test_only_the_clients_last_line_gives_the_exit_code(text, exit_code):
    assert ended(text).exit_code == exit_code


def test_a_saved_output_is_read_only_from_a_plain_file_of_the_clients(tmp_path):
    def output(path):
        notice = f"Output too large to read at once (40 KB). Saved to: {path}\n\n"
        return ended(
            f"{notice}Preview (first 500 chars):\nfirst\ncu\n<exited with exit code 1>"
        ).output

    saved, other = tmp_path / "1-copilot-tool-output-2.txt", tmp_path / "private.txt"
    link = tmp_path / "copilot-tool-output-link.txt"
    for file in (saved, other):
        file.write_text(f"first\n{'x' * 40_000}\nlast")
    link.symlink_to(other)
    assert output(saved) == "first\n...\nlast"
    assert output(other) == output(link) == output(f"{saved}.gone") == "first"


def test_one_call_in_both_forms_is_captured_once_and_a_second_try_again(hook):
    own = settings.failure_event("python app.py", NO_YAML, str(hook.project)) | {"sessionId": "now"}
    result = {"text_result_for_llm": own["toolResult"]["textResultForLlm"]}
    borrowed = hook.event(
        "PostToolUse", tool_name="Bash", tool_input=own["toolArgs"], tool_result=result
    )
    for second in (1, 2):
        hook(borrowed | {"timestamp": f"1970-01-02T00:00:0{second}.007Z"}, "claude-code")
        hook(own | {"timestamp": 86_400_007 + 1000 * second}, "copilot-cli")
        assert [one["client"] for one in hook.captures()] == ["copilot-cli"] * second


def test_a_claude_code_that_copilot_has_started_is_still_claude_code(hook):
    hook.environment["COPILOT_CLI"] = "1"
    hook(hook.failure())
    assert [one["client"] for one in hook.captures()] == ["claude-code"]


def test_a_compaction_is_found_once_and_a_sub_agents_never(tmp_path):
    file = tmp_path / "events.jsonl"
    look = events.parse(sample("tool-success")).look_for_compaction
    record = {"type": "session.compaction_complete", "data": {"success": True}}
    lines = [json.dumps(one, separators=(",", ":")) for one in (record | {"agentId": "a"}, record)]
    file.write_text("\n".join(lines))
    is_found, place = look(str(file), 0)
    assert not is_found  # the second is still being written
    file.write_text("\n".join([*lines, ""]))
    is_found, place = look(str(file), place)
    assert is_found
    assert look(str(file), place) == (False, place)
