"""Read OpenCode's SQLite database without writing to it or holding up OpenCode."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from oncebitten.clients.opencode.records import (
    Builder,
    Entry,
    MessageInfo,
    Part,
    SessionInfo,
    Times,
)
from oncebitten.clients.records import MAX_RECORD_BYTES, TOO_LONG, Source, UnreadableError
from oncebitten.clients.session_builder import build_session
from oncebitten.core.session import Session
from oncebitten.core.step import Step

R = TypeVar("R")

_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table'"
_SESSIONS = """
    SELECT CAST(id AS TEXT), CAST(parent_id AS TEXT), CAST(directory AS TEXT),
        CAST(time_created AS INTEGER)
    FROM session ORDER BY time_created, id
"""
_MESSAGES = """
    SELECT rowid, CAST(id AS TEXT) FROM message WHERE session_id = ? ORDER BY time_created, id
"""
_PARTS = "SELECT rowid FROM part WHERE message_id = ? ORDER BY id"


def read(source: Source, only_session: str = "") -> Iterator[Step | Session]:
    try:
        with closing(_connect(source.path)) as connection:
            database = _Database(connection, source)
            for info in database.sessions():
                if only_session in ("", info.id, info.parent_id):
                    yield from build_session(database.entries(info), Builder())
    except sqlite3.Error as error:
        # SQLite's own message can quote the schema.
        code = getattr(error, "sqlite_errorname", "SQLITE_ERROR")
        raise UnreadableError(f"a database that can't be read ({code})") from error


def _connect(path: Path) -> sqlite3.Connection:
    path = path.resolve()
    # With no log, no one has the database open, and even a read-only connection would create
    # the log and its index and leave them behind.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    connection = sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True, timeout=2)
    connection.text_factory = lambda data: data.decode(errors="replace")
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_RECORD_BYTES)
    return connection


class _Database:
    def __init__(self, connection: sqlite3.Connection, source: Source) -> None:
        self._connection = connection
        self._source = source

    def sessions(self) -> Iterator[SessionInfo]:
        if not {"session", "message", "part"} <= {name for (name,) in self._rows(_TABLES)}:
            raise UnreadableError("a database, but not OpenCode's")
        for session_id, parent_id, directory, created in self._rows(_SESSIONS):
            yield SessionInfo(session_id or "", parent_id, directory or "", Times(created=created))

    def entries(self, info: SessionInfo) -> Iterator[Entry]:
        yield info
        for message_row, message_id in self._rows(_MESSAGES, info.id):
            for message in self._data("message", message_row, MessageInfo):
                message.id = message_id
                yield message
            for (part_row,) in self._rows(_PARTS, message_id):
                for part in self._data("part", part_row, Part):
                    part.message_id = message_id
                    yield part

    def _data(self, table: str, row: int, schema: type[R]) -> list[R]:
        try:
            found = self._rows(f"SELECT CAST(data AS BLOB) FROM {table} WHERE rowid = ?", row)
        except sqlite3.DataError:
            self._source.damage.note(TOO_LONG, row)
            return []
        return self._source.decode_row(found[0][0] or b"", row, schema) if found else []

    def _rows(self, query: str, *values: object) -> list[Any]:
        """All at once: an unfinished query would keep OpenCode from folding in its log."""
        return self._connection.execute(query, values).fetchall()
