"""Ask about many things in one statement: a list as a table, and the first rows for each."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import msgspec
from sqlalchemy import (
    JSON,
    Column,
    Connection,
    FromClause,
    Integer,
    Subquery,
    Table,
    Text,
    cast,
    column,
    func,
    literal,
    literal_column,
    select,
    true,
    tuple_,
)
from sqlalchemy.dialects.postgresql import JSONB

from oncebitten.store.sql import in_lists

Rows = Iterable[Sequence[object]]


def listed(connection: Connection, like: Iterable[Column[Any]], rows: Rows) -> Subquery:
    """Rows of text and numbers as a table, whose columns are named and typed as these are."""
    given = literal(msgspec.json.encode(list(rows)).decode(), Text)
    is_sqlite = connection.dialect.name == "sqlite"
    each = func.json_each(given) if is_sqlite else func.jsonb_array_elements(cast(given, JSONB))
    row = each.table_valued(column("value", JSON)).c.value
    fields = (cast(row[n].as_string(), one.type).label(one.name) for n, one in enumerate(like))
    return select(*fields).subquery()


def first_of_each(
    connection: Connection,
    places: Subquery,
    table: Table,
    order: Callable[[Any], Sequence[Any]],
    most: int,
) -> tuple[FromClause, Any]:
    """What to select from, and the table's columns there, for its first rows of each place.

    `order` is given those columns. With an index in that order, no other row is read.
    """
    own = table.alias("own")
    first = (
        select(own)
        .where(*(own.c[one.name] == one for one in places.c))
        .order_by(*order(own.c))
        .limit(most)
        .correlate(places)
    )
    if connection.dialect.name != "sqlite":
        beside = first.lateral()
        return places.join(beside, true()), beside.c
    found = table.alias("found")  # it has no LATERAL
    row_ids = first.with_only_columns(literal_column("own.rowid", Integer)).select_from(own)
    return places.join(found, literal_column("found.rowid").in_(row_ids)), found.c


def remove_all(connection: Connection, table: Table, keys: Rows) -> None:
    """Delete the rows with these primary keys."""
    for some in in_lists(keys):
        given = select(listed(connection, table.primary_key, some))
        connection.execute(table.delete().where(tuple_(*table.primary_key).in_(given)))
