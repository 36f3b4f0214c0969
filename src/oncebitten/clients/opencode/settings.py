"""Our MCP server in OpenCode's config, and a plugin, all ours, as it has no command hooks."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from oncebitten.clients.settings.command_line import server_words
from oncebitten.clients.settings.mcp_table import SERVER_NAME, ServerTable
from oncebitten.clients.settings.protocol import Obstacle, Places, peek, settings_text
from oncebitten.clients.settings.script_file import ScriptFile
from oncebitten.core import bounded

NAME = "opencode"
PROGRAM = "opencode"
SHARES_PROJECT_FILE = True
SIDE_FILES: tuple[str, ...] = ("auth.json", "mcp-auth.json")

TESTED_VERSIONS = ("1.19.5", "2.2.5")
EDITOR = ScriptFile(
    "opencode/plugin.js",
    ("tool.execute.after", "session.idle", "chat.message", "session.compacted", "execute.after"),
)

#: Both versions read the first. The second is OpenCode 2's own, to which a user may move a server.
_ROUTES = (("mcp",), ("mcp", "servers"))
_LOG_TAIL_BYTES = 4 << 20
_LOAD = re.compile(r'timestamp=(\S+) [^\n]{0,200}?="(loading|failed to load) plugin"([^\n]*)')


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


def obstacles(places: Places, file: Path, text: str) -> list[Obstacle]:
    found = []
    if places.environ.get("OPENCODE_PURE", "").lower() in ("1", "true"):
        found.append(Obstacle("OPENCODE_PURE turns all plugins off in OpenCode 1.", "Unset it."))
    for config in (*_configs(places, is_local=False), *_configs(places, is_local=True)):
        if isinstance(listed := peek(config, "plugins"), list) and "-oncebitten" in listed:
            found.append(Obstacle(f"{config} turns our plugin off.", "Remove `-oncebitten`."))
    if log := _log_of_failure_to_load(places, file, text):
        cause = f"OpenCode failed to load {file}, as its log says."
        advice = f"Run `oncebitten install`. If this stays, see 'failed to load plugin' in {log}."
        found.append(Obstacle(cause, advice))
    return found


def _log_of_failure_to_load(places: Places, file: Path, text: str) -> Path | None:
    """The log which says that the latest try to load this very text failed, if one does."""
    paths = (file, file.resolve())
    names = [json.dumps(str(path), ensure_ascii=False)[1:-1] for path in paths]
    names += [*(path.as_uri() for path in paths), "plugin.id=oncebitten "]
    tries = []
    with suppress(OSError, ValueError):
        if settings_text(file) != text:
            return None
        written_at = file.stat().st_mtime
        for log in (history_folders(places.user_home, places.environ)[0] / "log").glob("*.log"):
            with bounded.open_file(log) as opened:
                opened.seek(max(opened.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES, 0))
                tail = opened.read(_LOG_TAIL_BYTES).decode(errors="replace")
            for time, outcome, fields in _LOAD.findall(tail):
                at = datetime.fromisoformat(time).timestamp()
                if at >= written_at and any(name in fields for name in names):
                    tries.append((at, outcome != "loading", log))
    _, has_failed, log_of_latest = max(tries, default=(0, False, None))
    return log_of_latest if has_failed else None


def server_file(places: Places, *, is_local: bool) -> Path:
    """OpenCode reads them all, so take the one that has our server, or else one that is there."""
    read = _configs(places, is_local=is_local)
    return min(read, key=lambda one: (not _route_in(one), not os.path.lexists(one)))


def _configs(places: Places, *, is_local: bool) -> list[Path]:
    folders = (
        [places.project, places.project / ".opencode"] if is_local else [places.locate(user_folder)]
    )
    return [folder / name for folder in folders for name in ("opencode.json", "opencode.jsonc")]


def server_table(places: Places, *, is_local: bool) -> ServerTable:
    route = _route_in(server_file(places, is_local=is_local)) or _ROUTES[0]
    return ServerTable(route, lambda command: {"type": "local", "command": server_words(command)})


def _route_in(file: Path) -> tuple[str, ...]:
    """To the table that has our server, if one does."""
    return next((route for route in _ROUTES if peek(file, *route, SERVER_NAME)), ())


def server_obstacles(places: Places, file: Path) -> list[Obstacle]:
    if peek(file, *_route_in(file), SERVER_NAME, "disabled") is True:
        return [Obstacle(f"{file} turns our MCP server off.", "Remove `disabled`.")]
    return []
