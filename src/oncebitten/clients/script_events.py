"""The events and replies of `settings/script_head.js`, in whichever client it runs. Light."""

from __future__ import annotations

from oncebitten.clients.tool_calls import content_text, first_text, mappings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from oncebitten.core.step import Event, EventKind, Step

    StartCall = Callable[[str, dict[str, object], str], Step]


def note_sign(event: Event, signs: dict[str, EventKind]) -> None:
    """Give its kind to an event that has nothing but its name."""
    event.kind = signs.get(event.name, "other")
    event.is_compacted = event.kind == "compaction"


def recent_calls(payload: dict[str, object], start_call: StartCall) -> list[Step]:
    """The script sends only each call's tool and id."""
    steps = []
    for call in mappings(payload, "recent"):
        steps.append(start_call(first_text(call, "tool"), {}, ""))
        steps[-1].call_id = first_text(call, "callID")
    return steps


def own_text(content: object) -> str:
    """What the tool itself gave. Scripts, ours among them, add blocks after its first."""
    return content_text(content[:1] if isinstance(content, list) else content)


def reply(_event: Event, text: str) -> dict[str, object]:
    return {"additionalContext": text}


def denial(reason: str) -> dict[str, object]:
    return {"reason": reason}
