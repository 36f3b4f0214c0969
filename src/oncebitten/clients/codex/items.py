"""Codex's items: its own account of what it ran, whichever way the model asked for it."""

from __future__ import annotations

import re
import shlex
from typing import TYPE_CHECKING
from urllib.parse import unquote

from oncebitten.clients.codex import tools
from oncebitten.clients.codex.records import Item
from oncebitten.clients.fields import content_text, first_text, nested
from oncebitten.model.step import Step

if TYPE_CHECKING:
    from oncebitten.model.step import Status

_STATUSES: dict[str, Status] = {"completed": "ok", "failed": "error", "declined": "cancelled"}
_QUOTED_SCRIPT = re.compile(
    r"(?:[\"'][^\"']{0,260}|\S{0,260})(?:sh|shell|\.exe)[\"']?"
    r"(?: [-/]\w+){0,3} (?:-l?c|-Command|/c) "
)
_BEFORE_DRIVE = re.compile(r"^/(?=[A-Za-z]:)")


def start(item: Item, cwd: str) -> Step | None:
    """The call that `item` stands for; None for a message or the like."""
    match item.type:
        case "CommandExecution" | "command_execution":
            command = tools.command_line(_words(item.command))
            return tools.start("exec_command", {"cmd": command}, _folder(item.cwd) or cwd)
        case "FileChange" | "file_change":
            step = tools.start("apply_patch", {"changes": item.changes}, cwd)
            step.paths = _changed_paths(item.changes)
            return step
        case "McpToolCall" | "mcp_tool_call":
            arguments = item.arguments if isinstance(item.arguments, dict) else {}
            return tools.start(f"mcp__{item.server}__{item.tool}", arguments, cwd)
    return None


def finish(step: Step, item: Item) -> None:
    """Give `step` the outcome that `item` records."""
    if item.command is not None and item.status != "declined":
        # A process that was running and has -1 is one that Codex ended on its way out.
        was_ended = item.exit_code == -1 and item.process_id
        exit_code = None if was_ended else item.exit_code
        tools.finish_process(step, item.aggregated_output or "", exit_code)
        return
    step.status = _STATUSES.get(item.status, "unknown")
    error = content_text(nested(item.error, "message"))
    result = content_text(nested(item.result, "content"))
    step.output = error or result or (item.stdout or "") + (item.stderr or "")


def _words(command: object) -> object:
    """`exec --json` joins the shell, its flag and the script into one quoted line."""
    if isinstance(command, str) and _QUOTED_SCRIPT.match(command):
        try:
            return shlex.split(command)
        except ValueError:
            pass
    return command


def _folder(location: str | None) -> str:
    if location and location.startswith("file://"):
        return _BEFORE_DRIVE.sub("", unquote(location.removeprefix("file://")))
    return location or ""


def _changed_paths(changes: object) -> tuple[str, ...]:
    if isinstance(changes, dict):
        return tuple(changes)
    listed = changes if isinstance(changes, list) else []
    paths = (first_text(change, "path") for change in listed if isinstance(change, dict))
    return tuple(filter(None, paths))
