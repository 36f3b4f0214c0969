"""pi's tool calls, and the events that our extension sends. Light."""

from __future__ import annotations

from oncebitten.clients import script_events
from oncebitten.clients.tool_calls import first_text, mapping, mappings, record_exit
from oncebitten.core.regex import regex
from oncebitten.core.step import Event, Step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.core.step import EventKind, Kind

CLIENT = "pi"
_SIGNS: dict[str, EventKind] = {
    "session_compact": "compaction",
    "context": "request",
    "agent_settled": "end",
    "session_shutdown": "end",
}
_TOOL_KINDS: dict[str, Kind] = {
    "bash": "shell",
    "powershell": "shell",
    "edit": "edit",
    "write": "edit",
    "read": "read",
    "find": "search",
    "grep": "search",
    "ls": "search",
}
_EXITED = "Command exited with code "
_ABORTED = ("Command aborted", "Operation aborted")
_UNFINISHED = ("Command timed out after ", "Command terminated without ")
#: What pi says of a call that it could not make, and how its own file tools fail.
_OWN_ERROR = regex(
    r"Validation failed for tool |Tool \S{1,200} not found|Invalid timeout|Working directory does"
    r"|Could not (?:find|edit) |Found \d|No changes made|Offset \d|(?:File|Path) not found"
    r"|Not a directory|E[A-Z]{4,9}: "
)
#: Anything shorter may have been counted up from zero, in each session or in each reply.
_RANDOM_ID_CHARS = 24

reply, denial = script_events.reply, script_events.denial


def parse(payload: dict[str, object]) -> Event:
    """`event` is a handler's first argument, and `ctx` what it takes from the second."""
    given, context = mapping(payload, "event"), mapping(payload, "ctx")
    transcript = first_text(context, "sessionFile")
    event = Event(
        "other",
        first_text(given, "type"),
        session_id=first_text(context, "sessionId"),
        cwd=first_text(context, "cwd"),
        transcripts=(transcript,) if transcript else (),
    )
    if event.name in ("tool_call", "tool_result"):
        step = start_call(first_text(given, "toolName"), mapping(given, "input"), event.cwd)
        step.call_id = unique_id(first_text(given, "toolCallId"), context.get("repliedAt"))
        event.kind, event.step = "before", step
        if event.name == "tool_result":
            text = script_events.own_text(given.get("content"))
            finish_call(step, text, is_error=given.get("isError") is True, has_run=True)
            event.kind = "tool"
            event.recent_calls = lambda: _recent_calls(payload)
    elif event.name == "before_agent_start":
        event.task = first_text(given, "prompt")
        event.kind = "prompt" if event.task else "other"
    else:
        script_events.note_sign(event, _SIGNS)
    return event


def _recent_calls(payload: dict[str, object]) -> list[Step]:
    steps = script_events.recent_calls(payload, start_call)
    for step, call in zip(steps, mappings(payload, "recent"), strict=True):
        step.call_id = unique_id(step.call_id, call.get("repliedAt"))
    return steps


def unique_id(call_id: str, replied_at: object) -> str:
    """An id that names the call in a fork too, which keeps the time of each reply."""
    if not call_id or len(call_id) >= _RANDOM_ID_CHARS or not isinstance(replied_at, (int, float)):
        return call_id
    return f"{call_id}@reply-{replied_at:.0f}"


def start_call(tool: str, arguments: dict[str, object], cwd: str) -> Step:
    """A call that has no result yet."""
    step = Step(tool=tool, kind=_TOOL_KINDS.get(tool, "other"), input=arguments, cwd=cwd)
    if step.kind == "shell":
        step.command = first_text(arguments, "command")
    elif step.kind in ("edit", "read") and (path := first_text(arguments, "path", "file_path")):
        step.paths = (path,)
    return step


def finish_call(step: Step, text: str, *, is_error: bool, has_run: bool) -> None:
    """Without `has_run`, only pi's own words tell an error from an extension's denial."""
    step.output, step.status = text, "error" if is_error else "ok"
    output, _, ending = text.rpartition("\n\n")
    if not is_error:
        step.exit_code = 0 if step.kind == "shell" else None
    elif ending in _ABORTED:
        step.status = "cancelled"
    elif step.kind == "shell" and ending.startswith(_EXITED):
        record_exit(step, ending.removeprefix(_EXITED).strip())
        step.output = output
    elif not (has_run or ending.startswith(_UNFINISHED) or _OWN_ERROR.match(text)):
        step.status = "cancelled"
    if step.kind == "shell":
        output, _, note = step.output.rpartition("\n\n[Showing l")
        if output and note.endswith("]") and "\n" not in note:
            step.output = output
        step.output = "" if step.output == "(no output)" else step.output
