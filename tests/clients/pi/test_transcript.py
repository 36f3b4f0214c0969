import json

import pytest

from oncebitten.clients.pi.events import parse
from oncebitten.core.step import STOPPED
from tests.support.shared import shared
from tests.support.transcripts import START, Reading, Transcript

NO_YAML = "ModuleNotFoundError: No module named 'yaml'\n\nCommand exited with code 1"


class Pi(Transcript):
    def __init__(self, session_id="s1", at=START, **header):
        super().__init__(session_id, at=at)
        self.add({"type": "session", "id": session_id, "timestamp": at, "cwd": self.cwd, **header})

    def message(self, role, **fields):
        self.at += 1
        message = {"role": role, "timestamp": self.at * 1000, **fields}
        entry = {"id": f"e{self.at}", "parentId": None, "timestamp": self.at}
        return self.add({"type": "message", **entry, "message": message})

    def call(self, tool, command, text, **result):
        """Its id is the same in every reply, as some providers have it."""
        block = {"type": "toolCall", "id": "0", "name": tool, "arguments": {"command": command}}
        self.message("assistant", content=[block], usage={"input": 10, "cost": {"total": 0.25}})
        content = [{"type": "text", "text": text}]
        return self.message("toolResult", toolCallId="0", content=content, **result)


def test_a_recorded_session_is_read_as_its_hook_saw_it():
    reading = Reading(shared("clients/samples/pi/transcript.jsonl"))
    event = parse(json.loads(shared("clients/samples/pi/tool-failure.json").read_text()))
    session, failed = reading.session, reading.steps[1]
    assert (session.id, session.task) == (event.session_id, "Run the project checks.")
    assert (session.input_tokens, session.cache_read_tokens, session.output_tokens) == (
        400,
        4000,
        80,
    )
    assert session.cost_usd == pytest.approx(0.0012)
    assert [step.exit_code for step in reading.steps] == [0, 1, 0]
    assert (failed.call_id, failed.output) == (event.step.call_id, event.step.output)
    assert failed.output.endswith("'acme_widgets'\n")
    assert (reading.reasons, reading.unknown) == ([], {})


@pytest.mark.parametrize(
    ("tool", "text", "duration", "status", "output"),
    [
        ("bash", "(no output)\n\nCommand exited with code 2", None, "error", ""),
        ("bash", "a\n\n[Showing lines 5-9 of 9.]\n\nCommand exited with code 2", 1, "error", "a"),
        ("bash", "a\n\nCommand timed out after 1 seconds", None, "error", None),
        ("bash", "a\n\nCommand aborted", 1, "cancelled", None),
        ("bash", "Error: deploy.sh: permission denied", None, "cancelled", None),
        ("bash", f"{STOPPED}: ENOENT.", None, "cancelled", None),
        ("edit", "Could not find the exact text in a.py.", None, "error", None),
        ("edit", "That path is protected.", None, "cancelled", None),
        ("mcp__db__query", "No such table.", 1, "error", None),
    ],
)
def test_only_a_call_that_ran_can_fail(tmp_path, tool, text, duration, status, output):
    step = Pi().call(tool, "make", text, isError=True, durationMs=duration).read(tmp_path).step
    assert (step.status, step.output) == (status, text if output is None else output)


def test_the_commands_of_a_script_are_calls(tmp_path):
    outcomes = [("error", NO_YAML), ("error", "Blocked."), ("ok", ""), ("error", "x" * 500)]
    calls = [
        {"id": f"0/{number}", "name": "bash", "status": status, "error": error}
        for number, (status, error) in enumerate(outcomes)
    ]
    steps = Pi().call("codemode", "", "", nestedCalls={"calls": calls}).read(tmp_path).steps
    assert [step.status for step in steps[1:]] == ["error", "cancelled", "ok", "unknown"]


def test_summaries_are_paid_for_and_a_new_kind_is_reported(tmp_path):
    summary = {"type": "compaction", "id": "c", "usage": {"input": 5, "cost": {"total": 0.5}}}
    reading = Pi().call("bash", "ls", "").add(summary).add({"type": "novel"}).read(tmp_path)
    assert (reading.session.tokens, reading.session.cost_usd) == (15, 0.75)
    assert reading.unknown == {("pi", "novel"): 1}


def test_a_fork_counts_only_what_it_added(oncebitten, home):
    origin = Pi().message("user", content="Go.").call("bash", "python a.py", NO_YAML, isError=True)
    fork = Pi("s2", at=START + 60, parentSession="/origin.jsonl")
    fork.records += origin.records[1:]
    fork.call("bash", "uv run python a.py", "fine")
    origin.write(home / ".pi/agent/sessions/--src-app--/1.jsonl")
    path = fork.write(home / ".pi/agent/sessions/--src-app--/2.jsonl")
    learned = oncebitten.json("learn")
    assert [learned[name] for name in ("sessions", "calls", "failures", "fixes")] == [2, 2, 1, 1]
    assert Reading(path).session.cost_usd == 0.25
