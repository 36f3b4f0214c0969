"""Replace a file that can't be made again: a person's own, or their word on something."""

from __future__ import annotations

import errno
import fcntl
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from oncebitten.store.files import draft_for, make_folder

_DRAFT = ".oncebitten.tmp"
#: The data was lost, which a second attempt to sync may not report.
_WRITE_FAULTS = (errno.EIO, errno.ENOSPC, errno.EDQUOT)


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
