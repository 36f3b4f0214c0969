"""Notes on a store: in the database, and on this host in small files."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, Literal, TypeVar

import msgspec
from sqlalchemy import Connection, select

from oncebitten.core import durable_files
from oncebitten.core.digest import digest
from oncebitten.core.files import home_folder, write_whole
from oncebitten.store.database import Database, upsert
from oncebitten.store.schema import store_notes

#: unerased  Text was removed that the snapshot, published files or free pages may still hold.
#: scoring basis  See `lessons.scoring_basis`.
#: project names  See `store.projects.called`.
Name = Literal["id", "unerased", "scoring basis", "project names"]

_Value = TypeVar("_Value")


# What a store notes of itself: its id, and work that a killed command may have left undone.


def read_note(database: Database, name: Name) -> str:
    """A note's value, or an empty string."""
    if not database.exists():
        return ""
    with database.read() as connection:
        return note_in(connection, name)


def renew_note(connection: Connection, name: Name) -> None:
    """Give the note a new random value."""
    set_note(connection, name, os.urandom(4).hex())


def set_note(connection: Connection, name: Name, value: str) -> None:
    upsert(connection, store_notes, [{"name": name, "value": value}])


def settle_note(database: Database, name: Name, value: str) -> None:
    """Remove the note, unless another process has renewed it since it was read."""
    if value:
        with database.write() as connection:
            connection.execute(store_notes.delete().filter_by(name=name, value=value))


def store_id(database: Database) -> str:
    """The random id with which this store signs its published entries."""
    if not read_note(database, "id"):
        with database.write() as connection:
            if not note_in(connection, "id"):
                renew_note(connection, "id")
    return read_note(database, "id")


def note_in(connection: Connection, name: Name) -> str:
    return connection.scalar(select(store_notes.c.value).filter_by(name=name)) or ""


# What this host remembers of a store's cycles, in small files under home.


class HostNotes(Generic[_Value]):
    """Values by name. A file that is missing or damaged holds none."""

    def __init__(self, database: Database, subject: str, kind: type[_Value]) -> None:
        # The store in home is still the same store when home is moved.
        store = digest(database.location.removeprefix(home_folder()))[:12]
        self._path = os.path.join(home_folder(), "cycles", f"{subject}-{store}.json")
        self._kind = kind

    def read(self) -> dict[str, _Value]:
        try:
            with open(self._path, "rb") as file:
                plain = json.load(file)
            return {name: msgspec.convert(value, self._kind) for name, value in plain.items()}
        except (OSError, ValueError, AttributeError, RecursionError, msgspec.ValidationError):
            return {}

    def write(self, values: dict[str, _Value]) -> None:
        if values != self.read():
            write_whole(self._path, json.dumps(msgspec.to_builtins(values)).encode())

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the lock on these notes, waiting for it if necessary."""
        with durable_files.locked(f"{self._path.removesuffix('.json')}.lock"):
            yield
