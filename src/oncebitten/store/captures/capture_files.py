"""Which capture files each host has indexed, as rows."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable

from sqlalchemy import Connection, select

from oncebitten.core.files import home_folder, write_whole
from oncebitten.store.captures.stamps import stamp_of
from oncebitten.store.database import Database, in_batches, upsert
from oncebitten.store.fast import capture_files as indexed_files
from oncebitten.store.fast.capture_files import IndexedFile
from oncebitten.store.schema import capture_files, sources


def this_host(database: Database) -> str:
    """This host's id in a shared store, else empty.

    It is random and kept in the home folder, since containers share host names and paths.
    """
    if not database.is_shared:
        return ""
    path = os.path.join(home_folder(), "host-id")
    if not os.path.exists(path):
        with database.write():
            if not os.path.exists(path):
                write_whole(path, os.urandom(8).hex().encode())
    with open(path, "rb") as file:
        return file.read(64).strip().hex()


def of_failures(connection: Connection, failure_ids: Iterable[str]) -> dict[str, list[str]]:
    """The paths of each failure's files, on whichever host."""
    found: dict[str, list[str]] = {}
    for batch in in_batches(failure_ids):
        query = select(capture_files).where(capture_files.c.failure_id.in_(batch))
        for row in connection.execute(query):
            found.setdefault(row.failure_id, []).append(row.path)
    return found


def save(connection: Connection, host: str, files: Iterable[IndexedFile]) -> None:
    upsert(connection, capture_files, [file._asdict() | {"host": host} for file in files])


def remove(connection: Connection, host: str, paths: Iterable[str]) -> None:
    for batch in in_batches(paths):
        theirs = capture_files.c.host == host, capture_files.c.path.in_(batch)
        connection.execute(capture_files.delete().where(*theirs))


def mark_unread(connection: Connection, failure_ids: Iterable[str]) -> None:
    """Force the failures' files to be read again, even if their stamps seem unchanged."""
    for batch in in_batches(failure_ids):
        theirs = capture_files.c.failure_id.in_(batch)
        connection.execute(capture_files.update().where(theirs), {"stamp": ""})


def forget_folders(connection: Connection, host: str) -> None:
    """Force a full scan of each of the host's folders next time."""
    theirs = sources.c.path.startswith(indexed_files.folder_key(host, ""), autoescape=True)
    connection.execute(sources.delete().where(theirs))


def is_edited(database: Database, failure_id: str) -> bool:
    """Whether a file of this failure has changed since it was indexed."""
    host = this_host(database)
    with database.read() as connection:
        files = indexed_files.of_failures(connection, host, [failure_id])
    return any(stamp_of(file.path) != file.stamp for file in files)


def paths_here(database: Database, failure_ids: Collection[str]) -> dict[str, list[str]]:
    """The files of these failures that this host can reach now, by failure."""
    host = this_host(database)
    with database.read() as connection:
        files = indexed_files.of_failures(connection, host, failure_ids)
    found: dict[str, list[str]] = {}
    for file in files:
        if os.path.lexists(file.path):
            found.setdefault(file.failure_id, []).append(file.path)
    return found
