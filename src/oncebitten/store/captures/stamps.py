"""Which files of a folder may be captures, and whether one has changed."""

from __future__ import annotations

import os


def names_in(folder: str) -> list[str]:
    return [name for name in os.listdir(folder) if name.endswith(".md") and name[0] != "."]


def stamp_of(path: str) -> str | None:
    """A file's size and time; None if it is gone. Other errors are left to its reader."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    except OSError:
        return "unreadable"
    return f"{status.st_size}:{status.st_mtime_ns}"


def modified_ns(stamp: str) -> int:
    """The time in a stamp. 0 if it has none."""
    return int(stamp.partition(":")[2] or 0)
