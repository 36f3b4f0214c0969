"""A read-only `sqlite3` connection. Any fault is left for `Database` to report."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeAlias

from oncebitten.core.files import database_file
from oncebitten.store.migrations import REVISION
from oncebitten.store.sqlite_file import admission

if TYPE_CHECKING:
    from oncebitten.store.database import Database

Store: TypeAlias = "Database | FastConnection"
_FILE_URL = "sqlite:///"
_LOCK_WAIT_S = 1


class FastConnection:
    """Reads one moment of the store, and never writes."""

    def __init__(self, path: str) -> None:
        self.location = path
        self._connection: sqlite3.Connection | None = None

    @staticmethod
    def at_default() -> FastConnection | None:
        """A connection to the default store. None unless that is a plain SQLite path."""
        url = os.environ.get("ONCEBITTEN_DATABASE_URL")
        if url and (not url.startswith(f"{_FILE_URL}/") or {"?", "%"} & set(url)):
            return None
        return FastConnection(url.removeprefix(_FILE_URL) if url else database_file())

    def exists(self) -> bool:
        return admission.exists(self.location)

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """A read transaction. Raises unless the store is sound and at exactly this revision."""
        if self._connection is None:
            admission.check_not_noted(self.location)
            if admission.examine(self.location, REVISION, _LOCK_WAIT_S) != REVISION:
                raise sqlite3.DatabaseError
            self._connection = admission.connect(self.location, _LOCK_WAIT_S)
            self._connection.execute("BEGIN")
        yield self._connection
