"""Keep this host's snapshot file a copy of the database's."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager, suppress

from sqlalchemy import Connection

from oncebitten.core.durable_files import drop_drafts_of, locked
from oncebitten.core.errors import OncebittenError
from oncebitten.core.files import home_folder
from oncebitten.store import snapshot, snapshot_rows
from oncebitten.store.database import Database
from oncebitten.store.snapshot_writer import amend, held_version, replace, table_of

_NAME = "snapshot"


def catch_up(database: Database) -> None:
    """Write what has changed since the file's version, or else all."""
    if not database.exists():
        return
    home = home_folder()
    with database.read() as connection:
        if not is_behind(connection):
            return
    with _copy_lock(), database.read() as connection:
        version, held = snapshot_rows.latest_version(connection), held_version(home, _NAME)
        if version == held:
            return
        if (changes := snapshot_rows.changes_since(connection, held)) is not None:
            with suppress(OncebittenError):  # it is damaged
                amend(home, _NAME, changes, version)
                return
        replace(home, _NAME, table_of(snapshot_rows.all_entries(connection), version))


def is_behind(connection: Connection) -> bool:
    return snapshot_rows.latest_version(connection) not in ("", held_version(home_folder(), _NAME))


def note_scoring() -> None:
    """Patterns were scored just now, whichever moment that was for, and whatever came of it."""
    with suppress(OSError):
        os.utime(_changes_path())


def last_scoring() -> float:
    """By this machine's clock. 0 if there is no snapshot."""
    try:
        return os.path.getmtime(_changes_path())
    except OSError:
        return 0


def _changes_path() -> str:
    return snapshot.changes_of(snapshot.path_in(home_folder()))


def drop_snapshot_drafts() -> None:
    """Remove the drafts of killed processes, under the lock that a live writer holds."""
    path = snapshot.path_in(home_folder())
    with _copy_lock():
        drop_drafts_of(path)


def _copy_lock() -> AbstractContextManager[bool]:
    return locked(f"{snapshot.path_in(home_folder())}.lock")
