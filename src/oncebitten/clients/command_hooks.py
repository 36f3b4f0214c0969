"""The event and the reply that Claude Code, Codex and Gemini CLI have in common. Light."""

from __future__ import annotations

from oncebitten.clients.fields import first_text
from oncebitten.model.event import Event


def event_of(
    payload: dict[str, object], tool_events: tuple[str, ...], prompt: str, end: str
) -> Event:
    """All but the step. `prompt` and `end` are the client's names for a turn's two ends."""
    name, transcript = (
        first_text(payload, "hook_event_name"),
        first_text(payload, "transcript_path"),
    )
    event = Event(
        "tool" if name in tool_events else "end" if name in (end, "SessionEnd") else "other",
        name,
        session_id=first_text(payload, "session_id"),
        cwd=first_text(payload, "cwd"),
        transcripts=(transcript,) if transcript else (),
    )
    if name == prompt:
        event.kind, event.task = "prompt", first_text(payload, "prompt")
    elif name == "SessionStart":
        event.is_compacted = payload.get("source") == "compact"
        event.kind = "request" if event.is_compacted else "start"
    return event


def reply(event: Event, text: str) -> dict[str, object]:
    """Nothing may stand beside these keys: Codex drops a reply with any other."""
    return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": text}}
