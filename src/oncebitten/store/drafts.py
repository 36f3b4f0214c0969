"""Remove the drafts that killed writers have left in our own folders."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress

_DRAFT = re.compile(r"\.(?:oncebitten|.+\.[0-9a-f]{8})\.tmp")
_OURS = ("bin", "bookmarks", "cache", "cycles", "due", "learnings", "trust")
#: No writer takes this long, so no lock is needed.
_ABANDONED_AFTER_S = 3600


def drop_abandoned(home: str, capture_folders: Iterable[str] = ()) -> None:
    """By the real clock, since the drafts' times are by that."""
    before = time.time() - _ABANDONED_AFTER_S
    # Home may be a folder that holds other things too, so it is not searched to any depth.
    ours = [os.path.join(home, name) for name in _OURS]
    ours += [folder for folder, _, _ in os.walk(os.path.join(home, "published"))]
    for folder in {home, *ours, *capture_folders}:
        with suppress(OSError):
            for name in filter(_DRAFT.fullmatch, os.listdir(folder)):
                if os.lstat(path := os.path.join(folder, name)).st_mtime < before:
                    os.unlink(path)


def drop_of(path: str) -> None:
    """One file's, of any age. For the holder of the lock under which that file is written."""
    folder, start = os.path.dirname(path), f".{os.path.basename(path)}."
    for name in os.listdir(folder):
        if name.startswith(start) and _DRAFT.fullmatch(name):
            with suppress(FileNotFoundError):
                os.unlink(os.path.join(folder, name))
