"""Gemini CLI's tool calls and hook events. An event has no call id. Light."""

from __future__ import annotations

import posix

from oncebitten.clients.gemini_cli import compression
from oncebitten.clients.tool_calls import (
    content_text,
    denial,
    drop_appended,
    event_of,
    first_text,
    mapping,
    mappings,
    nested,
    recent_calls_in,
    record_exit,
    reply,
    resolve_directory,
    unwrap,
)
from oncebitten.core.regex import regex
from oncebitten.core.step import Event, Step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from oncebitten.core.step import Kind

__all__ = ["denial", "parse", "reply"]

CLIENT = "gemini-cli"
#: Holds our other variables, a `NAME=value` on each line: see `variables`.
PASSED = "ONCEBITTEN_PASSED"
_TOOL_KINDS: dict[str, Kind] = {
    "run_shell_command": "shell",
    "edit": "edit",
    "replace": "edit",
    "write_file": "edit",
    "read_file": "read",
    "read_many_files": "read",
    "glob": "search",
    "grep_search": "search",
    "list_directory": "search",
    "search_file_content": "search",
}
_CANCELLED = regex(
    r"\[Operation Cancelled\]|Command was cancelled|Tool execution [^\n]{0,100}?denied by policy"
    r"|(?:Tool|Agent) execution (?:blocked|stopped|denied)|Command rejected because"
    r"|Command(?:\(s\))? [^\n]{0,2000}?(?:blocked by configuration|not in the allowed commands)"
)
_UNFINISHED = regex(
    r"Command (?:was automatically cancelled|moved to background|is running in background)"
    r"[^\n]{0,300}\n{0,2}"
)
# Older versions echo the command and its directory first, and write every field, used or not.
_ECHO = regex(r"(?s)Command: .{0,100000}?\nDirectory: [^\n]{0,4096}\n(?=(?:Output|Stdout): )")
_TRAILER_FIELDS = ("Process Group PGID", "Background PIDs", "Signal", "Exit Code")
_NOTHING = ("(empty)", "(none)")


# Gemini CLI's hook events. They have no call id.


def parse(payload: dict[str, object]) -> Event:
    _take_passed_variables()
    event = event_of(payload, ("AfterTool",), "BeforeAgent", "AfterAgent")
    for transcript in event.transcripts if event.session_id else ():
        event.transcripts += (f"{transcript.rpartition('/')[0]}/{event.session_id}",)
    if event.kind in ("prompt", "tool") and event.transcripts:
        event.look_for_compaction = compression.look
        event.recent_calls = recent_calls_in(event.transcripts[0], _calls_in)
    if event.kind not in ("before", "tool"):
        return event
    given, response = mapping(payload, "tool_input"), mapping(payload, "tool_response")
    step = event.step = start_call(first_text(payload, "tool_name"), given, event.cwd)
    if event.kind == "tool":
        result = content_text(response.get("llmContent") or nested(response, "error", "message"))
        finish_call(step, result, is_error=bool(response.get("error")))
    return event


def _take_passed_variables() -> None:
    """Before anything looks for the store. `os.environ` is a view of `posix.environ`."""
    for line in posix.environ.get(PASSED.encode(), b"").split(b"\n"):
        name, _, value = line.partition(b"=")
        if name.startswith(b"ONCEBITTEN_") and value not in (b"", b"$" + name):
            posix.environ[name] = value
            posix.putenv(name, value)


def _calls_in(record: object) -> Iterator[Step]:
    if nested(record, "type") == "user" and content_text(nested(record, "content")):
        yield Step(tool="prompt", kind="other")
    for call in mappings(record, "toolCalls"):
        step = start_call(first_text(call, "name"), mapping(call, "args"), "")
        step.call_id = first_text(call, "id")
        # A command that ran is a "success" whatever its exit code.
        if call.get("status") in ("error", "cancelled"):
            step.status = "cancelled"
        yield step


# Gemini CLI's tools, and the wrapping around their results.


def start_call(tool: str, arguments: dict[str, object], cwd: str) -> Step:
    """A call that has no result yet."""
    step = Step(tool=tool, kind=_TOOL_KINDS.get(tool, "other"), input=arguments, cwd=cwd)
    if step.kind == "shell":
        step.command = first_text(arguments, "command")
        step.cwd = resolve_directory(cwd, first_text(arguments, "dir_path", "directory"))
    elif step.kind in ("edit", "read"):
        path = first_text(arguments, "file_path", "absolute_path")
        step.paths = (path,) if path else ()
    return step


def finish_call(step: Step, result: str, is_error: bool) -> None:
    """Give `step` the result that the model was sent."""
    step.output = text = unwrap(drop_appended(result, "hook_context"), "untrusted_context")
    if _CANCELLED.match(text):
        step.status = "cancelled"
    elif step.kind != "shell":
        step.status = "error" if is_error else "ok"
    elif notice := _UNFINISHED.match(text):
        step.status, step.output = "unknown", text[notice.end() :]
    else:
        _read_report(step, text)
        if is_error and step.status != "error":
            step.status, step.exit_code = "error", None


def _read_report(step: Step, report: str) -> None:
    echo = _ECHO.match(report)
    text = report[echo.end() :] if echo else report
    trailer = {}
    for name in _TRAILER_FIELDS:
        rest, _, last_line = text.rpartition("\n")
        if last_line.startswith(f"{name}: "):
            text, trailer[name] = rest, last_line[len(name) + 2 :]
    is_whole = text.startswith(("Output: ", "Stdout: "))
    if is_whole:
        text = text[len("Output: ") :]
    if echo:
        text = text.removesuffix("\nError: (none)").removesuffix("\nStderr: (empty)")
        if report.startswith("Stdout: ", echo.end()):
            text = text.replace("\nStderr: ", "\n", 1).removeprefix("(empty)\n")
    step.output = "" if text in _NOTHING else text
    # Today's versions leave out an exit code of 0.
    record_exit(step, trailer.get("Exit Code", 0 if is_whole or trailer else None))
    signal = trailer.get("Signal", "(none)")
    if not step.exit_code and signal not in ("(none)", "0"):
        record_exit(step, 128 + int(signal) if signal.isdecimal() and len(signal) < 3 else None)
        step.status = "error"
