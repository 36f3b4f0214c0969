"""Our hook in Claude Code's settings."""

from __future__ import annotations

from pathlib import Path

from oncebitten.clients.wiring.hook_table import HookTable, Registration
from oncebitten.clients.wiring.jsonc import BYTE_ORDER_MARK
from oncebitten.clients.wiring.protocol import Obstacle, Places, deciding

NAME = "claude-code"
PROGRAM = "claude"
SHARES_PROJECT_FILE = False

_TIMEOUT_S = 10
_OPTIONS = {"timeout": _TIMEOUT_S}
# An old Claude Code runs no hook at all if the file names an event that it doesn't know.
EDITOR = HookTable(
    (
        Registration("PostToolUse", _OPTIONS, "Bash"),
        Registration("PostToolUseFailure", _OPTIONS),
        Registration("Stop", _OPTIONS),
        Registration("SessionEnd", _OPTIONS),
    ),
    tolerates=(BYTE_ORDER_MARK,),
)


def file(places: Places, *, is_local: bool) -> Path:
    if is_local:
        return places.project / ".claude" / "settings.local.json"
    return places.folder_of(NAME) / "settings.json"


def failure_event(command: str, output: str, cwd: str) -> dict[str, object]:
    return {
        "hook_event_name": "PostToolUseFailure",
        "cwd": cwd,
        "tool_name": "Bash",
        "tool_input": {"command": command},
        "error": f"Exit code 1\n{output}",
    }


def obstacles(places: Places, _file: Path, _text: str) -> list[Obstacle]:
    local = file(places, is_local=True)
    layers = [local, local.with_name("settings.json"), file(places, is_local=False)]
    source, is_off = deciding(layers, "disableAllHooks")
    if is_off is True:
        return [Obstacle(f"{source} turns all hooks off.", "Remove `disableAllHooks` from it.")]
    return []
