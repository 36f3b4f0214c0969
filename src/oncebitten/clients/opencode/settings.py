"""Our MCP server in OpenCode's config, and a plugin, all ours, as it has no command hooks."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

from oncebitten.clients.settings.command_line import server_words
from oncebitten.clients.settings.jsonc import SettingsError
from oncebitten.clients.settings.mcp_table import SERVER_NAME, ServerTable
from oncebitten.clients.settings.protocol import Obstacle, Places, peek

NAME = "opencode"
PROGRAM = "opencode"
SHARES_PROJECT_FILE = True
SIDE_FILES: tuple[str, ...] = ("auth.json", "mcp-auth.json")

#: Every version of the plugin starts with this.
_MARK = "// Written by `oncebitten install`"
_GUARD_ON, _GUARD_OFF = "\nconst HAS_GUARD = true;", "\nconst HAS_GUARD = false;"
_EVENTS = ("tool.execute.after", "session.idle", "chat.message", "session.compacted")


class _Plugin:
    def add(self, text: str, command: str) -> str:
        if text.strip() and not self.is_installed(text):
            raise SettingsError("is a plugin that oncebitten did not write, and needs another name")
        source = files("oncebitten.clients.opencode").joinpath("plugin.js").read_text("utf-8")
        source = self.add_guard(source, command) if self.has_guard(text) else source
        return source.replace('"@COMMAND@"', json.dumps(command))

    def has_guard(self, text: str) -> bool:
        return _GUARD_ON in text

    def add_guard(self, text: str, command: str) -> str:
        return text.replace(_GUARD_OFF, _GUARD_ON)

    def remove_guard(self, text: str, places: Places) -> str:
        return text.replace(_GUARD_ON, _GUARD_OFF)

    def remove(self, text: str) -> str | None:
        return None if self.is_installed(text) else text

    def is_installed(self, text: str) -> bool:
        return _MARK in text.partition("\n")[0]

    def runs(self, text: str, command: str) -> bool:
        return text.splitlines() == self.add(text, command).splitlines()

    def missing_events(self, text: str) -> list[str]:
        return [event for event in _EVENTS if f'"{event}"' not in text]

    def not_tolerated(self, text: str) -> list[str]:
        return []


EDITOR = _Plugin()


def user_folder(home: Path, environ: Mapping[str, str]) -> Path:
    configs = Path(environ.get("XDG_CONFIG_HOME") or home / ".config")
    return Path(environ.get("OPENCODE_CONFIG_DIR") or configs / "opencode")


def history_folders(home: Path, environ: Mapping[str, str]) -> list[Path]:
    """`OPENCODE_DB` names a file."""
    data = Path(environ.get("XDG_DATA_HOME") or home / ".local" / "share") / "opencode"
    database = Path(environ.get("OPENCODE_DB", ""))
    return [data, database] if database.is_absolute() else [data]


def file(places: Places, *, is_local: bool) -> Path:
    folder = places.project / ".opencode" if is_local else places.locate(user_folder)
    return folder / "plugins" / "oncebitten.js"


def failure_event(command: str, output: str, cwd: str) -> dict[str, object]:
    return {
        "input": {"tool": "bash", "args": {"command": command}},
        "output": {"output": output, "metadata": {"exit": 1}},
        "directory": cwd,
    }


def before_event(command: str, cwd: str) -> dict[str, object]:
    return {
        "input": {"tool": "bash", "sessionID": "trial"},
        "output": {"args": {"command": command}},
        "directory": cwd,
    }


def obstacles(places: Places, _file: Path, _text: str) -> list[Obstacle]:
    if places.environ.get("OPENCODE_PURE", "").lower() in ("1", "true"):
        return [Obstacle("OPENCODE_PURE turns all plugins off.", "Unset it.")]
    return []


def server_file(places: Places, *, is_local: bool) -> Path:
    """OpenCode reads them all, so take the one that has our server, or else one that is there."""
    folders = (
        [places.project, places.project / ".opencode"] if is_local else [places.locate(user_folder)]
    )
    read = [folder / name for folder in folders for name in ("opencode.json", "opencode.jsonc")]
    return min(read, key=lambda one: (not peek(one, "mcp", SERVER_NAME), not os.path.lexists(one)))


def server_table(places: Places, *, is_local: bool) -> ServerTable:
    return ServerTable(
        ("mcp",), lambda command: {"type": "local", "command": server_words(command)}
    )


def server_obstacles(places: Places, file: Path) -> list[Obstacle]:
    return []
