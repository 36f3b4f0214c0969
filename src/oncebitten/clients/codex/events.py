"""Codex's hook events. They have no exit code, which is read from the transcript's tail. Light."""

from __future__ import annotations

from oncebitten.clients.codex import tools
from oncebitten.clients.command_hooks import event_of, reply
from oncebitten.clients.fields import content_text, first_text, mapping
from oncebitten.model.event import Event
from oncebitten.text import bounded, json_text

__all__ = ["parse", "reply"]

#: The record is nearly always the last, but it holds the whole output and others may follow it.
_TAILS_BYTES = (1 << 16, 1 << 22)


def parse(payload: dict[str, object]) -> Event:
    event = event_of(payload, ("PostToolUse",), "UserPromptSubmit", "Stop")
    if agent := first_text(payload, "agent_id"):
        event.session_id, event.parent_id = agent, event.session_id
    if event.kind != "tool":
        return event
    given = mapping(payload, "tool_input")
    step = event.step = tools.start(first_text(payload, "tool_name"), given, event.cwd)
    step.call_id = first_text(payload, "tool_use_id")
    step.output = content_text(payload.get("tool_response"))
    if step.kind == "shell" and step.call_id and event.transcripts:
        item = _execution(event.transcripts[0], step.call_id)
        # The event has only the last chunk of a command that was polled.
        output = first_text(item, "aggregated_output") or step.output
        tools.finish_process(step, output, item.get("exit_code"))
    return event


def _execution(transcript: str, call_id: str) -> dict[str, object]:
    """The record of the command, or nothing: its status then stays unknown."""
    wanted = json_text.dumps(call_id).encode()
    try:
        with bounded.open_file(transcript) as file:
            size = file.seek(0, 2)
            for tail_bytes in _TAILS_BYTES:
                file.seek(max(size - tail_bytes, 0))
                if item := _find(file.read(tail_bytes), wanted, call_id):
                    return item
    except (OSError, ValueError):
        pass
    return {}


def _find(tail: bytes, wanted: bytes, call_id: str) -> dict[str, object]:
    start = len(tail)
    while (at := tail.rfind(wanted, 0, start)) >= 0:
        start, end = tail.rfind(b"\n", 0, at) + 1, tail.find(b"\n", at)
        try:
            record = json_text.loads(
                tail[start : end if end >= 0 else None].decode(errors="replace")
            )
        except ValueError:
            continue
        item = mapping(record, "payload", "item")
        if item.get("type") == "CommandExecution" and item.get("id") == call_id:
            return item
    return {}
