"""What a store notes of itself: its id, and work that a killed command may have left undone."""

from __future__ import annotations

import os
from typing import Literal

from sqlalchemy import Connection, select

from oncebitten.store.database import Database, upsert
from oncebitten.store.schema import store_notes

#: unsynthesized  Captures were stored that the patterns and the snapshot may lack.
#: unerased       Text was removed that the snapshot, published files or free pages may still hold.
Name = Literal["id", "unsynthesized", "unerased"]


def read(database: Database, name: Name) -> str:
    """Empty if there is no such note."""
    if not database.exists():
        return ""
    with database.read() as connection:
        return _value(connection, name)


def renew(connection: Connection, name: Name) -> None:
    """Give the note a new random value."""
    upsert(connection, store_notes, [{"name": name, "value": os.urandom(4).hex()}])


def settle(database: Database, name: Name, value: str) -> None:
    """Remove the note, unless another process has renewed it since it was read."""
    if value:
        with database.write() as connection:
            connection.execute(store_notes.delete().filter_by(name=name, value=value))


def store_id(database: Database) -> str:
    """What this store signs its published entries with. It says nothing of the user."""
    if not read(database, "id"):
        with database.write() as connection:
            if not _value(connection, "id"):
                renew(connection, "id")
    return read(database, "id")


def _value(connection: Connection, name: Name) -> str:
    return connection.scalar(select(store_notes.c.value).filter_by(name=name)) or ""
