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
    Message,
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
_VERSION_1, _VERSION_2 = {"session", "message", "part"}, {"session_v2", "session_message"}
_SESSIONS = """
    SELECT CAST(id AS TEXT), CAST(parent_id AS TEXT), CAST(directory AS TEXT),
        CAST(time_created AS INTEGER)
    FROM {table}
"""
_MESSAGES = """
    SELECT rowid, CAST(id AS TEXT) FROM message WHERE session_id = ? ORDER BY time_created, id
"""
_PARTS = "SELECT rowid FROM part WHERE message_id = ? ORDER BY id"
#: A fork starts with copies of its origin's messages. Its calls and replies count there.
_WHOLE_MESSAGES = """
    SELECT message.rowid, CAST(message.id AS TEXT), CAST(message.type AS TEXT)
    FROM session_message AS message JOIN session_v2 AS own ON own.id = message.session_id
    WHERE own.id = ? AND (
        message.type = 'user' OR message.time_created >= own.time_created
        OR NOT EXISTS (SELECT 1 FROM session_v2 WHERE id = own.fork_session_id)
    )
    ORDER BY message.seq
"""
_LOOSE_PARTS = "SELECT rowid FROM session_part WHERE message_id = ? ORDER BY ordinal"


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
    """OpenCode 2 keeps version 1's tables, and copies their rows into its own under the same ids.

    Either version may then carry a session on, so both are read, and each message once.
    """

    def __init__(self, connection: sqlite3.Connection, source: Source) -> None:
        self._connection = connection
        self._source = source
        self._tables = {name for (name,) in self._rows(_TABLES)}

    def sessions(self) -> Iterator[SessionInfo]:
        tables = {"session_v2": _VERSION_2, "session": _VERSION_1}
        if not (present := [name for name, needed in tables.items() if needed <= self._tables]):
            raise UnreadableError("a database, but not OpenCode's")
        rows = {row[0]: row for name in present for row in self._rows(_SESSIONS.format(table=name))}
        in_order = sorted(rows.values(), key=lambda row: (row[3] or 0, row[0] or ""))
        for session_id, parent_id, directory, created in in_order:
            yield SessionInfo(session_id or "", parent_id, directory or "", Times(created=created))

    def entries(self, info: SessionInfo) -> Iterator[Entry]:
        yield info
        old = self._rows(_MESSAGES, info.id) if self._tables >= _VERSION_1 else []
        for message_row, message_id in old:
            for message in self._data("message", message_row, MessageInfo):
                message.id = message_id
                yield message
            for (part_row,) in self._rows(_PARTS, message_id):
                for part in self._data("part", part_row, Part):
                    part.message_id = message_id
                    yield part
        if self._tables >= _VERSION_2:
            yield from self._whole_messages(info.id, {message_id for _, message_id in old})

    def _whole_messages(self, session_id: str, known: set[str]) -> Iterator[Message]:
        for row, message_id, kind in self._rows(_WHOLE_MESSAGES, session_id):
            for message in (
                () if message_id in known else self._data("session_message", row, Message)
            ):
                message.id, message.type = message_id or "", kind or ""
                # Until a reply is complete, its parts are in a table of their own.
                if kind == "assistant" and "session_part" in self._tables:
                    rows = self._rows(_LOOSE_PARTS, message_id)
                    parts = [one for (at,) in rows for one in self._data("session_part", at, Part)]
                    message.content = parts or message.content
                self._source.checked(Message(type=message.type))  # the row's data has no type
                yield message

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
