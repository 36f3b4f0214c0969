"""Find the files that may be transcripts."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

#: What the clients keep beside their transcripts.
_SIDE_NAMES = frozenset(
    {
        *(".git", "node_modules", ".DS_Store"),
        *("tool-results", "sessions-index.json"),  # Claude Code
        *(".project_root", "logs.json"),  # Gemini CLI
        *("auth.json", "mcp-auth.json"),  # Codex and OpenCode
    }
)
_SIDE_ENDINGS = (".meta.json", ".md", ".log", ".lock", ".tmp", "-wal", "-shm", "-journal")


def find(paths: Sequence[Path]) -> Iterator[Path]:
    """The files among `paths` and under them, sorted, and each only once."""
    seen: set[str] = set()
    found = [path for path in sorted(paths) if not os.path.isdir(path) and _is_new(path, seen)]
    folders = sorted((path for path in paths if os.path.isdir(path)), reverse=True)
    while folders:
        folder = folders.pop()
        if not _is_new(folder, seen):
            continue
        try:
            names = sorted(os.listdir(folder))
        except OSError:
            found.append(folder)  # so that reading it reports why
            continue
        entries = [folder / name for name in _worth_a_look(folder, names)]
        found += [path for path in entries if os.path.isfile(path) and _is_new(path, seen)]
        folders += filter(os.path.isdir, reversed(entries))
    return iter(sorted(found))


def _worth_a_look(folder: Path, names: list[str]) -> list[str]:
    # In these two, what is wanted is easier to name than all that lies around it.
    if folder.absolute().parent.parts[-2:] == (".gemini", "tmp"):
        return [name for name in names if name == "chats"]
    if folder.name == "opencode" and "log" in names:
        return [name for name in names if name.endswith(".db")]
    return [name for name in names if not (name in _SIDE_NAMES or name.endswith(_SIDE_ENDINGS))]


def _is_new(path: Path, seen: set[str]) -> bool:
    count = len(seen)
    seen.add(os.path.realpath(path))
    return len(seen) > count
