"""Where each client keeps its settings and its transcripts."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

# Where each client keeps its own files, which a variable can move.


def client_folder(client: str, home: Path, environ: Mapping[str, str]) -> Path:
    """The folder of a client's user-wide settings, whether or not it exists."""

    def setting(name: str, default: Path) -> Path:
        return Path(environ.get(name) or default)

    return {
        "claude-code": setting("CLAUDE_CONFIG_DIR", home / ".claude"),
        "codex": setting("CODEX_HOME", home / ".codex"),
        "gemini-cli": setting("GEMINI_CLI_HOME", home) / ".gemini",
        "opencode": setting(
            "OPENCODE_CONFIG_DIR", setting("XDG_CONFIG_HOME", home / ".config") / "opencode"
        ),
    }[client]


# Where each client keeps its transcripts.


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
