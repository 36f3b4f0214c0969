"""Our hook and our MCP server in Gemini CLI's settings."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from oncebitten.clients.gemini_cli import variables
from oncebitten.clients.settings.hook_table import Registration
from oncebitten.clients.settings.jsonc import COMMENTS
from oncebitten.clients.settings.mcp_table import SERVER_NAME, ServerTable
from oncebitten.clients.settings.protocol import GUARD_TIMEOUT_S, Obstacle, Places, deciding, peek

NAME = "gemini-cli"
PROGRAM = "gemini"
TESTED_VERSIONS = ("0.72.0",)
SHARES_PROJECT_FILE = True
SIDE_FILES: tuple[str, ...] = (".project_root", "logs.json")

_HOOK_NAME = "oncebitten"
_TIMEOUT_MS = 10_000
_OPTIONS = {"name": _HOOK_NAME, "timeout": _TIMEOUT_MS}
EDITOR = variables.HooksWithVariables(
    (
        Registration("AfterTool", _OPTIONS, "run_shell_command"),
        Registration("AfterAgent", _OPTIONS),
        Registration("SessionEnd", _OPTIONS),
        Registration("BeforeAgent", _OPTIONS),
    ),
    guard=Registration(
        "BeforeTool", _OPTIONS | {"timeout": 1000 * GUARD_TIMEOUT_S}, "run_shell_command"
    ),
    tolerates=(COMMENTS,),
)


def user_folder(home: Path, environ: Mapping[str, str]) -> Path:
    return Path(environ.get("GEMINI_CLI_HOME") or home) / ".gemini"


def history_folders(home: Path, environ: Mapping[str, str]) -> list[Path]:
    return [user_folder(home, environ) / "tmp"]


def file(places: Places, *, is_local: bool) -> Path:
    """Gemini CLI reads a project's file only in the folder where it starts."""
    return (places.here / ".gemini" if is_local else places.locate(user_folder)) / "settings.json"


def failure_event(command: str, output: str, cwd: str) -> dict[str, object]:
    return {
        "hook_event_name": "AfterTool",
        "cwd": cwd,
        "tool_name": "run_shell_command",
        "tool_input": {"command": command},
        "tool_response": {"llmContent": f"Output: {output}\nExit Code: 1"},
    }


def before_event(command: str, cwd: str) -> dict[str, object]:
    return {
        "hook_event_name": "BeforeTool",
        "session_id": "trial",
        "cwd": cwd,
        "tool_name": "run_shell_command",
        "tool_input": {"command": command},
    }


def obstacles(places: Places, hooks_file: Path, text: str) -> list[Obstacle]:
    layers, found = _layers(places), []
    source, is_on = deciding(layers, "hooksConfig", "enabled")
    if is_on is False:
        found.append(Obstacle(f"{source} turns all hooks off.", "Remove `hooksConfig.enabled`."))
    for layer in layers:
        disabled = peek(layer, "hooksConfig", "disabled")
        if isinstance(disabled, list) and _HOOK_NAME in disabled:
            advice = f"In Gemini CLI, type `/hooks enable {_HOOK_NAME}`."
            found.append(Obstacle(f"{layer} turns our hook off.", advice))
    if not _is_trusted(places):
        cause = "Gemini CLI runs hooks only in a folder that it trusts."
        advice = "Start it in your project, and trust the folder if asked."
        found.append(Obstacle(cause, advice, is_certain=False))
    return [*found, *variables.obstacles(layers, hooks_file, text, places.environ)]


server_file = file


def server_table(places: Places, *, is_local: bool) -> ServerTable:
    return ServerTable(("mcpServers",))


def server_obstacles(places: Places, _file: Path) -> list[Obstacle]:
    found = []
    for layer in _layers(places):
        excluded, allowed = (peek(layer, "mcp", key) for key in ("excluded", "allowed"))
        cause = f"{layer} shuts our MCP server out."
        if isinstance(excluded, list) and SERVER_NAME in excluded:
            found.append(Obstacle(cause, f"Remove `{SERVER_NAME}` from `mcp.excluded`."))
        elif isinstance(allowed, list) and allowed and SERVER_NAME not in allowed:
            found.append(Obstacle(cause, f"Add `{SERVER_NAME}` to `mcp.allowed`."))
    return found


def _layers(places: Places) -> list[Path]:
    return list(dict.fromkeys(file(places, is_local=is_local) for is_local in (True, False)))


def _is_trusted(places: Places) -> bool:
    settings = file(places, is_local=False)
    if peek(settings, "security", "folderTrust", "enabled") is False:
        return True
    rules = peek(settings.with_name("trustedFolders.json"))
    for folder, level in rules.items() if isinstance(rules, dict) else ():
        trusted = Path(folder).parent if level == "TRUST_PARENT" else Path(folder)
        if level != "DO_NOT_TRUST" and places.here.is_relative_to(trusted):
            return True
    return False
