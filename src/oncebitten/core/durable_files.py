"""Files that must survive a crash: durable writes, abandoned drafts, and locks.

The hook uses `core.files.write_whole` instead, which does not wait for the disk. So a power cut may
cost the latest captures.
"""

from __future__ import annotations

import errno
import fcntl
import os
import re
import stat
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from oncebitten.core.files import draft_for, make_folder

_DRAFT = ".oncebitten.tmp"
#: The data was lost, which a second attempt to sync may not report.
_WRITE_FAULTS = (errno.EIO, errno.ENOSPC, errno.EDQUOT)

_ANY_DRAFT = re.compile(r"\.(?:oncebitten|.+\.[0-9a-f]{8})\.tmp")
_OURS = ("bin", "bookmarks", "cache", "cycles", "due", "learnings", "trust")
#: No writer takes this long, so no lock is needed.
_ABANDONED_AFTER_S = 3600


# Replace a file that can't be made again: a person's own, or their word on something.


def write_durably(
    path: str,
    content: bytes | Iterable[bytes],
    mode: int = 0o600,
    last_check: Callable[[], object] = lambda: None,
) -> None:
    """In one step, and on the disk when this returns. `mode` is for a file that is new.

    One that exists keeps its mode and owner; a link is not followed. `last_check` may still raise.
    """
    folder = os.path.dirname(os.path.abspath(path))
    make_folder(folder)
    with _draft_in(folder) as draft:
        old = os.stat(path) if os.path.isfile(path) and not os.path.islink(path) else None
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with open(os.open(draft, flags, 0o600 if old else mode), "wb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            if old:
                with suppress(PermissionError):
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
                os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
            _sync(file.fileno())
        last_check()
        os.replace(draft, path)
    flush(folder)


def flush(path: str) -> None:
    """Put a file, or a folder's names, on the disk, where its file system can."""
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)


def _sync(descriptor: int) -> None:
    """On macOS `fsync` stops at the drive's cache, and not every file system offers more."""
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        try:
            fcntl.fcntl(descriptor, full_sync)
            return
        except OSError as error:
            if error.errno in _WRITE_FAULTS:
                raise
    os.fsync(descriptor)


@contextmanager
def _draft_in(folder: str) -> Iterator[str]:
    """The folder's lock buys a fixed name, so the next writer removes a killed one's draft."""
    lock, draft = -1, os.path.join(folder, _DRAFT)
    try:
        lock = os.open(folder, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        with suppress(FileNotFoundError):
            os.unlink(draft)
    except OSError:
        draft = draft_for(os.path.join(folder, "oncebitten"))
    try:
        yield draft
    finally:
        with suppress(OSError):
            os.unlink(draft)
        if lock >= 0:
            os.close(lock)


# Remove the drafts that killed writers have left in our own folders.


def drop_abandoned_drafts(home: str, capture_folders: Iterable[str] = ()) -> None:
    """By the real clock, since the drafts' times are by that."""
    before = time.time() - _ABANDONED_AFTER_S
    # Home may be a folder that holds other things too, so it is not searched to any depth.
    ours = [os.path.join(home, name) for name in _OURS]
    ours += [folder for folder, _, _ in os.walk(os.path.join(home, "published"))]
    for folder in {home, *ours, *capture_folders}:
        with suppress(OSError):
            for name in filter(_ANY_DRAFT.fullmatch, os.listdir(folder)):
                if os.lstat(path := os.path.join(folder, name)).st_mtime < before:
                    os.unlink(path)


def drop_drafts_of(path: str) -> None:
    """One file's, of any age. For the holder of the lock under which that file is written."""
    folder, start = os.path.dirname(path), f".{os.path.basename(path)}."
    for name in os.listdir(folder):
        if name.startswith(start) and _ANY_DRAFT.fullmatch(name):
            with suppress(FileNotFoundError):
                os.unlink(os.path.join(folder, name))


# A lock among the processes of one machine. The system frees it if its holder dies.


@contextmanager
def locked(path: str, *, waits: bool = True) -> Iterator[bool]:
    """Gives whether it is held, which it always is if it `waits`."""
    make_folder(os.path.dirname(os.path.abspath(path)))
    lock = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if waits else fcntl.LOCK_NB))
            is_held = True
        except BlockingIOError:
            is_held = False
        yield is_held
    finally:
        os.close(lock)
