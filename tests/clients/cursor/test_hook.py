"""The installed commands, given events that are built from Cursor's docs."""

import json
import os
import shutil
import subprocess

import pytest

from oncebitten.clients.cursor import events
from oncebitten.core.step import STOPPED
from tests.support import rig, shop

EMAIL = "someone@example.org"
OUTPUT = f"usage: render.py [-h] --theme THEME\nrender.py: error: {shop.ERROR}"


class Cursor:
    def __init__(self, home, project):
        self.home, self.project = home, project

    def commands(self, name):
        own, claude = self.home / ".cursor/hooks.json", self.home / ".claude/settings.json"
        handlers = json.loads(own.read_text())["hooks"].get(name, []) if own.exists() else []
        if claude.exists():
            groups = json.loads(claude.read_text())["hooks"].get(name[0].upper() + name[1:], [])
            handlers += [one for group in groups for one in group["hooks"]]
        return [handler["command"] for handler in handlers]

    def send(self, name, **fields):
        """Each hook's status and reply."""
        event = {
            "hook_event_name": name,
            "conversation_id": "talk",
            "cursor_version": "3.1.0",
            "workspace_roots": [str(self.project)],
            "user_email": EMAIL,
            "transcript_path": None,
        }
        options = {
            "input": json.dumps(event | fields).encode(),
            "env": {"HOME": str(self.home), "PATH": os.defpath},
            "cwd": self.home,
            "capture_output": True,
        }
        runs = [subprocess.run(["sh", "-c", one], **options) for one in self.commands(name)]
        return [(run.returncode, json.loads(run.stdout or "null")) for run in runs]

    def call(self, name, command, call_id="1", **fields):
        given = {"command": command}
        return self.send(name, tool_name="Shell", tool_input=given, tool_use_id=call_id, **fields)

    def work(self):
        return self.call("postToolUse", "ls", tool_output='{"exitCode": 0, "stdout": ""}')

    def captures(self):
        return [file.read_text() for file in self.home.glob(".oncebitten/**/learning-*.md")]


def context(replies):
    return "".join((reply or {}).get("additional_context", "") for _, reply in replies)


@pytest.fixture
def cursor(oncebitten, home, tmp_path, monkeypatch):
    project = shop.make(tmp_path / "shop")
    monkeypatch.chdir(project)
    return Cursor(home, project)


@pytest.mark.parametrize("clients", [["cursor"], ["claude-code"], ["cursor", "claude-code"]])
def test_a_failure_is_captured_and_told_once(oncebitten, cursor, home, clients):
    shop.teach(oncebitten, cursor.project)
    oncebitten("install", *clients)
    result = json.dumps({"exitCode": 2, "stdout": "", "stderr": OUTPUT})
    replies = cursor.call("postToolUse", shop.FAILING, tool_output=result)
    replies += cursor.call("postToolUseFailure", shop.FAILING, error_message=OUTPUT)
    assert context(replies).count("this error was fixed before") == 1
    (capture,) = cursor.captures()
    assert "cursor" in capture.partition("\nclient: ")[2].partition("\n")[0]
    cursor.call("postToolUseFailure", shop.FAILING, "2", error_message=OUTPUT, failure_type="error")
    assert len(cursor.captures()) == 2
    files = [file for file in (home / ".oncebitten").rglob("*") if file.is_file()]
    assert not any(EMAIL.encode() in file.read_bytes() for file in files)


def test_it_is_briefed_at_its_start_and_after_a_compaction(oncebitten, cursor):
    oncebitten("rule", "add", "npm install*", "--say", "Use pnpm.")
    oncebitten("install", "cursor")
    assert "Use pnpm." in context(cursor.send("sessionStart"))
    assert not context(cursor.work())
    assert cursor.send("preCompact") == [(0, None)]
    assert ["Use pnpm." in context(cursor.work()) for _ in range(2)] == [True, False]


def test_the_guard_denies_once_and_else_has_no_opinion(oncebitten, cursor, home):
    oncebitten("rule", "add", "npm install*", "--say", "Use pnpm.")
    oncebitten("install", "cursor", "claude-code", "--guard")
    no_opinion = [(1, None), (0, {})]
    assert cursor.call("preToolUse", "pnpm install") == no_opinion
    (status, reply), second = cursor.call("preToolUse", "npm install")
    assert (status, reply["permission"], second) == (0, "deny", (0, {}))
    assert reply["agent_message"].startswith(STOPPED)
    assert cursor.call("preToolUse", "npm install") == no_opinion
    (home / ".oncebitten/config.toml").write_text("[broken")
    assert cursor.call("preToolUse", "npm install", conversation_id="next") == no_opinion
    shutil.rmtree(home / ".oncebitten")
    assert cursor.call("preToolUse", "npm install")[0] == (1, None)


def test_a_turns_end_is_not_answered_and_the_learner_takes_in_the_capture(oncebitten, cursor, home):
    oncebitten("install", "cursor")
    cursor.call("postToolUseFailure", shop.FAILING, error_message=OUTPUT)
    assert cursor.send("stop", status="completed") == [(0, None)]
    rig.wait_for_learner(home)
    assert [one["command"] for one in oncebitten.json("list")] == [shop.FAILING]


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"failure_type": "permission_denied"}, "cancelled"),
        ({"failure_type": "error", "is_interrupt": True}, "cancelled"),
        ({"failure_type": "timeout"}, "unknown"),
        ({"hook_event_name": "postToolUse", "tool_output": "plain text"}, "unknown"),
    ],
)
def test_a_call_that_did_not_run_to_its_end_is_no_failure(fields, status):
    given = {"command": "make", "working_directory": "api"}
    event = {"hook_event_name": "postToolUseFailure", "tool_name": "Shell", "tool_input": given}
    step = events.parse(event | {"workspace_roots": ["/app"]} | fields).step
    assert (step.status, step.cwd) == (status, "/app/api")
