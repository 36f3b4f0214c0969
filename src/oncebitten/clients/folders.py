"""Where each client keeps its own files, which a variable can move."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path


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
