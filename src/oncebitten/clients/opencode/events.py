"""OpenCode's tool calls, and the events that our plugin sends. Light."""

from __future__ import annotations

from oncebitten.clients import script_events
from oncebitten.clients.tool_calls import (
    drop_appended,
    first_text,
    mapping,
    mappings,
    nested,
    patched_paths,
    record_exit,
    resolve_directory,
)
from oncebitten.core.regex import regex
from oncebitten.core.step import Event, Step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.core.step import EventKind, Kind

_SIGNS: dict[str, EventKind] = {
    "session.created": "start",
    "session.compacted": "compaction",
    "experimental.chat.system.transform": "request",
    "session.idle": "end",
    "session.execution.succeeded": "end",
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
    r"(?:Error: )?(?:The user (?:rejected permission|has specified a rule|dismissed|declined)"
    r"|Tool execution (?:aborted|(?:was )?interrupted)|Cancelled$"
    r"|Permission denied: [\w.-]{1,200}$)"
)
#: All that OpenCode's own tools throw. A command that ran returns, whatever its status.
_BAD_INPUT = regex(
    r"(?i)invalid (?:arg|input|timeout)|\bENOENT\b|no such file|NotFound|^Working directory"
)
_FILE_ERROR = regex(
    r"(?i:invalid|not ?found|no such|not exist|could not find|must read|modified since|is required"
    r"|multiple matches|identical|out of range|binary file|a directory|failed|exceed)"
    r"|\bE[A-Z]{4,9}:"
)
_REFUSAL = regex(
    r"(?i)[^\n]{0,200}?\b(?:blocked|denied) by (?:\w{1,20} )?(?:hook|plugin|policy|rule)"
)


# What our OpenCode plugin sends: a callback's own arguments, the session and the directory.

reply, denial = script_events.reply, script_events.denial


def parse(payload: dict[str, object]) -> Event:
    call, result = mapping(payload, "input"), mapping(payload, "output")
    notice = mapping(payload, "event") or payload
    # Earlier plugins name the session only where OpenCode 1 does.
    holders = (payload, call, mapping(notice, "properties"), mapping(notice, "data"))
    session_id = next(filter(None, (first_text(one, "sessionID") for one in holders)), "")
    name, cwd = first_text(notice, "type"), first_text(payload, "directory")
    event = Event("other", name, session_id=session_id, cwd=cwd)
    if tool := first_text(payload, "tool"):
        event.kind, event.name = "before", "execute.before"
        step = event.step = start_call(tool, call, cwd)
        step.call_id = first_text(payload, "id")
        if "status" in payload:
            event.kind, event.name = "tool", "execute.after"
            text = script_events.own_text(nested(payload, "result", "content"))
            if "result" in payload:
                finish_call(step, text, mapping(payload, "result", "metadata"))
            else:
                fail_call(step, first_text(mapping(payload, "error"), "message"))
    elif "output" in result or "args" in result:
        event.kind, event.name = "before", "tool.execute.before"
        given = mapping(call, "args") or mapping(result, "args")
        step = event.step = start_call(first_text(call, "tool"), given, cwd)
        step.call_id = first_text(call, "callID")
        if "output" in result:
            event.kind, event.name = "tool", "tool.execute.after"
            finish_call(step, first_text(result, "output"), mapping(result, "metadata"))
    elif parts := mappings(result, "parts") or [*filter(None, [mapping(payload, "prompt")])]:
        typed = (first_text(part, "text") for part in parts if not part.get("synthetic"))
        event.name, event.task = "prompt", "\n".join(filter(None, typed))
        event.kind = "prompt" if event.task else "other"
    else:
        script_events.note_sign(event, _SIGNS)
    if event.kind == "tool":
        event.recent_calls = lambda: script_events.recent_calls(payload, start_call)
    return event


# OpenCode's tools, and the wrapping around their results.


def start_call(tool: str, arguments: dict[str, object], cwd: str) -> Step:
    """A call that has no result yet."""
    step = Step(tool=tool, kind=_TOOL_KINDS.get(tool, "other"), input=arguments, cwd=cwd)
    if step.kind == "shell":
        step.command = first_text(arguments, "command")
        step.cwd = resolve_directory(cwd, first_text(arguments, "workdir"))
    elif step.kind in ("edit", "read"):
        path = first_text(arguments, "filePath", "path")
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
    output, _, note = text.rpartition("\n[showing lines ")
    text = output if metadata.get("truncated") and note.endswith("]") else text
    step.output = "" if text == "(no output)" else text


def finish_background_call(step: Step, notice: str, metadata: dict[str, object]) -> None:
    """OpenCode 2 tells of its end in a message, which wraps the command and its output."""
    text = notice.partition(f'command="{step.command}">\n')[2].removesuffix("\n</shell>")
    finish_call(step, text.removesuffix(f"\n\nExited with code {metadata.get('exit')}"), metadata)
    if metadata.get("state") == "cancelled":
        step.status, step.exit_code = "cancelled", None


def fail_call(step: Step, error: str) -> None:
    """Give `step` the error of a tool that threw."""
    step.output = error
    # A plugin denies a call by throwing, and nothing marks its error as a denial.
    if step.kind == "other":
        is_denied = bool(_REFUSAL.match(error))
    else:
        is_denied = not (_BAD_INPUT if step.kind == "shell" else _FILE_ERROR).search(error[:400])
    step.status = "cancelled" if is_denied or _CANCELLED.match(error) else "error"
