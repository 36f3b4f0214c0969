"""Find the rows in a damaged file that are still what their tables call for."""

from __future__ import annotations

import io
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime
from typing import Any

from sqlalchemy import JSON, Boolean, Column, Double, Integer, LargeBinary, Table

from oncebitten.store.schema import Moment, metadata
from oncebitten.store.sqlite_file.pages import Pages, Record, Tree

Row = dict[str, Any]
#: Triggers fill the search's own table again.
TABLES = {table.name: table for table in metadata.sorted_tables if table.name != "search_keys"}


class Salvage:
    def __init__(self, pages: Pages) -> None:
        self._pages = pages
        #: Each table's columns in the order in which they are stored.
        self._columns: dict[str, list[str]] = {}
        self._trees: dict[str, Tree] = {}
        schema = pages.tree(1)
        # With the first page gone, the rest of the schema is known by its look.
        for leaf in schema.leaves if schema.is_whole else [*schema.leaves, *pages.stray_leaves()]:
            for record in filter(None, pages.records(leaf)):
                self._take_definition(record[1])
        self._adopt_strays()

    def is_whole(self, name: str) -> bool:
        """Ask once its `rows` have been taken."""
        return name in self._trees and self._trees[name].is_whole

    def revisions(self) -> list[object]:
        leaves = self._trees.get("alembic_version", Tree()).leaves
        records = (one for leaf in leaves for one in self._pages.records(leaf) if one)
        return [value for _, values in records for value in values]

    def rows(self, table: Table) -> Iterator[Row]:
        tree = self._trees.get(table.name, Tree())
        for leaf in tree.leaves:
            for record in self._pages.records(leaf):
                if row := record and self._row(table, record):
                    yield row
                else:
                    tree.is_whole = False

    def _take_definition(self, values: list[Any]) -> None:
        match values:
            case ["table", str(name), _, int(root), str(sql)] if name not in self._trees:
                if root and sql.startswith("CREATE TABLE"):
                    with suppress(sqlite3.Error, ValueError):
                        self._columns[name] = _columns_in(name, sql)
                        self._trees[name] = self._pages.tree(root)

    def _adopt_strays(self) -> None:
        """A page whose parent is lost goes to the one broken table that its rows fit."""
        names = [name for name, tree in self._trees.items() if not tree.is_whole]
        broken = [TABLES[name] for name in names if name in TABLES]
        if not broken or (free := self._pages.free()) is None:
            return
        for leaf in self._pages.stray_leaves():
            records = [] if leaf in free else list(filter(None, self._pages.records(leaf)))
            takers = [
                table.name
                for table in broken
                if all(len(values) == len(self._columns[table.name]) for _, values in records)
                and any(self._row(table, record) for record in records)
            ]
            if len(takers) == 1:
                self._trees[takers[0]].leaves.append(leaf)

    def _row(self, table: Table, record: Record) -> Row | None:
        """A row from before a column was added lacks it."""
        row_id, values = record
        stored = dict(zip(self._columns[table.name], values, strict=False))
        key, *other_keys = table.primary_key
        if not other_keys and isinstance(key.type, Integer) and stored.get(key.name) is None:
            stored[key.name] = row_id
        try:
            return {
                column.name: checked(column, stored.get(column.name))
                for column in table.c
                if column.name in stored or not (column.nullable or column.server_default)
            }
        except (TypeError, ValueError, RecursionError):
            return None


@contextmanager
def salvaging(path: str) -> Iterator[Salvage]:
    """Nothing in this process may have the file open in SQLite."""
    with ExitStack() as stack:
        file, log = (
            stack.enter_context(open(name, "rb")) if os.path.isfile(name) else io.BytesIO()
            for name in (path, f"{path}-wal")
        )
        yield Salvage(Pages(file, log))


def checked(column: Column[Any], value: Any) -> Any:
    """A value as SQLite stores it. Raises TypeError or ValueError if the column can't hold it."""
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
    elif not isinstance(value, bytes if isinstance(kind, LargeBinary) else str):
        raise TypeError
    return value


def _columns_in(name: str, definition: str) -> list[str]:
    with closing(sqlite3.connect(":memory:")) as scratch:
        scratch.execute(definition)
        return [row[0] for row in scratch.execute("SELECT name FROM pragma_table_info(?)", [name])]
