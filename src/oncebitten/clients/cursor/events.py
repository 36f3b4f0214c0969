"""Cursor's hook events, which it gives to Claude Code's hooks too. Light.

Each has the user's email address, which is never read. Its transcript has no documented format,
so none is named for the learner.
"""

from __future__ import annotations

from oncebitten.clients.tool_calls import first_text, mapping, record_exit, resolve_directory
from oncebitten.core import json_text
from oncebitten.core.step import Event, Step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.core.step import EventKind

CLIENT = "cursor"
#: By name in lower case, which covers Claude Code's spelling.
_KINDS: dict[str, EventKind] = {
    # The reply to a prompt can't reach the model, so a session is briefed at its start.
    "sessionstart": "prompt",
    "pretooluse": "before",
    "posttooluse": "tool",
    "posttoolusefailure": "tool",
    "precompact": "compaction",
    "stop": "end",
    "sessionend": "end",
}
_SHELLS = ("Shell", "Bash")


def parse_borrowed(payload: dict[str, object]) -> Event | None:
    if "cursor_version" not in payload and "conversation_id" not in payload:
        return None
    event = parse(payload)
    # Claude Code's command always exits with 0, and then Cursor wants JSON before it goes on.
    event.empty_reply = "{}"
    return event


def parse(payload: dict[str, object]) -> Event:
    name, roots = first_text(payload, "hook_event_name"), payload.get("workspace_roots")
    folders = [one for one in roots if isinstance(one, str)] if isinstance(roots, list) else []
    # A user-wide hook is started in ~/.cursor, which says nothing of the project.
    cwd = resolve_directory(next(filter(None, folders), ""), first_text(payload, "cwd"))
    session_id = first_text(payload, "conversation_id", "session_id")
    event = Event(_KINDS.get(name.lower(), "other"), name, session_id=session_id, cwd=cwd)
    event.is_compacted = event.kind == "compaction"
    if event.kind not in ("before", "tool"):
        return event
    if first_text(payload, "tool_name") not in _SHELLS:  # only its input is documented
        event.kind = "other"
        return event
    given = mapping(payload, "tool_input")
    step = event.step = Step(
        call_id=first_text(payload, "tool_use_id"),
        tool=_SHELLS[0],
        command=first_text(given, "command"),
        input=given,
        cwd=resolve_directory(cwd, first_text(given, "working_directory", "cwd")),
    )
    event.cwd, event.stands_for_prompt = step.cwd, event.kind == "tool"
    if name.lower() == "posttooluse":
        _read_result(step, payload.get("tool_output"))
    elif event.kind == "tool":
        step.output, cause = first_text(payload, "error_message"), payload.get("failure_type")
        is_cancelled = payload.get("is_interrupt") or cause == "permission_denied"
        step.status = "cancelled" if is_cancelled else "unknown" if cause == "timeout" else "error"
    return event


def reply(_event: Event, text: str) -> dict[str, object]:
    return {"additional_context": text}


def denial(reason: str) -> dict[str, object]:
    return {"permission": "deny", "agent_message": reason, "user_message": reason}


def _read_result(step: Step, given: object) -> None:
    """It is JSON in a string. Any other text is taken for the output, with no exit code."""
    try:
        result = json_text.loads(given) if isinstance(given, str) else given
    except ValueError:
        result = None
    if isinstance(result, dict):
        printed = (first_text(result, "stdout", "output"), first_text(result, "stderr"))
        step.output = "\n".join(filter(None, printed))
        record_exit(step, result.get("exitCode"))
    elif isinstance(given, str):
        step.output = given
