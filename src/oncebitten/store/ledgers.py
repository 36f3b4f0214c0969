"""The tables of spending, feedback and other counts, as plain rows for export and sync.

A row names its project by key. A column's name is part of the export format.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import Annotated, Any

import msgspec
from sqlalchemy import JSON, Boolean, Column, Connection, Double, Integer, Table, select

from oncebitten.store import export_format
from oncebitten.store.database import in_batches, insert, upsert
from oncebitten.store.schema import Moment, metadata
from oncebitten.store.sql import in_lists
from oncebitten.store.touched import SCORED, touch

#: Each with its columns that hold words, and so may hold a secret. The rest are ids and numbers.
LEDGERS = {
    "hits": (),
    "session_starts": ("agent_name",),
    "injections": ("agent_name",),
    "uses": (),
    "reports": ("path", "transcript"),
    "spending": ("agent_name",),
    "overspends": ("agent_name",),
    "job_runs": (),
    "llm_spend": ("model",),
    "llm_analyses": ("context", "tried", "failed_because", "solution", "tags"),
    "pattern_summaries": ("text",),
}
_KINDS = {
    "injections": "hint|briefing",
    "uses": "followed|unaided|worked|failed",
}
_Name = Annotated[str, msgspec.Meta(pattern=r"^[\w :.,-]{0,200}\Z")]
_Amount = Annotated[float, msgspec.Meta(ge=0, lt=1e12)]
Row = dict[str, Any]


def records(
    connection: Connection, keys: Mapping[int, str], session_ids: Collection[str] | None
) -> Iterator[export_format.RowsRecord]:
    """Yield the rows of these projects and sessions; with None for sessions, the store's too."""

    def is_wanted(table: Table, row: Mapping[Any, Any]) -> bool:
        if row.get("project_id") is not None:
            return row["project_id"] in keys
        return session_ids is None or row.get(_session_column(table)) in session_ids

    for name in LEDGERS:
        table = metadata.tables[name]
        stored = connection.execute(select(table).order_by(*table.primary_key)).mappings()
        rows = (plain(table, row, keys) for row in stored if is_wanted(table, row))
        yield from (export_format.RowsRecord(name, some) for some in in_lists(rows, 500))


def of_sessions(
    connection: Connection, name: str, session_ids: Collection[str], keys: Mapping[int, str]
) -> Iterator[Row]:
    table = metadata.tables[name]
    for batch in in_batches(session_ids):
        query = select(table).where(table.c.session_id.in_(batch)).order_by(*table.primary_key)
        yield from (plain(table, row, keys) for row in connection.execute(query).mappings())


def plain(table: Table, row: Mapping[Any, Any], keys: Mapping[int, str]) -> Row:
    found: Row = {}
    for column in table.c:
        value = row[column.name]
        if column.name == "project_id":
            found["project"] = keys.get(value)
        elif isinstance(column.type, Moment) and value is not None:
            found[column.name] = export_format.Moment(value)
        else:
            found[column.name] = value
    return found


def checked(record: export_format.RowsRecord) -> list[Row]:
    """Validate rows, or raise msgspec.ValidationError. A later version's table gives none."""
    if record.table not in LEDGERS:
        return []
    rows = export_format.converted(record.rows, list[_row_type(record.table)])  # type: ignore[misc]
    return [msgspec.structs.asdict(row) for row in rows]


def redacted(name: str, row: Row, redact: Callable[[str], str]) -> Row:
    def safe(value: Any) -> Any:
        return list(map(redact, value)) if isinstance(value, list) else value and redact(value)

    return row | {column: safe(row[column]) for column in LEDGERS[name]}


def add(
    connection: Connection, name: str, rows: Sequence[Row], project_ids: Mapping[str, int]
) -> None:
    """Insert rows, skipping those that are stored already."""
    table = metadata.tables[name]
    if "project_id" in table.c:
        rows = [row | {"project_id": project_ids.get(row["project"])} for row in rows]
    if rows:
        values = [{column.name: row[column.name] for column in table.c} for row in rows]
        connection.execute(insert(connection, table).on_conflict_do_nothing(), values)
        touch(connection, (row["fingerprint"] for row in rows if name in SCORED))


def overwrite(
    connection: Connection, name: str, rows: Sequence[Row], project_ids: Mapping[str, int]
) -> None:
    """Upsert rows into a table that has a project id. Of two with one key, the last wins."""
    table, latest = metadata.tables[name], {}
    for row in rows:
        values = row | {"project_id": project_ids[row["project"]]}
        key = tuple(values[column.name] for column in table.primary_key)
        latest[key] = {column.name: values[column.name] for column in table.c}
    upsert(connection, table, list(latest.values()))
    touch(connection, (row["fingerprint"] for row in rows if name in SCORED))


def remove_of_sessions(connection: Connection, name: str, session_ids: Collection[str]) -> None:
    table = metadata.tables[name]
    for batch in in_batches(session_ids):
        theirs = table.c.session_id.in_(batch)
        if name in SCORED:
            touch(connection, connection.scalars(select(table.c.fingerprint).where(theirs)))
        connection.execute(table.delete().where(theirs))


def redact(
    connection: Connection,
    project_id: int,
    session_ids: Collection[str],
    text: Callable[[str], str],
) -> set[str]:
    """Redact one project's text columns, and return the sessions whose rows changed."""
    changed = set()
    for name in filter(LEDGERS.get, LEDGERS):
        table = metadata.tables[name]
        places = [table.c.project_id == project_id] if "project_id" in table.c else []
        if (owner := table.c.get(_session_column(table))) is not None:
            places += [owner.in_(batch) for batch in in_batches(session_ids)]
        for place in places:
            for row in map(dict, connection.execute(select(table).where(place)).mappings().all()):
                if (safe := redacted(name, row, text)) != row:
                    key = {column.name: row[column.name] for column in table.primary_key}
                    connection.execute(table.delete().filter_by(**key))
                    connection.execute(insert(connection, table).on_conflict_do_nothing(), safe)
                    changed.add(row.get("session_id", ""))
    return changed - {""}


def follow(connection: Connection, project_id: int, old: str, new: str) -> None:
    """Move the ledger rows of fingerprint `old` to `new`."""
    for name in ("hits", "injections", "uses", "llm_analyses"):
        table, place = metadata.tables[name], {"project_id": project_id, "fingerprint": old}
        found = connection.execute(select(table).filter_by(**place)).mappings().all()
        if rows := [{**row, "fingerprint": new} for row in found]:
            connection.execute(table.delete().filter_by(**place))
            connection.execute(insert(connection, table).on_conflict_do_nothing(), rows)


def _session_column(table: Table) -> str:
    return "subject" if "subject" in table.c else "session_id"


@cache
def _row_type(name: str) -> type[msgspec.Struct]:
    fields = [
        ("project" if column.name == "project_id" else str(column.name), _type_of(name, column))
        for column in metadata.tables[name].c
    ]
    return msgspec.defstruct(name, fields)


def _type_of(name: str, column: Column[Any]) -> Any:
    by_type = {Moment: export_format.Moment, JSON: list[str], Boolean: bool, Double: _Amount}
    found: Any = (by_type | {Integer: export_format.Count}).get(type(column.type), _Name)
    if column.name == "project_id" or (found is _Name and column.name in LEDGERS[name]):
        found = str
    elif column.name == "kind":
        found = Annotated[str, msgspec.Meta(pattern=rf"^(?:{_KINDS[name]})\Z")]
    return found | None if column.nullable else found
