"""Read a database in a folder that can't be written, as in an agent's sandbox.

SQLite can't open a database in WAL mode there, unless another process has it open. So it is read
with no lock, into a private copy, which is thrown away if a writer came meanwhile.
"""

from __future__ import annotations

import errno
import os
import sqlite3
import tempfile
import time
from contextlib import closing

from oncebitten.store.sqlite_file import admission

_DENIALS = (errno.EACCES, errno.EPERM, errno.EROFS)
_RETRY_S = 0.05


def is_read_only(folder: str) -> bool:
    """Found by trying: `os.access` does not know of every kind of sandbox."""
    folder = os.path.abspath(folder)
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return error.errno in _DENIALS
    return False


def is_file_read_only(path: str) -> bool:
    real = os.path.realpath(path)
    return is_read_only(os.path.dirname(real)) or (
        os.path.exists(real) and not os.access(real, os.W_OK)
    )


def is_denial(cause: BaseException | None) -> bool:
    code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)


def temporary_folder() -> str | None:
    """None in a sandbox that lets nothing at all be written."""
    try:
        return tempfile.gettempdir()
    except FileNotFoundError:
        return None


def stamp(path: str) -> list[tuple[int, int, int]]:
    """Changes with every write."""
    found = []
    for file in (path, admission.log_of(path)):
        try:
            status = os.stat(file)
        except FileNotFoundError:
            continue
        found.append((status.st_ino, status.st_size, status.st_mtime_ns))
    return found


def copy_of(path: str, latest: str, lock_wait_s: int) -> sqlite3.Connection:
    """One moment of the database, log and all, or an empty one. Raises as `admission.admit` does.

    A large copy spills into a file with no name, which is gone when the process is.
    """
    admission.check_not_noted(path)
    place = "" if temporary_folder() else ":memory:"
    copy = sqlite3.connect(place, isolation_level=None, check_same_thread=False)
    deadline = time.monotonic() + lock_wait_s
    while admission.exists(path) and not _has_copied(path, latest, lock_wait_s, copy):
        if time.monotonic() > deadline:
            raise sqlite3.OperationalError("database is locked")
        time.sleep(_RETRY_S)
    copy.execute("PRAGMA foreign_keys = ON")
    if not place:
        copy.execute("PRAGMA temp_store = MEMORY")
    return copy


def _has_copied(path: str, latest: str, lock_wait_s: int, copy: sqlite3.Connection) -> bool:
    def take(**how: bool) -> None:
        admission.examine(path, latest, lock_wait_s, **how)
        with closing(admission.connect(path, lock_wait_s, **how)) as source:
            source.backup(copy)

    try:
        take()
        return True
    except sqlite3.Error as error:
        if not (is_denial(error) and is_read_only(os.path.dirname(os.path.realpath(path)))):
            raise
    before = stamp(path)
    try:
        take(as_frozen=True, with_log=True)
    except Exception:
        if stamp(path) == before:  # else it only looked damaged
            raise
    return stamp(path) == before
