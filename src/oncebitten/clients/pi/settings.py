"""Our MCP server in pi's `mcp.json`, and an extension, all ours, as it has no command hooks."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from oncebitten.clients.settings.mcp_table import ServerTable
from oncebitten.clients.settings.protocol import Obstacle, Places, peek
from oncebitten.clients.settings.script_file import ScriptFile

NAME = "pi"
PROGRAM = "pi"
SHARES_PROJECT_FILE = True
SIDE_FILES: tuple[str, ...] = ()
TESTED_VERSIONS = ("1.11.0",)
EDITOR = ScriptFile(
    "pi/extension.js", ("before_agent_start", "tool_result", "session_compact", "agent_settled")
)


def user_folder(home: Path, environ: Mapping[str, str]) -> Path:
    return _expanded(environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent", home)


def history_folders(home: Path, environ: Mapping[str, str]) -> list[Path]:
    """Also any that sessions were moved to, unless that is relative to each project."""
    folder = user_folder(home, environ)
    given = (
        environ.get("PI_CODING_AGENT_SESSION_DIR"),
        peek(folder / "settings.json", "sessionDir"),
    )
    others = (_expanded(one, home) for one in given if isinstance(one, str))
    return [folder / "sessions", *(one for one in others if one.is_absolute())]


def _expanded(path: str, home: Path) -> Path:
    return home / path[2:] if path.startswith("~/") else Path(path)


def file(places: Places, *, is_local: bool) -> Path:
    return _folder(places, is_local) / "extensions" / "oncebitten.js"


def _folder(places: Places, is_local: bool) -> Path:
    return places.project / ".pi" if is_local else places.locate(user_folder)


def failure_event(command: str, output: str, cwd: str) -> dict[str, object]:
    content = [{"type": "text", "text": f"{output}\n\nCommand exited with code 1"}]
    return _tool_event("tool_result", command, cwd, content=content, isError=True)


def before_event(command: str, cwd: str) -> dict[str, object]:
    return _tool_event("tool_call", command, cwd)


def _tool_event(name: str, command: str, cwd: str, **result: object) -> dict[str, object]:
    event = {"type": name, "toolName": "bash", "input": {"command": command}, **result}
    return {"event": event, "ctx": {"cwd": cwd, "sessionId": "trial"}}


def obstacles(places: Places, file: Path, _text: str) -> list[Obstacle]:
    found = _project_obstacles(places, file.parent.parent, file)
    settings = file.parent.parent / "settings.json"
    listed = peek(settings, "extensions")
    for entry in map(str, listed) if isinstance(listed, list) else ():
        if entry.startswith(("-", "!")) and Path(entry[1:]).name == file.name:
            found.append(Obstacle(f"{settings} turns our extension off.", "Run `pi config`."))
    return found


def server_file(places: Places, *, is_local: bool) -> Path:
    return _folder(places, is_local) / "mcp.json"


def server_table(places: Places, *, is_local: bool) -> ServerTable:
    return ServerTable(("mcpServers",))


def server_obstacles(places: Places, file: Path) -> list[Obstacle]:
    return _project_obstacles(places, file.parent, file)


def _project_obstacles(places: Places, folder: Path, file: Path) -> list[Obstacle]:
    if folder == places.locate(user_folder):
        return []
    found = []
    if not (is_trusted := _is_trusted(places)):
        cause = f"pi skips {file} until you trust this project."
        advice = "Start pi there and type /trust, or run it with --approve."
        found.append(Obstacle(cause, advice, is_certain=is_trusted is False))
    if places.here != places.project:
        cause = f"pi reads {file} only when it starts in {places.project}, not in a subfolder."
        advice = "Start it there, or install without --local."
        found.append(Obstacle(cause, advice, is_certain=False))
    return found


def _is_trusted(places: Places) -> bool | None:
    """By the nearest saved decision, or else by the default. None if pi would ask."""
    folder, project = places.locate(user_folder), places.project.resolve()
    for place in (project, *project.parents):
        if isinstance(decision := peek(folder / "trust.json", str(place)), bool):
            return decision
    default = peek(folder / "settings.json", "defaultProjectTrust")
    return {"always": True, "never": False}.get(str(default))
