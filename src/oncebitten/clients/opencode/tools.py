"""OpenCode's tools, and the wrapping around their results. Light."""

from __future__ import annotations

from oncebitten.clients.fields import first_text, resolve_directory
from oncebitten.clients.markup import drop_appended
from oncebitten.clients.outcome import record_exit
from oncebitten.clients.patch import patched_paths
from oncebitten.model.step import Step
from oncebitten.text.regex import regex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.model.step import Kind

CLIENT = "opencode"

_KINDS: dict[str, Kind] = {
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


def start(tool: str, arguments: dict[str, object], cwd: str) -> Step:
    """A call that has no result yet."""
    step = Step(tool=tool, kind=_KINDS.get(tool, "other"), input=arguments, cwd=cwd)
    if step.kind == "shell":
        step.command = first_text(arguments, "command")
        step.cwd = resolve_directory(cwd, first_text(arguments, "workdir"))
    elif step.kind in ("edit", "read"):
        path = first_text(arguments, "filePath")
        step.paths = (path,) if path else patched_paths(first_text(arguments, "patchText"))
    return step


def finish(step: Step, output: str, metadata: dict[str, object]) -> None:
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


def fail(step: Step, error: str) -> None:
    """Give `step` the error of a tool that threw."""
    step.output = error
    # A plugin denies a call by throwing, and nothing marks its error as a denial.
    if step.kind == "other":
        is_denied = bool(_REFUSAL.match(error))
    else:
        is_denied = not (_BAD_INPUT if step.kind == "shell" else _FILE_ERROR).search(error[:400])
    step.status = "cancelled" if is_denied or _CANCELLED.match(error) else "error"
