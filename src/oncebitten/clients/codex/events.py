"""Codex's tool calls and hook events. An event's exit code is read from the transcript. Light."""

from __future__ import annotations

from oncebitten.clients.tool_calls import (
    content_text,
    denial,
    event_of,
    first_text,
    mapping,
    patched_paths,
    recent_calls_in,
    record_exit,
    reply,
    resolve_directory,
)
from oncebitten.core import bounded, json_text
from oncebitten.core.regex import regex
from oncebitten.core.step import Event, Step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from oncebitten.core.step import Kind

__all__ = ["denial", "parse", "reply"]
#: The record is nearly always the last, but it holds the whole output and others may follow it.
_TAILS_BYTES = (1 << 16, 1 << 22)

CLIENT = "codex"
_TOOL_KINDS: dict[str, Kind] = {
    "Bash": "shell",  # the name in hook events
    "container.exec": "shell",
    "exec_command": "shell",
    "local_shell": "shell",
    "shell": "shell",
    "shell_command": "shell",
    "apply_patch": "edit",
    "read_file": "read",
    "view_image": "read",
    "grep_files": "search",
    "list_dir": "search",
}
_SHELL = regex(r"(?i)(?:^|[/\\])(?:(?:ba|z|da|k|fi)?sh|pwsh|powershell|cmd)(?:\.exe)?$")
_SCRIPT_FLAGS = ("-lc", "-c", "-command", "/c")
_PLAIN_WORD = regex(r"[\w@%+=:,./-]{1,4096}")
_PATCH_COMMAND = regex(
    r"\s{0,80}(?:cd (?P<directory>[^&;\n]{1,4096}?) {0,8}&& {0,8})?"
    r"apply_?patch\b[^\n]{0,80}?\s{0,8}\*\*\* Begin Patch"
)
_HEADER = regex(
    r"(?:(?:Chunk ID: |Wall time|Original token count: |Total output lines: |Warning: "
    r"|(?:Exit code:|Process exited with code) (?P<exit_code>-?\d{1,10})"
    r"|Process running with session ID (?P<process_id>\d{1,20}))[^\n]{0,200}\n){1,8}"
    r"Output:(?:\n|$)"
    r"(?:Warning: truncated output [^\n]{0,80}\n)?(?:Total output lines: \d{1,12}\n\n)?"
)
_CANCELLED = regex(
    r"(?:Wall time[^\n]{0,40}\n)?aborted(?: by user|$)"
    r"|[^\n]{0,200}?(?:rejected by user|user (?:cancelled|rejected) |Rejected\(\\?\"(?!Failed))"
    r"|approval (?:policy is|required by policy)|[^\n]{0,80}?blocked by \w{1,40} hook"
    r"|(?:patch|exec command) rejected|This action was rejected"
)
_SCRIPTED_TOOL = regex(r"\btools\.(\w{1,100})\(")
_NEVER_RAN = ("exec command rejected", "aborted by user", "Command blocked by PreToolUse hook")
_TOOL_ERROR = regex(r"\w{1,64} failed|failed to |unsupported (?:custom tool )?call|unable to ")


# Codex's hook events. They have no exit code, which is read from the transcript's tail.


def parse(payload: dict[str, object]) -> Event:
    event = event_of(payload, ("PostToolUse",), "UserPromptSubmit", "Stop")
    if agent := first_text(payload, "agent_id"):
        event.session_id, event.parent_id = agent, event.session_id
    if event.kind not in ("before", "tool"):
        return event
    given = mapping(payload, "tool_input")
    step = event.step = start_call(first_text(payload, "tool_name"), given, event.cwd)
    step.call_id = first_text(payload, "tool_use_id")
    if event.kind == "before":
        return event
    step.output = content_text(payload.get("tool_response"))
    if event.transcripts:
        event.recent_calls = recent_calls_in(event.transcripts[0], _calls_in)
    if step.kind == "shell" and step.call_id and event.transcripts:
        item = _execution(event.transcripts[0], step.call_id)
        if not item and step.call_id.startswith("exec-"):
            # The transcript will know a scripted call only by its script, so the two sightings
            # must be matched by their command.
            step.call_id = ""
        # The event has only the last chunk of a command that was polled.
        output = first_text(item, "aggregated_output") or step.output
        finish_process(step, output, item.get("exit_code"))
    return event


def _execution(transcript: str, call_id: str) -> dict[str, object]:
    """The record of the command, or nothing: its status then stays unknown."""
    wanted = json_text.dumps(call_id).encode()
    try:
        with bounded.open_file(transcript) as file:
            size = file.seek(0, 2)
            for tail_bytes in _TAILS_BYTES:
                file.seek(max(size - tail_bytes, 0))
                if item := _find(file.read(tail_bytes), wanted, call_id):
                    return item
    except (OSError, ValueError):
        pass
    return {}


def _find(tail: bytes, wanted: bytes, call_id: str) -> dict[str, object]:
    start = len(tail)
    while (at := tail.rfind(wanted, 0, start)) >= 0:
        start, end = tail.rfind(b"\n", 0, at) + 1, tail.find(b"\n", at)
        try:
            record = json_text.loads(
                tail[start : end if end >= 0 else None].decode(errors="replace")
            )
        except ValueError:
            continue
        event, item = mapping(record, "payload"), mapping(record, "payload", "item")
        if event.get("type") == "exec_command_end" and event.get("call_id") == call_id:
            return event
        if item.get("type") == "CommandExecution" and item.get("id") == call_id:
            return item
    return {}


def _calls_in(record: object) -> Iterator[Step]:
    """A script's commands are known by their items, and its other calls by their names."""
    payload, item = mapping(record, "payload"), mapping(record, "payload", "item")
    kind, name = (
        first_text(item, "type") or first_text(payload, "type"),
        first_text(payload, "name"),
    )
    if kind in ("UserMessage", "user_message"):
        yield Step(tool="prompt", kind="other")
    elif kind == "FileChange":
        yield start_call("apply_patch", {}, "")
    elif kind == "CommandExecution":
        yield Step(call_id=first_text(item, "id"), command=command_line(item.get("command")))
    elif kind == "custom_tool_call" and name == "exec":
        for tool in _SCRIPTED_TOOL.findall(first_text(payload, "input")):
            yield start_call(tool, {}, "")
    elif kind in ("function_call", "custom_tool_call"):
        try:
            arguments = mapping(json_text.loads(first_text(payload, "arguments")))
        except ValueError:
            arguments = {}
        step = start_call(name, arguments, "")
        step.call_id = first_text(payload, "call_id")
        yield step


# Codex's tools, and the wrapping around their results.


def start_call(tool: str, arguments: dict[str, object], cwd: str) -> Step:
    """A call that has no result yet."""
    cwd = resolve_directory(cwd, first_text(arguments, "workdir", "working_directory"))
    step = Step(tool=tool, kind=_TOOL_KINDS.get(tool, "other"), input=arguments, cwd=cwd)
    if step.kind == "shell":
        step.command = command_line(arguments.get("cmd") or arguments.get("command"))
        if "*** Begin Patch" in step.command:
            _note_patch(step)
    elif step.kind == "edit":
        step.paths = patched_paths(first_text(arguments, "input", "patch", "command"))
    elif step.kind == "read" and (path := first_text(arguments, "path", "file_path")):
        step.paths = (path,)
    return step


def command_line(command: object) -> str:
    """A command given as text or as a list of words, without the shell put around it."""
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    words = [word for word in command if isinstance(word, str)]
    if len(words) >= 3 and words[-2].lower() in _SCRIPT_FLAGS and _SHELL.search(words[0]):
        return words[-1]
    return " ".join(word if _PLAIN_WORD.fullmatch(word) else _quoted(word) for word in words)


def finish_call(step: Step, result: str) -> str:
    """Give `step` its result. If the command is still running, return its process id."""
    header = _HEADER.match(result)
    step.output = result[header.end() :] if header else result
    if header and header["exit_code"]:
        finish_process(step, step.output, int(header["exit_code"]))
    elif header and header["process_id"]:
        step.status = "unknown"
        return header["process_id"]
    elif _CANCELLED.match(step.output):
        step.status = "cancelled"
    elif _TOOL_ERROR.match(step.output):
        step.status = "error"
    elif step.kind == "edit":
        step.status = "ok" if step.output.startswith(("Success", "Done!")) else "error"
    else:
        step.status = "unknown" if step.kind == "shell" else "ok"
    return ""


def finish_process(step: Step, output: str, exit_code: object) -> None:
    """Give `step` the output and exit code of its process."""
    step.output = output
    record_exit(step, exit_code)
    # Codex makes up an exit code for a command that it was not allowed to run or to finish.
    if step.status == "error" and output.startswith(_NEVER_RAN):
        step.exit_code, step.status = None, "cancelled"


def _note_patch(step: Step) -> None:
    """Codex applies a patch itself when that is all that the command does."""
    step.paths = patched_paths(step.command)
    if patch := _PATCH_COMMAND.match(step.command):
        step.kind, step.command = "edit", ""
        if directory := patch["directory"]:
            base = resolve_directory(step.cwd or ".", directory.strip("'\""))
            step.paths = tuple(resolve_directory(base, path) for path in step.paths)


def _quoted(word: str) -> str:
    return "'" + word.replace("'", "'\\''") + "'"
