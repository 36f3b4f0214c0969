import json

import pytest

from tests.support.transcripts import START, OpenCode, read_bytes, read_document

TIMED_OUT = "up\n\n<shell_metadata>\nterminated after the timeout\n</shell_metadata>"
ABORTED = "\n\n<shell_metadata>\nUser aborted the command\n</shell_metadata>"


def test_export_has_the_prompt_directory_and_totals(tmp_path):
    run = OpenCode().prompt('"Fix it"').bash("make", "no rule", 2, workdir="lib").bash("ls")
    reading = read_document(tmp_path, run.document())
    step, session = reading.steps[0], reading.session
    assert (step.exit_code, step.cwd, step.at, step.prompt) == (2, "/src/app/lib", START + 1, 1)
    assert (session.task, session.turns, session.input_tokens) == ("Fix it", 2, 20)


def test_export_may_follow_its_own_notice(tmp_path):
    export = json.dumps(OpenCode().bash("make").document(), indent=2).encode()
    assert read_bytes(tmp_path, b"Exporting session: s1\n", export).commands == ["make"]


def test_run_events_add_up_the_cost(tmp_path):
    reading = OpenCode().bash("make").bash("ls", workdir="lib").read(tmp_path)
    assert (reading.session.id, reading.session.turns, reading.session.cost_usd) == ("s1", 2, 0.5)
    assert [step.cwd for step in reading.steps] == ["", ""]


@pytest.mark.parametrize(
    ("state", "status", "output"),
    [
        ({"output": "(no output)", "metadata": {"exit": 0}}, "ok", ""),
        ({"output": "no\n\nA hint", "metadata": {"exit": 1, "output": "no\n"}}, "error", "no\n"),
        ({"output": "a\nb", "metadata": {"exit": 1, "output": "...\n\nb"}}, "error", "a\nb"),
        ({"output": TIMED_OUT, "metadata": {"exit": None}}, "unknown", "up"),
        ({"metadata": {"exit": 2.0}}, "error", ""),
        ({"output": ABORTED}, "cancelled", ""),
        ({"status": "running"}, "unknown", ""),
        ({"status": "error", "error": "Invalid timeout"}, "error", "Invalid timeout"),
        ({"status": "error", "error": "A plugin says no"}, "cancelled", "A plugin says no"),
        ({"status": "error", "error": "Cancelled"}, "cancelled", "Cancelled"),
    ],
)
def test_outcome_of_a_command(tmp_path, state, status, output):
    step = OpenCode().tool("bash", {}, {"status": "completed"} | state).read(tmp_path).step
    assert (step.status, step.output) == (status, output)


def test_both_kinds_of_edit_name_their_files(tmp_path):
    run = OpenCode().tool("edit", {"filePath": "a.py"}, {})
    run.tool("apply_patch", {"patchText": "*** Delete File: b.py"}, {})
    assert [step.paths for step in run.read(tmp_path).steps] == [("a.py",), ("b.py",)]


def test_call_id_reused_in_a_later_reply_is_another_call(tmp_path):
    run = OpenCode().tool("bash", {}, {}, "call_0").tool("bash", {}, {}, "call_0")
    assert [step.call_id for step in run.read(tmp_path).steps] == ["call_0", "call_0/2"]


@pytest.mark.parametrize(
    ("tool", "error", "status"),
    [
        ("read", "Error: File not found: /src/a.py", "error"),
        ("edit", "oldString not found in content", "error"),
        ("read", "Do not read .env files", "cancelled"),
        ("tracker_search", "Request timed out", "error"),
        ("tracker_search", "This is blocked by policy", "cancelled"),
    ],
)
def test_a_plugins_denial_is_told_from_a_tools_error(tmp_path, tool, error, status):
    thrown = OpenCode().tool(tool, {}, {"status": "error", "error": error})
    assert thrown.read(tmp_path).step.status == status
