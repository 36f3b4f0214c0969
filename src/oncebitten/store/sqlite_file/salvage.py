"""Read the rows that plain SQL can still reach in a file that may be damaged.

The `sqlite3` program's `.recover` may reach more, which is why a file that was not wholly read is
left for a person to delete.
"""

from __future__ import annotations

import json
import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from typing import Any

from sqlalchemy import JSON, Boolean, Column, Double, Integer, Table

from oncebitten.store.database_faults import is_lack_of_room
from oncebitten.store.migrations import old_verdict_tables
from oncebitten.store.schema import Moment, calls, metadata, verdicts
from oncebitten.store.sqlite_file import admission

Row = dict[str, Any]
#: Triggers fill the search's own table again, and a synthesis the others.
_DERIVED = (
    "search_keys",
    "learning_sums",
    "snapshot_items",
    "snapshot_entries",
    "snapshot_versions",
    "touched",
    "watched",
)
TABLES = {table.name: table for table in metadata.sorted_tables if table.name not in _DERIVED}
_ROWID_LIMIT = 1 << 63
_LOCK_WAIT_S = 5
#: These say nothing about the file's content, so a later attempt may read more.
_OBSTACLES = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)


class Salvage:
    def __init__(self, connection: sqlite3.Connection, *, is_latest: bool = True) -> None:
        """`is_latest` is false for a file whose log is lost: any table may then lack rows."""
        self._connection, self._is_latest = connection, is_latest
        self._whole: set[str] = set()
        connection.row_factory = sqlite3.Row
        if sys.version_info >= (3, 12):  # Apple's SQLite would ignore the next line
            connection.setconfig(sqlite3.SQLITE_DBCONFIG_DEFENSIVE, False)
        self._query("PRAGMA writable_schema = ON")  # also lets a file that is cut short be read
        self._query("PRAGMA cell_size_check = ON")

    def is_whole(self, name: str) -> bool:
        """Whether all of a table's rows were read. Valid only after `rows` is exhausted."""
        holders, old = {name}, old_verdict_tables.COLUMNS
        if name not in TABLES:  # a kind of verdict; a file with the old tables has no later kind
            holders |= {"verdicts", *(() if name in old else old)}
        return self._is_latest and not self._whole.isdisjoint(holders)

    def revisions(self) -> list[object]:
        return [row[0] for row in self._query("SELECT * FROM alembic_version") or ()]

    def rows(self, table: Table) -> Iterator[Row]:
        yield from self._rows(table, table.name, "*")
        if table is verdicts and table.name not in self._whole:
            for name, columns in old_verdict_tables.COLUMNS.items():
                renamed = ", ".join(f"{old} AS {new}" for new, old in columns.items())
                yield from self._rows(table, name, renamed)

    def _rows(self, table: Table, name: str, columns: str) -> Iterator[Row]:
        """Yield a table's rows, one query each, since a scan would end at the first bad page."""
        query = f"SELECT rowid AS _rowid, {columns} FROM {name} WHERE rowid >= ? ORDER BY 1 LIMIT 1"
        rowid = gap_start = -_ROWID_LIMIT if table is calls else 0
        count = 0
        while rowid < _ROWID_LIMIT and (found := self._query(query, rowid)) != []:
            if found is None or found[0][0] < rowid:
                rowid += 1 + (rowid - gap_start) // 32  # longer steps through a longer gap
                continue
            rowid = gap_start = found[0][0] + 1
            if row := _checked_row(table, dict(found[0])):
                count += 1
                yield row
        total = self._query(f"SELECT count(rowid) FROM {name} NOT INDEXED")
        if total and total[0][0] == count:
            self._whole.add(name)

    def _query(self, sql: str, *values: object) -> list[sqlite3.Row] | None:
        """Run a query. None if it meets damage."""
        try:
            return self._connection.execute(sql, values).fetchall()
        except (sqlite3.Error, UnicodeError, MemoryError) as error:
            if is_lack_of_room(error) or getattr(error, "sqlite_errorcode", 0) & 0xFF in _OBSTACLES:
                raise
            return None


@contextmanager
def open_damaged(path: str) -> Iterator[Salvage]:
    """Open a damaged database, changing neither the file nor its log."""
    has_log = bool(admission.size_of(admission.log_of(path)))
    # SQLite deletes the log of an empty file.
    uses_log = has_log and bool(admission.size_of(path)) and admission.is_log_readable(path)
    with closing(_connect(path, as_frozen=not uses_log)) as connection:
        yield Salvage(connection, is_latest=uses_log or not has_log)


@contextmanager
def open_backup(path: str) -> Iterator[Salvage]:
    """Open a backup. Not as immutable, so that SQLite rolls back an interrupted write."""
    with closing(_connect(path, as_frozen=False)) as connection:
        yield Salvage(connection)


def _connect(path: str, *, as_frozen: bool) -> sqlite3.Connection:
    """A file that is missing reads as one with no tables."""
    if not os.path.isfile(path):
        return sqlite3.connect(":memory:")
    return admission.connect(path, _LOCK_WAIT_S, as_frozen=as_frozen)


def _checked_row(table: Table, stored: Row) -> Row | None:
    """Validate a row, or return None. An old row may lack the columns that were added later."""
    try:
        return {
            column.name: checked(column, stored.get(column.name))
            for column in table.c
            if column.name in stored or not (column.nullable or column.server_default)
        }
    except (TypeError, ValueError, RecursionError):
        return None


def checked(column: Column[Any], value: Any) -> Any:
    """Return a raw SQLite value. Raises TypeError or ValueError if the column can't hold it."""
    kind = column.type
    if value is None and column.nullable:
        return None
    if isinstance(kind, JSON):
        json.loads(value)
    elif isinstance(kind, Moment):
        datetime.fromisoformat(value)
    elif isinstance(kind, Boolean | Integer | Double):
        if not isinstance(value, int | float if isinstance(kind, Double) else int):
            raise TypeError
    elif not isinstance(value, str):
        raise TypeError
    return value
