"""Publish a snapshot: as this host's file, and in a shared database for the other hosts."""

from __future__ import annotations

import os
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager

from sqlalchemy import (
    Connection,
    select,
)

from oncebitten.core.durable_files import drop_drafts_of, locked
from oncebitten.core.files import home_folder, write_whole
from oncebitten.store import snapshot
from oncebitten.store.database import Database
from oncebitten.store.schema import snapshot_parts
from oncebitten.store.snapshot import version_in

_PART_BYTES = 1 << 20
_VERSION = select(snapshot_parts.c.version).filter_by(number=0)


def publish(database: Database, connection: Connection, content: bytes) -> None:
    """Save a snapshot. Call it within `derive`, so an older one never replaces a newer one."""
    if database.is_shared:
        _save_shared_snapshot(connection, content)
    else:
        write_whole(snapshot.path_in(home_folder()), content)


def lacks_snapshot(database: Database) -> bool:
    """Whether a SQLite store has no snapshot. A shared one has a copy for `catch_up` to fetch."""
    is_own = not database.is_shared and database.exists()
    return is_own and not os.path.exists(snapshot.path_in(home_folder()))


def catch_up(database: Database, at_hand: bytes = b"") -> None:
    """Give this host the latest snapshot of a shared database, which may be the one `at_hand`."""
    if not database.is_shared:
        return
    path = snapshot.path_in(home_folder())
    with database.read() as connection:
        if not _newer_version(connection):
            return
    with _fetch_lock(path), database.read() as connection:
        if version := _newer_version(connection):
            is_at_hand = version == snapshot.version_in(at_hand)
            write_whole(path, at_hand if is_at_hand else _shared_snapshot_pieces(connection))


def drop_snapshot_drafts(database: Database) -> None:
    """Remove the drafts of killed processes, under the lock that a live writer holds."""
    path = snapshot.path_in(home_folder())
    with _fetch_lock(path) if database.is_shared else database.write():
        drop_drafts_of(path)


def _fetch_lock(path: str) -> AbstractContextManager[bool]:
    """Held while this host writes its copy of a shared database's snapshot."""
    return locked(f"{path}.lock")


def _newer_version(connection: Connection) -> str:
    """The version of the database's snapshot, or empty if this host has it already."""
    version = _shared_snapshot_version(connection)
    with snapshot.Snapshot(home_folder()) as own:
        return "" if version == own.version() else version


def _shared_snapshot_version(connection: Connection) -> str:
    return connection.scalar(_VERSION) or ""


def _save_shared_snapshot(connection: Connection, content: bytes) -> None:
    if _shared_snapshot_version(connection) != version_in(content):
        packed = zlib.compress(content, 1)
        parts = (packed[at : at + _PART_BYTES] for at in range(0, len(packed), _PART_BYTES))
        rows = [{"number": number, "content": part} for number, part in enumerate(parts)]
        connection.execute(snapshot_parts.delete())
        connection.execute(snapshot_parts.insert().values(version=version_in(content)), rows)


def _shared_snapshot_pieces(connection: Connection) -> Iterator[bytes]:
    """The snapshot, a little at a time."""
    unpacker = zlib.decompressobj()
    for part in connection.scalars(select(snapshot_parts.c.content).order_by("number")):
        while part:
            yield unpacker.decompress(part, _PART_BYTES)
            part = unpacker.unconsumed_tail
    yield unpacker.flush()
