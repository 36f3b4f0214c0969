"""Run one SQL text on a connection of either SQLAlchemy or `sqlite3`."""

from __future__ import annotations

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast

from oncebitten.core.moments import unix_seconds
from oncebitten.store.database_faults import stored_json

if TYPE_CHECKING:
    from sqlalchemy import Connection

Reader: TypeAlias = "Connection | sqlite3.Connection"
_PARAMETER = re.compile(r"(?<= ):(\w+)")
_VALUES_PER_QUERY = 900

_VALUES_PER_LIST = 5000
_Value = TypeVar("_Value")


def rows(connection: Reader, sql: str, **values: object) -> list[Sequence[Any]]:
    return list(each_row(connection, sql, **values))


def each_row(connection: Reader, sql: str, **values: object) -> Iterable[Sequence[Any]]:
    """Run a query. A parameter is a space, a colon and its name; a list may follow IN."""
    if driver := sqlite_of(connection):
        given: list[object] = []

        def bind(match: re.Match[str]) -> str:
            value = values[match[1]]
            given.extend(value if isinstance(value, list) else [value])
            return f"({','.join('?' * len(value))})" if isinstance(value, list) else "?"

        return driver.execute(_PARAMETER.sub(bind, sql), given)
    from sqlalchemy import text

    query = text(re.sub(r" IN (:\w+)", r" = ANY(\1)", sql))
    return cast("Connection", connection).execute(query, values).all()


def rows_among(
    connection: Reader, sql: str, among: Iterable[object], **values: object
) -> list[Sequence[Any]]:
    """For SQL with `IN :among`, where there may be more values than one query takes."""
    batches = in_lists(dict.fromkeys(among), _VALUES_PER_QUERY)
    return [row for batch in batches for row in rows(connection, sql, among=batch, **values)]


def sqlite_of(connection: Reader) -> sqlite3.Connection | None:
    """The underlying `sqlite3` connection, or None on PostgreSQL."""
    if isinstance(connection, sqlite3.Connection):
        return connection
    driver = connection.connection.driver_connection
    return driver if isinstance(driver, sqlite3.Connection) else None


def numbers(values: Iterable[int]) -> str:
    """Format integers as the list that follows IN. With none, the list matches nothing."""
    return f"({', '.join(map('{:d}'.format, values)) or '-1'})"


def moment_in(value: str | datetime) -> float:
    """A stored time in Unix seconds. SQLite gives text, and PostgreSQL a datetime."""
    moment = datetime.fromisoformat(value) if isinstance(value, str) else value
    return unix_seconds(moment)


def json_in(value: object) -> Any:
    return stored_json(json.loads, value) if isinstance(value, str) else value


# Batching, without SQLAlchemy.


def in_lists(values: Iterable[_Value], size: int = _VALUES_PER_LIST) -> Iterator[list[_Value]]:
    """Yield the values lazily, in lists of at most `size`."""
    rest = iter(values)
    while some := list(islice(rest, size)):
        yield some
