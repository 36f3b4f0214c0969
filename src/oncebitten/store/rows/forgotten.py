"""What was removed and must not come back: the ids of failures, and the keys of calls."""

from __future__ import annotations

from collections.abc import Iterable

from sqlalchemy import Connection, select

from oncebitten.store.database import in_batches, insert
from oncebitten.store.schema import forgotten


def add(connection: Connection, ids: Iterable[str]) -> None:
    if rows := [{"id": one} for one in set(ids) if one]:
        connection.execute(insert(connection, forgotten).on_conflict_do_nothing(), rows)


def among(connection: Connection, ids: Iterable[str]) -> set[str]:
    queries = (select(forgotten).where(forgotten.c.id.in_(batch)) for batch in in_batches(ids))
    return {one for query in queries for one in connection.scalars(query)}


def all_ids(connection: Connection) -> list[str]:
    return sorted(connection.scalars(select(forgotten)))
