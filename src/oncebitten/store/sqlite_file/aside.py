"""Prove that a database is damaged, move it aside, and put another in its place.

The note beside it keeps every other process out, and names the folder that it goes to. So a
rebuild that is killed at any point can start again.
"""

from __future__ import annotations

import glob
import mmap
import os
import shutil
import sqlite3
import time
from collections.abc import Collection
from contextlib import closing, suppress
from pathlib import Path

from oncebitten.core.durable_files import flush, write_durably
from oncebitten.core.files import home_folder
from oncebitten.store.database_faults import DamagedError, is_damage
from oncebitten.store.migrations import REVISION
from oncebitten.store.schema import metadata
from oncebitten.store.sql import in_lists
from oncebitten.store.sqlite_file import admission
from oncebitten.store.sqlite_file.salvage import checked

_LOCK_WAIT_S = 1
#: SQLite 3.44.0 to 3.45.0 needs to write to check the search index, which it checks last.
_COULD_NOT_CHECK = "attempt to write a readonly database"
#: The file itself goes last: while it is there, the move is unfinished.
_PARTS = ("-wal", "-shm", "-journal", "")
#: An empty file, in a folder whose database holds nothing of value that its successor lacks.
_RECOVERED = "recovered"


def is_damaged(path: str) -> bool:
    """Check the whole file. Only corruption counts; a newer store raises RefusedError."""
    try:
        revision = admission.examine(path, REVISION, _LOCK_WAIT_S)
        with closing(admission.connect(path, _LOCK_WAIT_S)) as connection:
            return not (is_sound(connection) if revision == REVISION else _is_intact(connection))
    except DamagedError:
        return True
    except (sqlite3.Error, OSError) as error:
        return is_damage(error)


def is_sound(connection: sqlite3.Connection) -> bool:
    """Check the structure and values of a current database. Damage may also raise sqlite3.Error."""
    return _is_intact(connection) and all(
        _has_valid_values(connection, one) for one in metadata.tables
    )


def are_sound(connection: sqlite3.Connection, parts: Collection[tuple[str, str]]) -> bool:
    """As `is_sound`, for some tables, each with a condition on the rows that are to be read."""
    is_intact = all(_is_intact(connection, name) for name in dict(parts))
    return is_intact and all(_has_valid_values(connection, *part) for part in parts)


def is_ours(path: str) -> bool:
    """Whether the file is oncebitten's. A URL may name another by mistake, which must not move."""
    if os.path.dirname(os.path.abspath(path)) == home_folder() or not admission.size_of(path):
        return True
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
        return content.find(b"session_learnings") >= 0


def is_unfinished(path: str) -> bool:
    """Whether a move was begun, and nothing has taken the file's place."""
    old = _noted(path)
    return bool(old) and os.path.exists(old) != os.path.exists(path)


def begin(path: str, now: float) -> None:
    moment = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(now))
    name = f"{Path(path).resolve().name}.damaged-{moment}-{os.urandom(3).hex()}"
    write_durably(admission.note_of(path), os.fsencode(name))


def move(path: str) -> str:
    """Move the database to the folder that `begin` chose, and return its new path."""
    real, old = os.path.realpath(path), _noted(path)
    os.makedirs(os.path.dirname(old), 0o700, exist_ok=True)
    for part in _PARTS:
        if not os.path.lexists(old + part):
            with suppress(FileNotFoundError):
                os.rename(real + part, old + part)
    flush(os.path.dirname(old))
    return old


def put_in_place(draft: str, path: str) -> None:
    """Rename the draft to be the database. It must be closed, so that it has no log."""
    real = os.path.realpath(path)
    flush(draft)
    os.rename(draft, real)
    flush(os.path.dirname(real))


def lift_note(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(admission.note_of(path))


def folders(path: str) -> list[str]:
    """The folders of the databases that were set aside, oldest first."""
    return sorted(glob.glob(f"{glob.escape(os.path.realpath(path))}.damaged-*"))


def mark_recovered(old: str) -> None:
    Path(old).with_name(_RECOVERED).touch(0o600)


def is_recovered(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, _RECOVERED))


def delete_recovered(path: str) -> list[str]:
    """Delete the folders that were fully recovered.

    Return the rest: each may hold the only copy of something.
    """
    for folder in filter(is_recovered, folders(path)):
        with suppress(OSError):
            # The mark goes last, so that a run that is killed here can be finished.
            for name in set(os.listdir(folder)) - {_RECOVERED}:
                os.unlink(os.path.join(folder, name))
            shutil.rmtree(folder)
    return folders(path)


def _noted(path: str) -> str:
    real = Path(os.path.realpath(path))
    with suppress(OSError, ValueError):
        name = os.fsdecode(Path(admission.note_of(path)).read_bytes())
        if name.startswith(f"{real.name}.damaged-"):
            return str(real.with_name(name) / real.name)
    return ""


def _is_intact(connection: sqlite3.Connection, table: str = "") -> bool:
    (verdict,) = connection.execute(f"PRAGMA integrity_check({table or 1})").fetchone()
    return bool(verdict == "ok" or verdict.endswith(_COULD_NOT_CHECK))


def _has_valid_values(connection: sqlite3.Connection, name: str, where: str = "true") -> bool:
    """Whether each value is valid. SQLite has no checksums, so it misses damage inside a text."""
    columns = metadata.tables[name].c
    names = ", ".join(f'"{column.name}"' for column in columns)
    try:
        for rows in in_lists(connection.execute(f"SELECT {names} FROM {name} WHERE {where}"), 100):
            for column, values in zip(columns, zip(*rows, strict=True), strict=True):
                for value in set(values):
                    checked(column, value)
    except (TypeError, ValueError):
        return False
    return True
