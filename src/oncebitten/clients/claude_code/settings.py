"""Our hook and our MCP server in Claude Code's settings."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from oncebitten.clients.settings.hook_table import HookTable, Registration
from oncebitten.clients.settings.jsonc import BYTE_ORDER_MARK
from oncebitten.clients.settings.mcp_table import SERVER_NAME, ServerTable, program_and_arguments
from oncebitten.clients.settings.protocol import (
    GUARD_TIMEOUT_S,
    Obstacle,
    Places,
    deciding,
    settings_text,
)
from oncebitten.clients.tool_calls import nested

NAME = "claude-code"
PROGRAM = "claude"
TESTED_VERSIONS = ("2.1.358",)
SHARES_PROJECT_FILE = False
SIDE_FILES: tuple[str, ...] = ("tool-results", "sessions-index.json")

_TIMEOUT_S = 10
_OPTIONS = {"timeout": _TIMEOUT_S}
# An old Claude Code runs no hook at all if the file names an event that it doesn't know.
EDITOR = HookTable(
    (
        Registration("PostToolUse", _OPTIONS, "Bash"),
        Registration("PostToolUseFailure", _OPTIONS),
        Registration("Stop", _OPTIONS),
        Registration("SessionEnd", _OPTIONS),
        Registration("UserPromptSubmit", _OPTIONS),
        Registration("SessionStart", _OPTIONS, "compact"),
    ),
    guard=Registration("PreToolUse", {"timeout": GUARD_TIMEOUT_S}, "Bash"),
    tolerates=(BYTE_ORDER_MARK,),
)


def user_folder(home: Path, environ: Mapping[str, str]) -> Path:
    return Path(environ.get("CLAUDE_CONFIG_DIR") or home / ".claude")


def history_folders(home: Path, environ: Mapping[str, str]) -> list[Path]:
    return [user_folder(home, environ) / "projects"]


def file(places: Places, *, is_local: bool) -> Path:
    if is_local:
        return places.project / ".claude" / "settings.local.json"
    return places.locate(user_folder) / "settings.json"


def failure_event(command: str, output: str, cwd: str) -> dict[str, object]:
    return {
        "hook_event_name": "PostToolUseFailure",
        "cwd": cwd,
        "tool_name": "Bash",
        "tool_input": {"command": command},
        "error": f"Exit code 1\n{output}",
    }


def before_event(command: str, cwd: str) -> dict[str, object]:
    return {
        "hook_event_name": "PreToolUse",
        "session_id": "trial",
        "cwd": cwd,
        "tool_name": "Bash",
        "tool_input": {"command": command},
    }


def layers(places: Places) -> list[Path]:
    """Its settings files. Of two that set a value, the earlier decides."""
    local = file(places, is_local=True)
    return [local, local.with_name("settings.json"), file(places, is_local=False)]


def obstacles(places: Places, _file: Path, _text: str) -> list[Obstacle]:
    source, is_off = deciding(layers(places), "disableAllHooks")
    if is_off is True:
        return [Obstacle(f"{source} turns all hooks off.", "Remove `disableAllHooks` from it.")]
    return []


def server_file(places: Places, *, is_local: bool) -> Path:
    """A project's own servers are in it too, under the project's path."""
    is_moved = places.environ.get("CLAUDE_CONFIG_DIR")
    return (places.locate(user_folder) if is_moved else places.user_home) / ".claude.json"


def server_table(places: Places, *, is_local: bool) -> ServerTable:
    route = (*_project_route(places), "mcpServers") if is_local else ("mcpServers",)
    return ServerTable(route, lambda command: {"type": "stdio", **program_and_arguments(command)})


def server_obstacles(places: Places, file: Path) -> list[Obstacle]:
    with suppress(OSError, ValueError, RecursionError):
        off = nested(json.loads(settings_text(file)), *_project_route(places), "disabledMcpServers")
        if isinstance(off, list) and SERVER_NAME in off:
            cause = "The MCP server is turned off in this project."
            return [Obstacle(cause, "In Claude Code, type `/mcp` and turn it on.")]
    return []


def _project_route(places: Places) -> tuple[str, ...]:
    return "projects", str(places.main_checkout)
