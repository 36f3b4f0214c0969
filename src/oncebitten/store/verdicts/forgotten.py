"""What was removed and must not come back: the ids of failures, and the keys of calls."""

from __future__ import annotations

from collections.abc import Iterable

from sqlalchemy import Connection, select

from oncebitten.store.database import insert
from oncebitten.store.schema import forgotten
from oncebitten.store.sql import rows_among


def add(connection: Connection, ids: Iterable[str]) -> None:
    if rows := [{"id": one} for one in set(ids) if one]:
        connection.execute(insert(connection, forgotten).on_conflict_do_nothing(), rows)


def among(connection: Connection, ids: Iterable[str]) -> set[str]:
    found = rows_among(connection, "SELECT id FROM forgotten WHERE id IN :among", ids)
    return {row[0] for row in found}


def all_ids(connection: Connection) -> list[str]:
    return sorted(connection.scalars(select(forgotten)))
