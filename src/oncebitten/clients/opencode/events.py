"""What our OpenCode plugin sends: a callback's own arguments, and the directory. Light."""

from __future__ import annotations

from oncebitten.clients.fields import first_text, mapping
from oncebitten.clients.opencode import tools
from oncebitten.model.event import Event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.model.event import EventKind

_KINDS: dict[str, EventKind] = {
    "session.created": "start",
    "session.compacted": "compaction",
    "experimental.chat.system.transform": "request",
    "session.idle": "end",
}


def parse(payload: dict[str, object]) -> Event:
    cwd, call = first_text(payload, "directory"), mapping(payload, "input")
    result = mapping(payload, "output")
    if "output" in result:
        step = tools.start(first_text(call, "tool"), mapping(call, "args"), cwd)
        step.call_id = first_text(call, "callID")
        tools.finish(step, first_text(result, "output"), mapping(result, "metadata"))
        session_id = first_text(call, "sessionID")
        return Event("tool", "tool.execute.after", session_id=session_id, cwd=cwd, step=step)
    if isinstance(parts := result.get("parts"), list):
        typed = (
            first_text(part, "text") for part in map(mapping, parts) if not part.get("synthetic")
        )
        task = "\n".join(filter(None, typed))
        session_id = first_text(call, "sessionID")
        return Event(
            "prompt" if task else "other", "chat.message", session_id=session_id, cwd=cwd, task=task
        )
    notice = mapping(payload, "event") or payload
    name, session_id = (
        first_text(notice, "type"),
        first_text(mapping(notice, "properties"), "sessionID"),
    )
    kind = _KINDS.get(name, "other")
    return Event(kind, name, session_id=session_id, cwd=cwd, is_compacted=kind == "compaction")


def reply(_event: Event, text: str) -> dict[str, object]:
    return {"additionalContext": text}
