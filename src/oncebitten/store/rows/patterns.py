"""Patterns, as rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, func, select

from oncebitten.model.pattern import WINDOW_SECONDS, Pattern, Windows
from oncebitten.store.database import upsert
from oncebitten.store.schema import knowledge_patterns, projects, session_learnings

_FEW_PATTERNS = 1000
_FIELDS = {
    name: "last_matched_at" if name == "last_matched" else name
    for name in Pattern.__dataclass_fields__
    if name not in ("project", "windows")
}


def save(connection: Connection, patterns: Sequence[tuple[int, Pattern]]) -> None:
    """Make these the stored patterns, each under its project's id."""
    kept = {pattern.id for _, pattern in patterns}
    for gone in set(connection.scalars(select(knowledge_patterns.c.id))) - kept:
        connection.execute(knowledge_patterns.delete().where(knowledge_patterns.c.id == gone))
    rows = [
        {"project_id": project_id} | {column: getattr(p, name) for name, column in _FIELDS.items()}
        for project_id, p in patterns
    ]
    upsert(connection, knowledge_patterns, rows)


def of_projects(
    connection: Connection,
    project_ids: Sequence[int],
    now: float,
    *,
    status: str = "",
    limit: int | None = None,
    offset: int = 0,
) -> list[Pattern]:
    """The most pressing first."""
    where: ColumnElement[bool] = knowledge_patterns.c.project_id.in_(project_ids)
    if status:
        where &= knowledge_patterns.c.status == status
    return [pattern for _, pattern in _select(connection, where, now, limit, offset)]


def with_prefix(
    connection: Connection, project_ids: Sequence[int], prefix: str, now: float
) -> list[tuple[int, Pattern]]:
    """The patterns whose id or fingerprint starts so, each with its project's id."""
    column = knowledge_patterns.c["fingerprint" if prefix.startswith("sha256:") else "id"]
    starts_so = column.startswith(prefix, autoescape=True)
    return _select(connection, knowledge_patterns.c.project_id.in_(project_ids) & starts_so, now)


def with_ids(connection: Connection, ids: Sequence[str], now: float) -> list[tuple[int, Pattern]]:
    """Each with its project's id."""
    return _select(connection, knowledge_patterns.c.id.in_(ids), now)


def _select(
    connection: Connection,
    where: ColumnElement[bool],
    now: float,
    limit: int | None = None,
    offset: int = 0,
) -> list[tuple[int, Pattern]]:
    query = (
        select(knowledge_patterns, projects.c.name)
        .join(projects)
        .where(where)
        .order_by(
            knowledge_patterns.c.priority.desc(),
            knowledge_patterns.c.wasted_calls.desc(),
            knowledge_patterns.c.last_matched_at.desc(),
            knowledge_patterns.c.id,
        )
    )
    rows = connection.execute(query.limit(limit).offset(offset or None)).all()
    windows = _windows(connection, rows, now)
    return [(row.project_id, _pattern(row, windows)) for row in rows]


def _windows(
    connection: Connection, rows: Sequence[Row[Any]], now: float
) -> dict[tuple[int, str], Windows]:
    at = session_learnings.c.created_at
    group = (session_learnings.c.project_id, session_learnings.c.fingerprint)
    query = (
        select(*group, *(func.count().filter(at > now - span) for span in WINDOW_SECONDS))
        .where(at > now - max(WINDOW_SECONDS), at <= now)
        .where(group[0].in_({row.project_id for row in rows}))
        .group_by(*group)
    )
    if len(rows) <= _FEW_PATTERNS:
        query = query.where(group[1].in_({row.fingerprint for row in rows}))
    return {(row[0], row[1]): Windows(*row[2:]) for row in connection.execute(query)}


def _pattern(row: Row[Any], windows: Mapping[tuple[int, str], Windows]) -> Pattern:
    values = {name: getattr(row, column) for name, column in _FIELDS.items()}
    values.update(tags=tuple(row.tags), agents=tuple(row.agents))
    return Pattern(
        **values,
        project=row.name,
        windows=windows.get((row.project_id, row.fingerprint), Windows()),
    )
