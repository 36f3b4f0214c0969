"""Send many rows to PostgreSQL as one JSON value.

With a statement for each row, the driver and the planner take several times as long as storing it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Literal, TypeAlias

import msgspec
from sqlalchemy import JSON, Column, Connection, Dialect, Table

from oncebitten.store.schema import Moment
from oncebitten.store.sql import in_lists

#: What becomes of a row whose key is stored already.
OnConflict: TypeAlias = Literal["fail", "skip", "replace"]
_ROWS_AT_ONCE = 2000


def insert(
    connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]], on_conflict: OnConflict
) -> None:
    """All rows have the columns of the first."""
    names = tuple(name for name in rows[0] if name in table.c)
    statement = _statement(connection.dialect, table, names, on_conflict)
    converters = [(name, convert) for name in names if (convert := _converter(table.c[name]))]
    key = table.primary_key.columns.keys()
    for some in in_lists(map(dict, rows), _ROWS_AT_ONCE):
        for row in some:
            for name, convert in converters:
                if row[name] is not None:
                    row[name] = convert(row[name])
        if on_conflict == "replace":  # one statement may not change a row twice
            some = list({tuple(row[name] for name in key): row for row in some}.values())
        connection.exec_driver_sql(statement, (_encode(some).decode(),))


@lru_cache(maxsize=128)
def _statement(
    dialect: Dialect, table: Table, names: tuple[str, ...], on_conflict: OnConflict
) -> str:
    columns = {f'"{name}"': table.c[name].type for name in names}
    # JSON travels as text: PostgreSQL stores an escaped NUL in it, but will not parse one.
    fields = (
        f"{name} {'text' if isinstance(kind, JSON) else kind.compile(dialect)}"
        for name, kind in columns.items()
    )
    values = (f"{name}::json" if isinstance(kind, JSON) else name for name, kind in columns.items())
    key = ", ".join(f'"{column.name}"' for column in table.primary_key)
    changes = ", ".join(f"{name} = excluded.{name}" for name in columns)
    ending = {
        "fail": "",
        "skip": "ON CONFLICT DO NOTHING",
        "replace": f"ON CONFLICT ({key}) DO UPDATE SET {changes}",
    }
    return f"""
        INSERT INTO {table.name} ({", ".join(columns)}) SELECT {", ".join(values)}
        FROM json_to_recordset(%s::json) AS given ({", ".join(fields)}) {ending[on_conflict]}"""


def _converter(column: Column[Any]) -> Callable[[Any], object] | None:
    if isinstance(column.type, Moment):
        return lambda seconds: datetime.fromtimestamp(seconds, UTC)
    if isinstance(column.type, JSON):  # spaced as `json.dumps` does it
        return lambda value: msgspec.json.format(_encode(value), indent=0).decode()
    return None


def _plain(value: object) -> str:
    if isinstance(value, str):  # of a subclass
        return str(value)
    raise TypeError(f"a {type(value).__name__} can't be stored")


_encode = msgspec.json.Encoder(enc_hook=_plain).encode
