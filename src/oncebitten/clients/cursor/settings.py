"""Our hook in Cursor's hooks.json, and our MCP server in its mcp.json."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

from oncebitten.clients.settings.flat_hook_table import FlatHookTable
from oncebitten.clients.settings.hook_table import Registration
from oncebitten.clients.settings.jsonc import COMMENTS
from oncebitten.clients.settings.mcp_table import ServerTable, program_and_arguments
from oncebitten.clients.settings.protocol import GUARD_TIMEOUT_S, Obstacle, Places

NAME = "cursor"
PROGRAM = "cursor"
TESTED_VERSIONS: tuple[str, ...] = ()
SHARES_PROJECT_FILE = True
SIDE_FILES: tuple[str, ...] = ()
#: A user's own rules are kept in the app.
USER_INSTRUCTIONS: tuple[str, ...] = ()

_OPTIONS = {"timeout": 10}
EDITOR = FlatHookTable(
    (
        Registration("sessionStart", _OPTIONS),
        # The docs don't say which of these two a command that fails is given to.
        Registration("postToolUse", _OPTIONS, "Shell"),
        Registration("postToolUseFailure", _OPTIONS, "Shell"),
        Registration("preCompact", _OPTIONS),
        Registration("stop", _OPTIONS),
        Registration("sessionEnd", _OPTIONS),
    ),
    guard=Registration("preToolUse", {"timeout": GUARD_TIMEOUT_S, "failClosed": False}, "Shell"),
    # After status 0, anything but a verdict may block the call, and "allow" would approve it.
    # Status 1 is the one documented way to have no opinion, and grep gives it for no denial.
    guard_ending=" | grep permission",
    tolerates=(COMMENTS,),
)


def user_folder(home: Path, environ: Mapping[str, str]) -> Path:
    return home / ".cursor"


def history_folders(home: Path, environ: Mapping[str, str]) -> list[Path]:
    return []


def file(places: Places, *, is_local: bool) -> Path:
    return (places.project / ".cursor" if is_local else places.locate(user_folder)) / "hooks.json"


def failure_event(command: str, output: str, cwd: str) -> dict[str, object]:
    return {
        "hook_event_name": "postToolUse",
        "cwd": cwd,
        "tool_name": "Shell",
        "tool_input": {"command": command},
        "tool_output": json.dumps({"exitCode": 1, "stdout": output}),
    }


def before_event(command: str, cwd: str) -> dict[str, object]:
    return {
        "hook_event_name": "preToolUse",
        "conversation_id": "trial",
        "cwd": cwd,
        "tool_name": "Shell",
        "tool_input": {"command": command},
    }


def obstacles(places: Places, hooks_file: Path, _text: str) -> list[Obstacle]:
    if hooks_file == file(places, is_local=False):
        return []
    cause = "Cursor runs a project's hooks only in a workspace that it trusts."
    return [Obstacle(cause, f"Open {places.project}, and trust it if asked.", is_certain=False)]


def server_file(places: Places, *, is_local: bool) -> Path:
    return file(places, is_local=is_local).with_name("mcp.json")


def server_table(places: Places, *, is_local: bool) -> ServerTable:
    return ServerTable(
        ("mcpServers",), lambda command: {"type": "stdio", **program_and_arguments(command)}
    )


def server_obstacles(places: Places, file: Path) -> list[Obstacle]:
    return []
