"""Learnings, as rows."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select

from oncebitten.model.pattern import Learning
from oncebitten.store.database import in_batches, insert
from oncebitten.store.schema import knowledge_patterns, session_learnings
from oncebitten.store.schema.knowledge import hits

_COLUMNS = {
    "agent": "agent_name",
    "at": "created_at",
    "last_at": "last_seen_at",
}
_FIELDS = {name: _COLUMNS.get(name, name) for name in Learning.__dataclass_fields__}
_KEY = ("session_id", "project_id", "fingerprint")
_Key = tuple[Any, ...]
#: 0.8, less what a sum of floats may lack.
_TRUSTED_FROM = 0.8 - 1e-9
_THEIRS = session_learnings.c.session_id.in_(bindparam("ids", expanding=True))
_KEYS = select(*(session_learnings.c[name] for name in _KEY)).where(_THEIRS)
_DELETE = session_learnings.delete().where(_THEIRS)
_DROP_HIT = hits.delete().where(*(hits.c[name] == bindparam(name) for name in _KEY))
_TRUSTED = select(knowledge_patterns.c.project_id, knowledge_patterns.c.fingerprint).where(
    knowledge_patterns.c.project_id.in_(bindparam("project_ids", expanding=True)),
    knowledge_patterns.c.fingerprint.in_(bindparam("fingerprints", expanding=True)),
    knowledge_patterns.c.confidence >= _TRUSTED_FROM,
    knowledge_patterns.c.solution.is_not(None),
)


def replace(
    connection: Connection,
    session_ids: Iterable[str],
    learnings: Mapping[tuple[str, int], Sequence[Learning]],
    *,
    is_regrouped: bool = False,
) -> None:
    """Make these, by session and project, all the learnings of the sessions.

    A new one whose pattern is trusted already is a hit, unless it was only regrouped.
    """
    before: set[_Key] = set()
    for batch in in_batches(session_ids):
        before.update(map(tuple, connection.execute(_KEYS, {"ids": batch})))
        if before:
            connection.execute(_DELETE, {"ids": batch})
    rows = [
        {"session_id": session_id, "project_id": project_id}
        | {column: getattr(learning, name) for name, column in _FIELDS.items()}
        for (session_id, project_id), found in learnings.items()
        for learning in found
    ]
    if rows:
        connection.execute(session_learnings.insert(), rows)
    after = {(row["session_id"], row["project_id"], row["fingerprint"]) for row in rows}
    if gone := [dict(zip(_KEY, key, strict=True)) for key in before - after]:
        connection.execute(_DROP_HIT, gone)
    if not is_regrouped:
        _add_hits(connection, after - before)


def _add_hits(connection: Connection, new: Collection[_Key]) -> None:
    trusted: set[tuple[int, str]] = set()
    for batch in in_batches(key[2] for key in new):
        asked = {"project_ids": list({key[1] for key in new}), "fingerprints": batch}
        trusted.update(map(tuple, connection.execute(_TRUSTED, asked)))
    if rows := [dict(zip(_KEY, key, strict=True)) for key in new if key[1:] in trusted]:
        connection.execute(insert(connection, hits).on_conflict_do_nothing(), rows)


def has_more_than(connection: Connection, count: int) -> bool:
    beyond = select(session_learnings.c.project_id).offset(count).limit(1)
    return connection.scalar(beyond) is not None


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


def _learning(row: Row[Any]) -> Learning:
    values = {name: getattr(row, column) for name, column in _FIELDS.items()}
    values.update(tried=tuple(row.tried), tags=tuple(row.tags))
    return Learning(**values)
