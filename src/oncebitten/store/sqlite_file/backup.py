"""A rolling backup of a SQLite store, in a file beside it.

The whole database is copied now and then, by SQLite's backup API. The small tables that no capture
or transcript can bring back are *mirrored*: the backup gets their changes after each commit. From
before that commit until it has them, an empty file marks the table as outdated, and recovery does
not use it. So neither a kill nor a full disk can bring back what was taken back.

A new copy is checked in full before it replaces the old one, or damage would spread to the backup.
It is made only if twice its size is free, and no command fails for want of that room. Whatever
removes text replaces the backup, or deletes it.
"""

from __future__ import annotations

import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing, contextmanager, suppress

from oncebitten.core.durable_files import flush, locked
from oncebitten.store.database_faults import DamagedError, is_damage
from oncebitten.store.migrations import REVISION
from oncebitten.store.sqlite_file import admission, aside

#: Each kind of verdict counts as a table, here and in `doctor`'s report, so that a correction does
#: not wait for every forgotten id to be compared.
VERDICT_TABLES = {
    "correction": "corrections",
    "approval": "approvals",
    "merge": "merges",
    "mark": "pattern_marks",
    "rule": "rules",
    "join": "joins",
    "own": "verdicts_before_joins",
    "forgotten": "forgotten",
}
#: Each with its real table, and the condition that its rows meet.
MIRRORED = {
    **{name: ("verdicts", f"kind = '{kind}'") for kind, name in VERDICT_TABLES.items()},
    "tokens": ("tokens", "true"),
    # Its "unerased" note tells recovery that the other tables may hold text that was removed.
    "store_notes": ("store_notes", "true"),
}
#: The backup gets new failures only with a copy, but loses at once those that were deleted, as when
#: a host withdraws one from its server.
_WATCHED = (*MIRRORED, "failures")
_EVENTS = {"INSERT": "NEW", "UPDATE": "NEW", "DELETE": "OLD"}
#: Up to this size, a copy costs so little that every command that writes makes one.
SMALL_STORE_BYTES = 1 << 20
#: A larger store is copied once an hour for each 100 MB, and when it has grown by a tenth.
_BYTES_PER_SECOND = 100e6 / 3600
_GROWTH = 1.1
_LOCK_WAIT_S = 5
_FAILURE_IDS = "SELECT id FROM failures"
#: The file itself goes last: SQLite would apply a stray journal to the next file of its name.
_PARTS = ("-journal", "-wal", "-shm", "")


def path_of(path: str) -> str:
    return f"{path}.backup"


def outdated_tables(path: str) -> set[str]:
    return {table for table in _WATCHED if os.path.exists(_marker(path, table))}


def watch(connection: sqlite3.Connection, on_change: Callable[[str], None]) -> None:
    """Add triggers that call `on_change` with each changed table that the backup must follow."""
    connection.create_function("on_change", 1, on_change)
    name_of_kind = " ".join(f"WHEN '{kind}' THEN '{name}'" for kind, name in VERDICT_TABLES.items())
    triggers = [("failures", "DELETE", "'failures'")]
    for event, row in _EVENTS.items():
        triggers += [(table, event, f"'{table}'") for table in ("tokens", "store_notes")]
        triggers.append(("verdicts", event, f"CASE {row}.kind {name_of_kind} END"))
    for table, event, changed in triggers:
        connection.execute(
            f"CREATE TEMP TRIGGER IF NOT EXISTS backup_{table}_{event} "
            f"AFTER {event} ON main.{table} BEGIN SELECT on_change({changed}); END"
        )


@contextmanager
def mirror_after(path: str, tables: Collection[str]) -> Iterator[None]:
    """Wrap the commit of a transaction that has changed these tables."""
    with locked(_mirror_lock(path)):
        if os.path.exists(path_of(path)):
            try:
                for table in tables:
                    _create(_marker(path, table))
            except OSError:
                _discard(path)
            flush(_folder(path))
        try:
            yield
        finally:
            _catch_up(path)


def roll(path: str) -> None:
    """Back the database up if that is due. On any failure, the old backup stays."""
    with suppress(OSError, sqlite3.Error, DamagedError):
        if outdated_tables(path):
            with locked(_mirror_lock(path)):
                _catch_up(path)
        with locked(_copy_lock(path), waits=False) as is_ours:
            if is_ours and _is_due(path):
                _copy(path)


def replace(path: str) -> None:
    """Replace the backup, or delete it if there is no room for a new one. Raises DamagedError."""
    with locked(_copy_lock(path)):
        _remove(_orphan(path))
        with suppress(OSError, sqlite3.Error):
            if _copy(path):
                return
        with locked(_mirror_lock(path)):
            _discard(path)
        with suppress(OSError, sqlite3.Error):
            _copy(path)


def retire(path: str) -> None:
    """The database was deleted and is being made anew. Keep its backup, but not for recovery."""
    if os.path.exists(path_of(path)):
        os.replace(path_of(path), _orphan(path))
        _discard(path)


def of_deleted(path: str) -> list[str]:
    """The backups of databases that were deleted from this path, the latest first."""
    files = [_orphan(path)] if admission.exists(path) else [path_of(path), _orphan(path)]
    return list(filter(os.path.isfile, files))


def install(copy: str, path: str) -> None:
    """Make this file the backup. It must be closed, and on the disk."""
    _remove(path_of(path), _PARTS[:-1])
    os.replace(copy, path_of(path))
    flush(_folder(path))
    _unmark(path)


def _is_due(path: str) -> bool:
    with closing(admission.connect(path, _LOCK_WAIT_S)) as source:
        size = _size(source)
    if size <= SMALL_STORE_BYTES or outdated_tables(path):
        return True
    try:
        with closing(admission.connect(path_of(path), _LOCK_WAIT_S)) as backup:
            # Mirroring changes the file's time, so the minute of the copy is kept in its header.
            age_s = abs(time.time() - 60 * backup.execute("PRAGMA user_version").fetchone()[0])
            revisions = backup.execute("SELECT * FROM alembic_version").fetchall()
            is_outgrown = size > _size(backup) * _GROWTH
    except sqlite3.Error:
        return True
    return is_outgrown or revisions != [(REVISION,)] or age_s > 60 + size / _BYTES_PER_SECOND


def _copy(path: str) -> bool:
    """Make a full backup, unless space is short. The caller holds the copy lock."""
    draft = f"{path_of(path)}.new"
    _remove(draft)
    try:
        with _source(path) as source:
            if shutil.disk_usage(_folder(path)).free < 2 * _size(source):
                return False
            _create(draft)
            with closing(admission.connect(draft, 0)) as copy:
                source.backup(copy)
                copy.execute("PRAGMA journal_mode = DELETE")
                copy.execute(f"PRAGMA user_version = {int(time.time() / 60)}")
                if not aside.is_sound(copy):
                    raise DamagedError(path)
        with locked(_mirror_lock(path)):
            _mirror(path, draft, _WATCHED)  # what was committed during the copy
            install(draft, path)
        return True
    finally:
        _remove(draft)


def _catch_up(path: str) -> None:
    """Mirror the outdated tables; on failure they stay marked. The caller holds the mirror lock."""
    if tables := outdated_tables(path):
        with suppress(OSError, sqlite3.Error, DamagedError):
            _mirror(path, path_of(path), tables)
            _unmark(path)


def _mirror(path: str, target: str, tables: Collection[str]) -> None:
    """Copy tables to `target`.

    Only rows that differ are written, so a failed commit takes no room there.
    """
    parts = [("projects", "true"), *(MIRRORED[name] for name in tables if name in MIRRORED)]
    with _source(path) as source:
        source.execute("BEGIN")
        if not aside.are_sound(source, parts):
            raise DamagedError(path)
        wanted = {part: _rows(source, *part) for part in parts}
        failure_ids = set(source.execute(_FAILURE_IDS)) if "failures" in tables else None
    with closing(admission.connect(target, _LOCK_WAIT_S)) as backup:
        backup.execute("PRAGMA secure_delete = ON")
        backup.execute("BEGIN")
        for (name, where), rows in wanted.items():
            held = _rows(backup, name, where)
            for row in held.keys() - rows.keys():
                backup.execute(f"DELETE FROM {name} WHERE rowid = ?", [held[row]])
            for row in rows.keys() - held.keys():
                backup.execute(f"INSERT INTO {name} VALUES ({', '.join('?' * len(row))})", row)
        if failure_ids is not None:
            deleted = set(backup.execute(_FAILURE_IDS)) - failure_ids
            backup.executemany("DELETE FROM failures WHERE id = ?", deleted)
        backup.execute("COMMIT")


@contextmanager
def _source(path: str) -> Iterator[sqlite3.Connection]:
    """Open the database. Damage found meanwhile is marked, so that `doctor` is asked for."""
    admission.check_not_noted(path)
    try:
        with closing(admission.connect(path, _LOCK_WAIT_S)) as connection:
            yield connection
    except (sqlite3.Error, DamagedError) as error:
        if isinstance(error, DamagedError) or is_damage(error):
            admission.note_damage(path)
            raise DamagedError(path) from error
        raise


def _rows(connection: sqlite3.Connection, table: str, where: str) -> dict[tuple[object, ...], int]:
    """Each row's values, with its rowid."""
    found = connection.execute(f"SELECT rowid, * FROM {table} WHERE {where}")
    return {row[1:]: row[0] for row in found}


def _size(connection: sqlite3.Connection) -> int:
    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    return int(connection.execute(query).fetchone()[0])


def _discard(path: str) -> None:
    _remove(path_of(path))
    _unmark(path)


def _unmark(path: str) -> None:
    for table in outdated_tables(path):
        os.unlink(_marker(path, table))


def _create(file: str) -> None:
    os.close(os.open(file, os.O_WRONLY | os.O_CREAT, 0o600))


def _remove(file: str, parts: Iterable[str] = _PARTS) -> None:
    for name in filter(os.path.lexists, (file + part for part in parts)):
        os.unlink(name)


def _folder(path: str) -> str:
    return os.path.dirname(os.path.abspath(path))


def _marker(path: str, table: str) -> str:
    return f"{path_of(path)}.outdated-{table}"


def _orphan(path: str) -> str:
    return f"{path_of(path)}.old"


def _mirror_lock(path: str) -> str:
    return f"{path_of(path)}.lock"


def _copy_lock(path: str) -> str:
    return f"{path_of(path)}.new.lock"
