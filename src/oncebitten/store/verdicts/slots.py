"""Corrections, marks, merges and approvals as one kind of thing, each in a slot of its own."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, bindparam, select

from oncebitten.core.digest import short_id
from oncebitten.store.database import in_batches, upsert
from oncebitten.store.schema import (
    approvals,
    corrections,
    failures,
    injections,
    merges,
    pattern_marks,
    upload_authors,
)

CORRECTION, MARK, MERGE, APPROVAL = "correction", "mark", "merge", "approval"
#: The key of each is a project, a subject and, for some, what tells that subject's rows apart.
_TABLES = {CORRECTION: corrections, MARK: pattern_marks, MERGE: merges, APPROVAL: approvals}
#: The columns that are no part of the key.
Values = dict[str, Any]


class Slot(NamedTuple):
    kind: str
    project_id: int
    #: A fingerprint, or an approval's seal.
    subject: str
    #: A correction's failure, or a mark's kind.
    detail: str = ""


class Author(NamedTuple):
    host: str
    agent: str
    seal: str


def seal_of(values: Values) -> str:
    """Without the time, which moves on when an objection is repeated."""
    return short_id(ascii(sorted(one for one in values.items() if one[0] != "created_at")))


def about(connection: Connection, subjects: Collection[tuple[int, str]]) -> dict[Slot, Values]:
    """All that is said of these projects' subjects."""
    found = {}
    for kind, table in _TABLES.items():
        names = table.primary_key.columns.keys()
        for row in _rows(connection, table, names[1], subjects):
            key = [row.pop(name) for name in names]
            found[Slot(kind, *key)] = row
    return found


def authors(connection: Connection, subjects: Collection[tuple[int, str]]) -> dict[Slot, Author]:
    found = {}
    for row in _rows(connection, upload_authors, "subject", subjects):
        kind, _, detail = row["slot"].partition(":")
        slot = Slot(kind, row["project_id"], row["subject"], detail)
        found[slot] = Author(row["host"], row["agent_name"], row["seal"])
    return found


def save(connection: Connection, said: Mapping[Slot, Values]) -> None:
    for kind, table in _TABLES.items():
        rows = [_key(slot) | values for slot, values in said.items() if slot.kind == kind]
        upsert(connection, table, rows)


def save_authors(connection: Connection, found: Mapping[Slot, Author]) -> None:
    names = ("host", "agent_name", "seal")
    rows = [_author_key(slot) | dict(zip(names, one, strict=True)) for slot, one in found.items()]
    upsert(connection, upload_authors, rows)


def remove(connection: Connection, slots: Collection[Slot]) -> None:
    for kind, table in _TABLES.items():
        _delete(connection, table, [_key(slot) for slot in slots if slot.kind == kind])
    _delete(connection, upload_authors, list(map(_author_key, slots)))


def with_failures(
    connection: Connection, patterns: Collection[tuple[int, str]]
) -> set[tuple[int, str]]:
    place = failures.c.project_id, failures.c.fingerprint
    theirs = select(*place).distinct().where(place[0].in_({one[0] for one in patterns}))
    queries = (theirs.where(place[1].in_(batch)) for batch in in_batches(p[1] for p in patterns))
    return {(row[0], row[1]) for query in queries for row in connection.execute(query)}


def told_to_others(connection: Connection, session_ids: Iterable[str], agent: str) -> set[str]:
    """The sessions in which another agent was given a lesson."""
    others = select(injections.c.session_id).where(injections.c.agent_name != agent)
    queries = (others.where(injections.c.session_id.in_(ids)) for ids in in_batches(session_ids))
    return {one for query in queries for one in connection.scalars(query)}


def _rows(
    connection: Connection, table: Table, column: str, subjects: Collection[tuple[int, str]]
) -> list[Values]:
    theirs = select(table).where(table.c.project_id.in_({one[0] for one in subjects}))
    queries = (theirs.where(table.c[column].in_(b)) for b in in_batches(s[1] for s in subjects))
    rows = (dict(row) for query in queries for row in connection.execute(query).mappings())
    return [row for row in rows if (row["project_id"], row[column]) in subjects]


def _key(slot: Slot) -> Values:
    return dict(zip(_TABLES[slot.kind].primary_key.columns.keys(), slot[1:], strict=False))


def _author_key(slot: Slot) -> Values:
    name = f"{slot.kind}:{slot.detail}"
    return {"subject": slot.subject, "project_id": slot.project_id, "slot": name}


def _delete(connection: Connection, table: Table, keys: list[Values]) -> None:
    if keys:
        same = (column == bindparam(column.name) for column in table.primary_key)
        connection.execute(table.delete().where(*same), keys)
