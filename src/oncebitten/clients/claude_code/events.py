"""Claude Code's tool calls and hook events. Light.

The client passes no sub-agent's prompt to the hook, so a sub-agent gets hints and no briefing.
"""

from __future__ import annotations

from oncebitten.clients.tool_calls import (
    drop_appended,
    event_of,
    first_text,
    mapping,
    mappings,
    nested,
    recent_calls_in,
    record_exit,
    reply,
    unwrap,
)
from oncebitten.core.regex import regex
from oncebitten.core.step import Event, Step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from oncebitten.core.step import Kind

__all__ = ["denial", "parse", "reply"]

CLIENT = "claude-code"
_TOOL_KINDS: dict[str, Kind] = {
    "Bash": "shell",
    "PowerShell": "shell",
    "Edit": "edit",
    "MultiEdit": "edit",
    "NotebookEdit": "edit",
    "Write": "edit",
    "Read": "read",
    "NotebookRead": "read",
    "Glob": "search",
    "Grep": "search",
    "LS": "search",
}
_EXIT_CODE = regex(r"(?:Error: )?Exit code (-?\d{1,10})(?:\n|$)")
_CANCELLED = regex(
    r"The user doesn't want to "
    r"|\[Request interrupted by user"
    r"|\[?Tool (?:use|call|execution) (?:was )?(?:rejected|interrupted|cancelled)"
    r"|Interrupted by user"
    r"|Sibling tool call errored"
    r"|Cancelled: parallel tool call"
    r"|Permission (?:to use|for this) (?s:.{1,20000}?) (?:has been|was) (?:auto-)?denied"
    r"|Claude requested permissions? to "
    r"|This (?:Bash )?command (?:requires approval|contains multiple operations)"
    r"|(?:PreToolUse|PermissionRequest)(?::\S{1,200})? (?:hook |\[)"
    r"|Hook (?:PreToolUse|PermissionRequest)\S{0,200} (?:denied|blocked)"
    r"|(?:\S{1,200} operation blocked|Blocked|Permission denied|Execution stopped)"
    r" by [^\n]{0,40}hook"
    r"|File is in a directory that is denied by your permission settings"
)
_BACKGROUND = regex(
    r"(?m)^Command (?:running in|was manually backgrounded|[^\n]{0,200}? moved to the)"
    r"[^\n]{0,40}? \(?ID: ([\w-]{1,64})"
)
_PREVIEW = regex(r"Output too large [^\n]{0,4200}\n\nPreview [^\n]{0,40}\n")
_MAX_NOTICE_CHARS = 1500
_CANNOT_START = regex(
    r"\bE(?:NOENT|ACCES|NOSPC|PERM|2BIG|[MN]FILE|NOMEM|AGAIN|ROFS|BADF|IO|NOTDIR)\b"
    r"|no longer exists|does not exist|No suitable shell"
)
_OLD = ("0.", "1.", "2.0.")
_CWD_RESET = "Shell cwd was reset to "
#: Fields of the events that other clients give to Claude Code's hooks.
_NEVER_SENT = frozenset(("timestamp", "tool_result", "conversation_id"))
_NO_OUTPUT = ("(Bash completed with no output)", "(No content)")


# Claude Code's hook events.


def parse(payload: dict[str, object]) -> Event:
    event = event_of(payload, ("PostToolUse", "PostToolUseFailure"), "UserPromptSubmit", "Stop")
    event.is_foreign = not _NEVER_SENT.isdisjoint(payload)
    if event.task.startswith("<task-notification>"):  # a background command has ended
        event.kind = "other"
    for transcript in event.transcripts:
        event.transcripts += (transcript.removesuffix(".jsonl") + "/subagents",)
    if agent := first_text(payload, "agent_id"):
        event.session_id, event.parent_id = f"{event.session_id}/{agent}", event.session_id
    if event.kind not in ("before", "tool"):
        return event
    given, response = mapping(payload, "tool_input"), mapping(payload, "tool_response")
    step = event.step = start_call(first_text(payload, "tool_name"), given, event.cwd)
    step.call_id = first_text(payload, "tool_use_id")
    if event.kind == "before":
        return event
    if event.transcripts:
        own = f"{event.transcripts[1]}/agent-{agent}.jsonl" if agent else event.transcripts[0]
        event.recent_calls = recent_calls_in(own, _calls_in)
    if event.name == "PostToolUseFailure":
        finish_call(step, first_text(payload, "error"), is_error=True)
    else:
        printed = (first_text(response, stream) for stream in ("stdout", "stderr"))
        step.output = "\n".join(filter(None, printed))
        if saved := response.get("persistedOutputPath"):
            from oncebitten.clients.claude_code.saved_output import with_its_end

            step.output = with_its_end(step.output, saved, first_text(payload, "transcript_path"))
        step.status = "unknown" if response.get("backgroundTaskId") else "ok"
    if payload.get("is_interrupt") or response.get("interrupted"):
        step.status = "cancelled"
    return event


def _calls_in(record: object) -> Iterator[Step]:
    blocks = mappings(record, "message", "content")
    is_result = any(block.get("type") == "tool_result" for block in blocks)
    if nested(record, "type") == "user" and not (is_result or nested(record, "isMeta")):
        yield Step(tool="prompt", kind="other")
    for block in blocks:
        if block.get("type") == "tool_use":
            step = start_call(first_text(block, "name"), mapping(block, "input"), "")
            step.call_id = first_text(block, "id")
            yield step


def denial(reason: str) -> dict[str, object]:
    """Other clients that run Claude Code's hooks heed only this form."""
    verdict = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **verdict}}


# Claude Code's tools, and the wrapping around their results.


def start_call(tool: str, arguments: dict[str, object], cwd: str) -> Step:
    """A call that has no result yet."""
    kind = _TOOL_KINDS.get(tool, "other")
    path = first_text(arguments, "file_path", "notebook_path") if kind in ("edit", "read") else ""
    return Step(
        tool=tool,
        kind=kind,
        command=first_text(arguments, "command") if kind == "shell" else "",
        input=arguments,
        paths=(path,) if path else (),
        cwd=cwd,
    )


def finish_call(step: Step, result: str, is_error: bool) -> str:
    """Give `step` its result. If the command runs on in the background, return its task's id."""
    text = unwrap(drop_appended(result, "system-reminder"), "tool_use_error")
    task_id = ""
    if is_error:
        if exited := _EXIT_CODE.match(text):
            record_exit(step, int(exited[1]))
            text = text[exited.end() :]
        step.status = "cancelled" if _CANCELLED.match(text) else "error"
        if not exited and text.startswith("Command timed out after "):
            step.status = "unknown"
    elif step.kind != "shell":
        step.status = "ok"
    elif moved := _BACKGROUND.search(text, max(len(text) - _MAX_NOTICE_CHARS, 0)):
        step.status, task_id, text = "unknown", moved[1], text[: moved.start()]
    else:
        # The exit code is not recorded, and is 1 for a search with no match.
        step.status = "ok"
    step.output = _printed(text) if step.kind == "shell" else text
    return task_id


def never_ran(step: Step, result: str, version: str) -> bool:
    """Whether a command's error is a hook's bare reason, which has no mark of its own.

    Since 2.1, a command that ran has its exit code, and the client's own complaints have a tag.
    """
    is_bare = step.status == "error" and step.exit_code is None and "<tool_use_error>" not in result
    is_recent = bool(version) and not version.startswith(_OLD)
    return step.kind == "shell" and is_bare and is_recent and not _CANNOT_START.search(result[:400])


def _printed(text: str) -> str:
    if text in _NO_OUTPUT:
        return ""
    if text.startswith("<persisted-output>"):
        text = unwrap(text, "persisted-output")
        if header := _PREVIEW.match(text):
            text = text[header.end() :].removesuffix("\n...")
    last_line = text.rfind("\n") + 1
    return text[:last_line].rstrip("\n") if text.startswith(_CWD_RESET, last_line) else text
