"""Learnings, as rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Row, select

from oncebitten.model.pattern import Learning
from oncebitten.store.schema import session_learnings
from oncebitten.store.sessions import project_of

_COLUMNS = {
    "agent": "agent_name",
    "at": "created_at",
    "last_at": "last_seen_at",
}
_FIELDS = {name: _COLUMNS.get(name, name) for name in Learning.__dataclass_fields__}


def replace(connection: Connection, session_id: str, learnings: Sequence[Learning]) -> None:
    """Make these the learnings of a stored session."""
    place = {"session_id": session_id, "project_id": project_of(connection, session_id)}
    connection.execute(
        session_learnings.delete().where(session_learnings.c.session_id == session_id)
    )
    if learnings:
        connection.execute(
            session_learnings.insert(),
            [
                place | {column: getattr(learning, name) for name, column in _FIELDS.items()}
                for learning in learnings
            ],
        )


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
