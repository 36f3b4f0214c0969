"""How patterns stand, for a cycle's or a sweep's report. Only those it names are read whole."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, Subquery, func, select

from oncebitten.core.pattern import HOUR_S, INCIDENT_SESSIONS, Pattern, PatternStatus
from oncebitten.lessons import patterns
from oncebitten.lessons.served import served_patterns
from oncebitten.store.database import in_batches
from oncebitten.store.schema import knowledge_patterns, session_learnings

_PATTERN = knowledge_patterns.c


def counts(connection: Connection, project_ids: Sequence[int]) -> Counter[str]:
    query = select(_PATTERN.status, func.count()).where(_PATTERN.project_id.in_(project_ids))
    return Counter({row[0]: row[1] for row in connection.execute(query.group_by(_PATTERN.status))})


def having(
    connection: Connection, project_ids: Sequence[int], statuses: Sequence[PatternStatus]
) -> dict[int, dict[str, str]]:
    """For each project, the status of each pattern that has one of these, by its id."""
    query = select(_PATTERN.project_id, _PATTERN.id, _PATTERN.status).where(
        _PATTERN.project_id.in_(project_ids), _PATTERN.status.in_(statuses)
    )
    found: dict[int, dict[str, str]] = {project_id: {} for project_id in project_ids}
    for project_id, pattern_id, status in connection.execute(query.order_by(_PATTERN.id)):
        found[project_id][pattern_id] = status
    return found


def hot_errors(now: float) -> Subquery:
    """The project and fingerprint of each incident, even of one that is yet to be scored."""
    learning = session_learnings.c
    return (
        select(learning.project_id, learning.fingerprint)
        .where(learning.created_at > now - HOUR_S, learning.created_at <= now)
        .group_by(learning.project_id, learning.fingerprint)
        .having(func.count() >= INCIDENT_SESSIONS)
        .subquery()
    )


def incident_ids(connection: Connection, project_ids: Sequence[int], now: float) -> set[str]:
    hot = hot_errors(now)
    query = select(_PATTERN.id).where(*(_PATTERN[column.name] == column for column in hot.c))
    return set(connection.scalars(query.where(_PATTERN.project_id.in_(project_ids))))


def served(connection: Connection, pattern_ids: Iterable[str], now: float) -> list[Pattern]:
    """By project, and of each the most pressing first."""
    found = [
        one for ids in in_batches(pattern_ids) for one in patterns.with_ids(connection, ids, now)
    ]
    found.sort(key=lambda one: (one[0], *_pressure(one[1])))
    return served_patterns(connection, [pattern for _, pattern in found])


def _pressure(pattern: Pattern) -> tuple[float, int, float, str]:
    return -pattern.priority, -pattern.wasted_calls, -pattern.last_matched, pattern.id
