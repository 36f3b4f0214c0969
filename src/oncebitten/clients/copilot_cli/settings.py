"""Our hook in a file of its own among Copilot CLI's hooks, and our MCP server in its config."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from oncebitten.clients.settings.flat_hook_table import FlatHookTable
from oncebitten.clients.settings.hook_table import Registration
from oncebitten.clients.settings.mcp_table import SERVER_NAME, ServerTable, program_and_arguments
from oncebitten.clients.settings.protocol import GUARD_TIMEOUT_S, Obstacle, Places, deciding, peek

NAME = "copilot-cli"
PROGRAM = "copilot"
TESTED_VERSIONS = ("1.0.102",)
SHARES_PROJECT_FILE = True
SIDE_FILES: tuple[str, ...] = ()
USER_INSTRUCTIONS = ("copilot-instructions.md",)

_OPTIONS = {"timeoutSec": 10}
EDITOR = FlatHookTable(
    (
        Registration("userPromptSubmitted", _OPTIONS),
        # Edits too, which end a loop: the transcript can be seconds behind.
        Registration("postToolUse", _OPTIONS, "bash|read_bash|apply_patch|create|edit|task"),
        Registration("postToolUseFailure", _OPTIONS),
        Registration("agentStop", _OPTIONS),
        Registration("sessionEnd", _OPTIONS),
    ),
    guard=Registration("preToolUse", {"timeoutSec": GUARD_TIMEOUT_S}, "bash"),
    command_keys=("bash", "command"),
)


def user_folder(home: Path, environ: Mapping[str, str]) -> Path:
    return Path(environ.get("COPILOT_HOME") or home / ".copilot")


def history_folders(home: Path, environ: Mapping[str, str]) -> list[Path]:
    return [user_folder(home, environ) / "session-state"]


def file(places: Places, *, is_local: bool) -> Path:
    folder = places.project / ".github" if is_local else places.locate(user_folder)
    return folder / "hooks" / "oncebitten.json"


def other_files(places: Places, *, is_local: bool) -> list[tuple[Path, FlatHookTable]]:
    """It reads every file of the folder."""
    return [(one, EDITOR) for one in sorted(file(places, is_local=is_local).parent.glob("*.json"))]


def failure_event(command: str, output: str, cwd: str) -> dict[str, object]:
    result = f"{output}\n<shellId: 0 completed with exit code 1>"
    return {
        "cwd": cwd,
        "toolName": "bash",
        "toolArgs": {"command": command},
        "toolResult": {"resultType": "success", "textResultForLlm": result},
    }


def before_event(command: str, cwd: str) -> dict[str, object]:
    return {"sessionId": "trial", "cwd": cwd, "toolName": "bash", "toolArgs": {"command": command}}


def obstacles(places: Places, hooks_file: Path, _text: str) -> list[Obstacle]:
    found = []
    for layers in ([hooks_file], _layers(places)):
        source, is_off = deciding(layers, "disableAllHooks")
        if is_off is True:
            found.append(
                Obstacle(f"{source} turns hooks off.", "Remove `disableAllHooks` from it.")
            )
    return found + _lack_of_trust(places, hooks_file)


def server_file(places: Places, *, is_local: bool) -> Path:
    """Not the project's `.mcp.json`, from which Claude Code would start it under this name."""
    if is_local:
        return places.project / ".github" / "mcp.json"
    return places.locate(user_folder) / "mcp-config.json"


def server_table(places: Places, *, is_local: bool) -> ServerTable:
    return ServerTable(
        ("mcpServers",), lambda command: {"type": "local", **program_and_arguments(command)}
    )


def server_obstacles(places: Places, file: Path) -> list[Obstacle]:
    found = []
    for layer in _layers(places):
        if isinstance(off := peek(layer, "disabledMcpServers"), list) and SERVER_NAME in off:
            advice = f"Remove `{SERVER_NAME}` from `disabledMcpServers`."
            found.append(Obstacle(f"{layer} turns our MCP server off.", advice))
    return found + _lack_of_trust(places, file)


def _layers(places: Places) -> list[Path]:
    own, user = places.project / ".github" / "copilot", places.locate(user_folder)
    return [
        own / "settings.local.json",
        own / "settings.json",
        user / "settings.json",
        user / "config.json",
    ]


def _lack_of_trust(places: Places, file: Path) -> list[Obstacle]:
    user = places.locate(user_folder)
    if file.is_relative_to(user):
        return []
    for key in ("trustedFolders", "trusted_folders"):
        folders = peek(user / "config.json", key)
        for folder in folders if isinstance(folders, list) else ():
            if isinstance(folder, str) and places.here.is_relative_to(folder):
                return []
    cause = "Copilot reads a project's hooks and servers only in a folder that it trusts."
    return [Obstacle(cause, "Start it here, and trust the folder if asked.", is_certain=False)]
