"""Find the files that may be transcripts."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

#: What the clients keep beside their transcripts. None of it holds a tool call.
_SIDE_FOLDERS = frozenset({".git", "node_modules", "tool-results", "tool-outputs", "tool-output"})
_SIDE_FILES = frozenset({"sessions-index.json", "logs.json", "shell_history"})
_SIDE_ENDINGS = (".meta.json", ".md", ".lock", ".tmp", "-wal", "-shm", "-journal")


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
        entries = [folder / name for name in names if not _is_side_entry(name)]
        found += [path for path in entries if os.path.isfile(path) and _is_new(path, seen)]
        folders += filter(os.path.isdir, reversed(entries))
    return iter(sorted(found))


def _is_side_entry(name: str) -> bool:
    return name in _SIDE_FOLDERS or name in _SIDE_FILES or name.endswith(_SIDE_ENDINGS)


def _is_new(path: Path, seen: set[str]) -> bool:
    count = len(seen)
    seen.add(os.path.realpath(path))
    return len(seen) > count
