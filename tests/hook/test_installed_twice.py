"""One event that reaches the hook twice counts once."""

import json

import pytest

from oncebitten.install.targets import CLIENTS

COMMAND, ERROR = "make preview", "make: *** No rule to make target 'preview'.  Stop."


def failure(hook, client, command=COMMAND, **fields):
    event = CLIENTS[client].failure_event(command, ERROR, str(hook.project))
    return event | {"session_id": "now"} | fields


@pytest.mark.parametrize(
    ("client", "field"), [("claude-code", "tool_use_id"), ("gemini-cli", "timestamp")]
)
def test_each_try_is_captured_once_and_counts_once_toward_a_loop(hook, client, field):
    told = []
    for number in range(1, 5):
        event = json.dumps(failure(hook, client, **{field: f"try {number}"})).encode()
        hooks = [hook.start(client) for _ in range(2)]
        for one in hooks:
            one.stdin.write(event)
            one.stdin.close()
            one.stdin = None
        told += [number for one in hooks if b"has now failed" in one.communicate()[0]]
        assert len(hook.captures()) == number
    assert told == [4]


def test_two_calls_that_end_at_one_moment_are_two(hook):
    for command in (COMMAND, f"{COMMAND} -k"):
        hook(failure(hook, "gemini-cli", command, timestamp="noon"), "gemini-cli")
    assert len(hook.captures()) == 2


def test_lessons_are_given_again_once_for_each_compaction(hook, oncebitten, monkeypatch):
    monkeypatch.chdir(hook.project)
    oncebitten("rule", "add", "npm install*", "--say", "Use pnpm.")
    assert "Use pnpm." in hook.hint(hook.prompt("Run npm install."))
    transcript = hook.project.parent / "now.jsonl"
    event = hook.event("SessionStart", source="compact", transcript_path=str(transcript))
    for lines in (1, 2):
        transcript.write_text("{}\n" * lines)
        assert [bool(hook.hint(event)) for _ in range(2)] == [True, False]
