"""Where each client keeps its transcripts."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from oncebitten.clients.folders import client_folder


def history_folders(home: Path, environ: Mapping[str, str]) -> dict[str, list[Path]]:
    """Each client's history folders, whether or not they exist. `OPENCODE_DB` names a file."""
    codex = client_folder("codex", home, environ)
    opencode = [Path(environ.get("XDG_DATA_HOME") or home / ".local" / "share") / "opencode"]
    database = Path(environ.get("OPENCODE_DB", ""))
    if database.is_absolute():
        opencode.append(database)
    return {
        "claude-code": [client_folder("claude-code", home, environ) / "projects"],
        "codex": [codex / "sessions", codex / "archived_sessions"],
        "gemini-cli": [client_folder("gemini-cli", home, environ) / "tmp"],
        "opencode": opencode,
    }
