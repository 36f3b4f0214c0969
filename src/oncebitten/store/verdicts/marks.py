"""Marks on patterns, as rows. A pattern has at most one in each slot."""

from __future__ import annotations

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, false, or_, select

from oncebitten.core.pattern import Mark, MarkKind, kind_in, slot_of
from oncebitten.store.database import upsert
from oncebitten.store.schema import pattern_marks
from oncebitten.store.verdicts import merges
from oncebitten.store.verdicts.orphans import is_orphan


def by_pattern(connection: Connection) -> dict[tuple[int, str], list[Mark]]:
    """By project and fingerprint, oldest first."""
    found: dict[tuple[int, str], list[Mark]] = {}
    for row in connection.execute(select(pattern_marks).order_by("created_at", "kind")):
        mark = Mark(kind_in(row.kind), row.created_at, row.reason, row.advice)
        found.setdefault((row.project_id, row.fingerprint), []).append(mark)
    return found


def save(connection: Connection, project_id: int, fingerprint: str, mark: Mark) -> None:
    row = {"project_id": project_id, "fingerprint": fingerprint, "created_at": mark.at}
    row |= {"kind": slot_of(mark.kind, mark.advice), "reason": mark.reason, "advice": mark.advice}
    upsert(connection, pattern_marks, [row])


def remove(
    connection: Connection, project_id: int, fingerprint: str, kinds: Collection[MarkKind]
) -> int:
    """Returns how many there were."""
    theirs = pattern_marks.delete().filter_by(project_id=project_id, fingerprint=fingerprint)
    return connection.execute(theirs.where(_is_of(kinds))).rowcount


def admit(connection: Connection, project_id: int, fingerprint: str, advice: str) -> None:
    """Take back the rejection of one piece of advice."""
    theirs = pattern_marks.delete().filter_by(project_id=project_id, advice=advice)
    group = merges.group_of(connection, project_id, fingerprint)
    connection.execute(theirs.where(_is_of(["rejected"]), pattern_marks.c.fingerprint.in_(group)))


def _is_of(kinds: Collection[MarkKind]) -> ColumnElement[bool]:
    return or_(false(), *(pattern_marks.c.kind.startswith(kind) for kind in kinds))


def forget_advice(connection: Connection, advice: Collection[str]) -> None:
    quotes_it = pattern_marks.c.advice.in_(advice)
    connection.execute(pattern_marks.update().where(quotes_it), {"advice": ""})


def remove_orphans(connection: Connection) -> None:
    connection.execute(pattern_marks.delete().where(is_orphan(pattern_marks)))
