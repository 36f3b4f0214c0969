"""Copilot CLI's tools, and the wrapping around their results. Light."""

from __future__ import annotations

from oncebitten.clients.tool_calls import first_text, patched_paths, record_exit
from oncebitten.core import json_text
from oncebitten.core.step import Step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.core.step import Kind

#: They give more of the output of a command that runs on, and name only its shell.
POLLS = ("read_bash", "write_bash", "read_powershell", "write_powershell")

_KINDS: dict[str, Kind] = {
    "bash": "shell",
    "powershell": "shell",
    "apply_patch": "edit",
    "create": "edit",
    "edit": "edit",
    "str_replace": "edit",
    "view": "read",
    "glob": "search",
    "grep": "search",
    "rg": "search",
}
#: The error's code, or the result's type, of a call that never ran.
_REFUSALS = ("denied", "rejected", "aborted", "cancelled")
_REFUSAL_STARTS = ("Denied by ", "Permission denied and could not", "The user rejected")
_GUIDANCE = '\n\nTool "{}" succeeded. Additional guidance from '
_EXIT = " with exit code "
_TOO_LARGE = "Output too large to read at once"
#: Of a saved output's end. The client keeps up to 20 KB of any other.
_TAIL_BYTES = 30_000


def start_call(tool: str, given: object, cwd: str) -> Step:
    """A call that has no result yet. Its arguments may be a patch, or JSON in a string."""
    if isinstance(given, str):
        try:
            given = json_text.loads(given)
        except ValueError:
            given = {"patch": given}
    arguments = given if isinstance(given, dict) else {}
    step = Step(tool=tool, kind=_KINDS.get(tool, "other"), input=arguments, cwd=cwd)
    if step.kind == "shell":
        step.command = first_text(arguments, "command")
    elif step.kind in ("edit", "read"):
        path = first_text(arguments, "path")
        step.paths = (path,) if path else patched_paths(first_text(arguments, "patch", "input"))
    return step


def fail_call(step: Step, message: str, code: str) -> None:
    """For a tool that could not do its job. A command that fails is not one of those."""
    is_refused = code in _REFUSALS or message.startswith(_REFUSAL_STARTS)
    step.output, step.status = message, "cancelled" if is_refused else "error"


def finish_call(step: Step, result: str) -> str:
    """Give `step` the result of a tool that returned. If the command runs on, return its shell."""
    text = result.rpartition(_GUIDANCE.format(step.tool))[0] or result
    if step.kind != "shell" and step.tool not in POLLS:
        step.status, step.output = "ok", text
        return ""
    # The last line is the client's: <shellId: 1 completed with exit code 1>, or the like.
    printed, _, last = text.rstrip().rpartition("\n")
    shell = ""
    if last.startswith(("<shellId: ", "<exited ", "<command ")) and last.endswith(">"):
        record_exit(step, last[:-1].rpartition(_EXIT)[2])
        if _EXIT not in last and ("still running" in last or "started in" in last):
            shell = last[:-1].partition("shellId: ")[2].partition(" is still")[0]
        text = printed
    step.output = _saved(text) if text.startswith(_TOO_LARGE) else text
    return shell


def _saved(notice: str) -> str:
    """A long output's start, and its end too while the file that it was saved to is there."""
    path = notice.partition("\n")[0].partition("Saved to: ")[2]
    _, has_preview, preview = notice.partition(" chars):\n")
    # Half a secret no longer matches its pattern, so a line that was cut is left out.
    start = preview.rpartition("\n")[0] if has_preview else ""
    end, is_whole = _end_of(path)
    return end if is_whole else "\n...\n".join(filter(None, (start, end.partition("\n")[2])))


def _end_of(path: str) -> tuple[str, bool]:
    """And whether that is all of it. Any command can print a notice, so the path is in doubt."""
    import posix

    from oncebitten.core import bounded

    if not (path.startswith("/") and "copilot-tool-output-" in path.rpartition("/")[2]):
        return "", False
    try:
        status = posix.lstat(path)
        if status.st_mode & 0o170000 != 0o100000 or status.st_uid != posix.geteuid():
            return "", False
        with bounded.open_file(path) as file:
            skipped = file.seek(max(status.st_size - _TAIL_BYTES, 0))
            return file.read(_TAIL_BYTES).decode(errors="replace"), not skipped
    except (OSError, ValueError):
        return "", False
