"""Learnings, as rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Row, select

from oncebitten.model.pattern import Learning
from oncebitten.store.database import in_batches
from oncebitten.store.schema import session_learnings

_COLUMNS = {
    "agent": "agent_name",
    "at": "created_at",
    "last_at": "last_seen_at",
}
_FIELDS = {name: _COLUMNS.get(name, name) for name in Learning.__dataclass_fields__}


def replace(
    connection: Connection,
    session_ids: Iterable[str],
    learnings: Mapping[tuple[str, int], Sequence[Learning]],
) -> None:
    """Make these, by session and project, all the learnings of the sessions."""
    for batch in in_batches(session_ids):
        theirs = session_learnings.c.session_id.in_(batch)
        connection.execute(session_learnings.delete().where(theirs))
    rows = [
        {"session_id": session_id, "project_id": project_id}
        | {column: getattr(learning, name) for name, column in _FIELDS.items()}
        for (session_id, project_id), found in learnings.items()
        for learning in found
    ]
    if rows:
        connection.execute(session_learnings.insert(), rows)


def of_pattern(
    connection: Connection, project_id: int, fingerprint: str, limit: int
) -> list[Learning]:
    """The latest first."""
    query = (
        select(session_learnings)
        .filter_by(project_id=project_id, fingerprint=fingerprint)
        .order_by(session_learnings.c.created_at.desc())
        .limit(limit)
    )
    return [_learning(row) for row in connection.execute(query)]


def by_pattern(connection: Connection) -> Iterator[tuple[int, Learning]]:
    """Every learning with its project's id, those of one pattern together, oldest first."""
    query = select(session_learnings).order_by("project_id", "fingerprint", "created_at")
    for row in connection.execute(query):
        yield row.project_id, _learning(row)


def _learning(row: Row[Any]) -> Learning:
    values = {name: getattr(row, column) for name, column in _FIELDS.items()}
    values.update(tried=tuple(row.tried), tags=tuple(row.tags))
    return Learning(**values)
