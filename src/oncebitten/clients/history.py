"""Where each client keeps its transcripts."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path


def history_folders(home: Path, environ: Mapping[str, str]) -> dict[str, list[Path]]:
    """Each client's history folders, whether or not they exist. `OPENCODE_DB` names a file."""

    def setting(name: str, default: Path) -> Path:
        return Path(environ.get(name) or default)

    codex = setting("CODEX_HOME", home / ".codex")
    opencode = [setting("XDG_DATA_HOME", home / ".local" / "share") / "opencode"]
    database = Path(environ.get("OPENCODE_DB", ""))
    if database.is_absolute():
        opencode.append(database)
    return {
        "claude-code": [setting("CLAUDE_CONFIG_DIR", home / ".claude") / "projects"],
        "codex": [codex / "sessions", codex / "archived_sessions"],
        "gemini-cli": [setting("GEMINI_CLI_HOME", home) / ".gemini" / "tmp"],
        "opencode": opencode,
    }
