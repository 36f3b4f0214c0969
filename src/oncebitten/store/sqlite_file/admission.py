"""Check a database file before anything writes to it. It needs no SQLAlchemy.

Only SQLite opens the file itself: to close a descriptor of it would drop this process's locks.
"""

from __future__ import annotations

import os
import sqlite3
from contextlib import AbstractContextManager, closing, suppress
from urllib.parse import quote

from oncebitten.core.durable_files import locked
from oncebitten.store import snapshot
from oncebitten.store.database_faults import DamagedError, RefusedError, check_revision

_SMALLEST_PAGE_BYTES = 512
_LOG_MAGIC = (b"\x37\x7f\x06\x82", b"\x37\x7f\x06\x83")
_LOG_HEADER_BYTES = 32


def note_of(path: str) -> str:
    """The path of the damage marker, which keeps the database closed until `doctor` removes it."""
    return f"{path}.damaged"


def exists(path: str) -> bool:
    """Whether the database exists, or is being rebuilt."""
    return os.path.lexists(path) or os.path.lexists(note_of(path))


def note_damage(path: str) -> None:
    with suppress(OSError):
        os.close(os.open(note_of(path), os.O_WRONLY | os.O_CREAT, 0o600))


def check_not_noted(path: str) -> None:
    if os.path.lexists(note_of(path)):
        raise DamagedError(path)


def file_lock(path: str) -> AbstractContextManager[bool]:
    """Held to make the file, to set it aside, and to write its spare."""
    return locked(f"{path}.lock")


def log_of(path: str) -> str:
    return f"{os.path.realpath(path)}-wal"


def admit(path: str, latest: str, lock_wait_s: int) -> str:
    """Check the file, creating it if need be, and return its revision: empty for a new one.

    Raises RefusedError or sqlite3.Error.
    """
    check_not_noted(path)
    if not size_of(path):
        with file_lock(path):  # whoever is making it has then written its first page
            if not size_of(path):
                check_not_noted(path)
                _make(path, lock_wait_s)
    return examine(path, latest, lock_wait_s)


def examine(path: str, latest: str, lock_wait_s: int, **how: bool) -> str:
    """As `admit`, for a file that exists, ignoring any damage marker. `how` is for `connect`."""
    _check_snapshot(path)
    size = size_of(path)
    has_a_past = size_of(log_of(path)) or os.path.exists(snapshot.path_in(os.path.dirname(path)))
    if size < _SMALLEST_PAGE_BYTES and (size or has_a_past):
        raise DamagedError(path, "it is cut short" if size else "it is empty")
    if not is_log_readable(path):
        raise DamagedError(path, "its log of the latest changes can't be read")
    with closing(connect(path, lock_wait_s, **how)) as connection:
        connection.execute("BEGIN")
        query = "SELECT name FROM sqlite_master WHERE type = 'table'"
        tables = [name for (name,) in connection.execute(query)]
        revisions = []
        if "alembic_version" in tables:
            revisions = [row[0] for row in connection.execute("SELECT * FROM alembic_version")]
    check_revision(path, tables, revisions, latest)
    if tables and not revisions:
        raise DamagedError(path, "it has lost its version")
    return str(max(revisions, default=""))


def connect(
    path: str, lock_wait_s: int, *, as_frozen: bool = False, with_log: bool = False
) -> sqlite3.Connection:
    """Connect for reading, leaving no files behind. `as_frozen` takes no lock or disk space.

    The last read-write connection checkpoints the log and removes it. A read-only one leaves a log
    behind, even where it found none.

    A frozen file's log is ignored, unless `with_log` has it indexed in memory. That is only for a
    folder that can't be written: with no lock, SQLite may remove the log when it closes.
    """
    mode = "ro&immutable=1" if as_frozen else "ro" if os.path.exists(log_of(path)) else "rw"
    has_own_index = with_log and size_of(log_of(path))
    mode = "ro&vfs=unix-none" if has_own_index else mode
    address = f"file://{quote(os.fsencode(os.path.abspath(path)))}?mode={mode}"
    connection = sqlite3.connect(address, timeout=lock_wait_s, isolation_level=None, uri=True)
    if has_own_index:
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
    use_full_sync(connection)
    return connection


def use_full_sync(connection: sqlite3.Connection) -> None:
    """Sync past the drive's cache on macOS. For every connection, since any may checkpoint."""
    connection.execute("PRAGMA fullfsync = ON")
    connection.execute("PRAGMA checkpoint_fullfsync = ON")


def is_log_readable(path: str) -> bool:
    """Whether the log is empty or has a header. SQLite would overwrite one with no header."""
    with suppress(FileNotFoundError), open(log_of(path), "rb") as log:
        start = log.read(_LOG_HEADER_BYTES + 1)
        return len(start) <= _LOG_HEADER_BYTES or start.startswith(_LOG_MAGIC)
    return True


def size_of(path: str) -> int:
    try:
        return os.path.getsize(path)
    except (FileNotFoundError, NotADirectoryError):
        return 0


def _make(path: str, lock_wait_s: int) -> None:
    _check_snapshot(path)
    if os.path.exists(path):
        examine(path, "", lock_wait_s)
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    try:
        with closing(sqlite3.connect(path, timeout=lock_wait_s)) as connection:
            use_full_sync(connection)
            connection.execute("PRAGMA journal_mode = WAL")
    except sqlite3.Error:
        if not size_of(path):  # or a full disk would be taken for damage
            os.unlink(os.path.realpath(path))
        raise


def _check_snapshot(path: str) -> None:
    with suppress(OSError), snapshot.Snapshot(os.path.dirname(path)) as beside:
        if refusal := beside.refusal_if_newer():
            raise RefusedError(refusal)
