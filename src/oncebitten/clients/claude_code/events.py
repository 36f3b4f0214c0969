"""Claude Code's hook events. Light."""

from __future__ import annotations

from oncebitten.clients.claude_code import tools
from oncebitten.clients.command_hooks import event_of, reply
from oncebitten.clients.fields import first_text, mapping
from oncebitten.model.event import Event

__all__ = ["parse", "reply"]


def parse(payload: dict[str, object]) -> Event:
    event = event_of(payload, ("PostToolUse", "PostToolUseFailure"), "UserPromptSubmit", "Stop")
    if event.task.startswith("<task-notification>"):  # a background command has ended
        event.kind = "other"
    for transcript in event.transcripts:
        event.transcripts += (transcript.removesuffix(".jsonl") + "/subagents",)
    if agent := first_text(payload, "agent_id"):
        event.session_id, event.parent_id = f"{event.session_id}/{agent}", event.session_id
    if event.kind != "tool":
        return event
    given, response = mapping(payload, "tool_input"), mapping(payload, "tool_response")
    step = event.step = tools.start(first_text(payload, "tool_name"), given, event.cwd)
    step.call_id = first_text(payload, "tool_use_id")
    if event.name == "PostToolUseFailure":
        tools.finish(step, first_text(payload, "error"), is_error=True)
    else:
        printed = (first_text(response, stream) for stream in ("stdout", "stderr"))
        step.output = "\n".join(filter(None, printed))
        step.status = "unknown" if response.get("backgroundTaskId") else "ok"
    if payload.get("is_interrupt") or response.get("interrupted"):
        step.status = "cancelled"
    return event
