"""OpenCode's tool calls, and the events that our plugin sends. Light."""

from __future__ import annotations

from oncebitten.clients.tool_calls import (
    drop_appended,
    first_text,
    mapping,
    mappings,
    patched_paths,
    record_exit,
    resolve_directory,
)
from oncebitten.core.regex import regex
from oncebitten.core.step import Event, Step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.core.step import EventKind, Kind

_KINDS: dict[str, EventKind] = {
    "session.created": "start",
    "session.compacted": "compaction",
    "experimental.chat.system.transform": "request",
    "session.idle": "end",
}

CLIENT = "opencode"
_TOOL_KINDS: dict[str, Kind] = {
    "bash": "shell",
    "shell": "shell",
    "apply_patch": "edit",
    "edit": "edit",
    "multiedit": "edit",
    "patch": "edit",
    "write": "edit",
    "read": "read",
    "glob": "search",
    "grep": "search",
    "list": "search",
}
_CANCELLED = regex(
    r"(?:Error: )?(?:The user (?:rejected permission|has specified a rule|dismissed)"
    r"|Tool execution (?:aborted|was interrupted)|Cancelled$)"
)
#: All that OpenCode's own tools throw. A command that ran returns, whatever its status.
_BAD_INPUT = regex(r"(?i)invalid (?:arg|input|timeout)|\bENOENT\b|no such file|NotFound")
_FILE_ERROR = regex(
    r"(?i:invalid|not ?found|no such|not exist|could not find|must read|modified since|is required"
    r"|multiple matches|identical|out of range|binary file|a directory|failed|exceed)"
    r"|\bE[A-Z]{4,9}:"
)
_REFUSAL = regex(
    r"(?i)[^\n]{0,200}?\b(?:blocked|denied) by (?:\w{1,20} )?(?:hook|plugin|policy|rule)"
)


# What our OpenCode plugin sends: a callback's own arguments, and the directory.


def parse(payload: dict[str, object]) -> Event:
    cwd, call = first_text(payload, "directory"), mapping(payload, "input")
    result = mapping(payload, "output")
    session_id = first_text(call, "sessionID")
    if "output" in result or "args" in result:
        given = mapping(call, "args") or mapping(result, "args")
        step = start_call(first_text(call, "tool"), given, cwd)
        step.call_id = first_text(call, "callID")
        if "output" not in result:
            return Event("before", "tool.execute.before", session_id=session_id, cwd=cwd, step=step)
        finish_call(step, first_text(result, "output"), mapping(result, "metadata"))
        event = Event("tool", "tool.execute.after", session_id=session_id, cwd=cwd, step=step)
        event.recent_calls = lambda: list(map(_named_call, mappings(payload, "recent")))
        return event
    if isinstance(parts := result.get("parts"), list):
        typed = (
            first_text(part, "text") for part in map(mapping, parts) if not part.get("synthetic")
        )
        task = "\n".join(filter(None, typed))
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


def _named_call(call: dict[str, object]) -> Step:
    step = start_call(first_text(call, "tool"), {}, "")
    step.call_id = first_text(call, "callID")
    return step


def reply(_event: Event, text: str) -> dict[str, object]:
    return {"additionalContext": text}


def denial(reason: str) -> dict[str, object]:
    return {"reason": reason}


# OpenCode's tools, and the wrapping around their results.


def start_call(tool: str, arguments: dict[str, object], cwd: str) -> Step:
    """A call that has no result yet."""
    step = Step(tool=tool, kind=_TOOL_KINDS.get(tool, "other"), input=arguments, cwd=cwd)
    if step.kind == "shell":
        step.command = first_text(arguments, "command")
        step.cwd = resolve_directory(cwd, first_text(arguments, "workdir"))
    elif step.kind in ("edit", "read"):
        path = first_text(arguments, "filePath")
        step.paths = (path,) if path else patched_paths(first_text(arguments, "patchText"))
    return step


def finish_call(step: Step, output: str, metadata: dict[str, object]) -> None:
    """Give `step` the result of a tool that returned."""
    if step.kind != "shell":
        # A call to a tool that does not exist is passed to this one, which always returns.
        step.status = "error" if step.tool == "invalid" else "ok"
        step.output = drop_appended(output, "system-reminder")
        return
    text = drop_appended(drop_appended(output, "shell_metadata"), "bash_metadata")
    record_exit(step, metadata.get("exit"))
    if "User aborted the command" in output[len(text) :]:
        step.status = "cancelled"
    # Plugins add their words to the output, but not to this copy, which is cut short if long.
    own = metadata.get("output")
    if isinstance(own, str) and text.startswith(own) and (own or text.startswith("(no output)")):
        text = own
    step.output = "" if text == "(no output)" else text


def fail_call(step: Step, error: str) -> None:
    """Give `step` the error of a tool that threw."""
    step.output = error
    # A plugin denies a call by throwing, and nothing marks its error as a denial.
    if step.kind == "other":
        is_denied = bool(_REFUSAL.match(error))
    else:
        is_denied = not (_BAD_INPUT if step.kind == "shell" else _FILE_ERROR).search(error[:400])
    step.status = "cancelled" if is_denied or _CANCELLED.match(error) else "error"
