"""Gemini CLI's hook events. They have no call id. Light."""

from __future__ import annotations

from oncebitten.clients.command_hooks import event_of, reply
from oncebitten.clients.fields import content_text, first_text, mapping, nested
from oncebitten.clients.gemini_cli import compression, tools
from oncebitten.model.event import Event

__all__ = ["parse", "reply"]


def parse(payload: dict[str, object]) -> Event:
    event = event_of(payload, ("AfterTool",), "BeforeAgent", "AfterAgent")
    for transcript in event.transcripts if event.session_id else ():
        event.transcripts += (f"{transcript.rpartition('/')[0]}/{event.session_id}",)
    if event.kind in ("prompt", "tool") and event.transcripts:
        event.look_for_compaction = compression.look
    if event.kind == "tool":
        given, response = mapping(payload, "tool_input"), mapping(payload, "tool_response")
        step = event.step = tools.start(first_text(payload, "tool_name"), given, event.cwd)
        result = content_text(response.get("llmContent") or nested(response, "error", "message"))
        tools.finish(step, result, is_error=bool(response.get("error")))
    return event
