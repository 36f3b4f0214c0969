"""How many failures came: in all, day by day, and in bursts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Connection, cast, extract, func, select

from oncebitten.model.pattern import DAY_S, HOUR_S, INCIDENT_SESSIONS
from oncebitten.store.counts.rankings import is_of_pattern
from oncebitten.store.rows.failures import IS_CALL, visible_in
from oncebitten.store.schema import failures, knowledge_patterns, session_learnings


class Burst(NamedTuple):
    pattern_id: str
    #: When it was last an incident, and the most sessions that met it in one hour.
    at: float
    sessions: int


def failures_and_sessions(connection: Connection, project_ids: Sequence[int]) -> tuple[int, int]:
    """Two of the `totals`, whose others each take a pass over the failures."""
    query = select(func.count(), func.count(failures.c.session_id.distinct()))
    found, sessions = connection.execute(query.where(visible_in(project_ids), IS_CALL)).one()
    return found, sessions


def failures_by_day(
    connection: Connection, project_ids: Sequence[int], now: float
) -> list[tuple[int, str, int]]:
    """Days since 1970 in UTC, categories and counts, of the failures that `stats` counts."""
    each = (
        select(
            (_seconds(failures.c.captured_at) // DAY_S).label("day"),
            failures.c.problem["category"].as_string().label("category"),
        )
        .where(visible_in(project_ids), IS_CALL, failures.c.captured_at <= now)
        .subquery()
    )
    rows = connection.execute(select(each, func.count()).group_by(*each.c))
    return [(day, category, number) for day, category, number in rows]


def bursts(
    connection: Connection, project_ids: Sequence[int], since: float, now: float
) -> list[Burst]:
    """The patterns that were an incident at some time between the two, the latest first."""
    learning = session_learnings.c
    error = learning.project_id, learning.fingerprint
    hot = func.count().over(
        partition_by=error, order_by=_seconds(learning.created_at), range_=(1 - HOUR_S, 0)
    )
    hours = (
        select(*error, learning.created_at, hot.label("hot"))
        .where(learning.project_id.in_(project_ids))
        .where(learning.created_at > since - HOUR_S, learning.created_at <= now)
        .subquery()
    )
    pattern_id, latest = knowledge_patterns.c.id, func.max(hours.c.created_at)
    query = (
        select(pattern_id, latest, func.max(hours.c.hot))
        .where(is_of_pattern(hours.c), hours.c.hot >= INCIDENT_SESSIONS, hours.c.created_at > since)
        .group_by(pattern_id)
        .order_by(latest.desc(), pattern_id)
    )
    return [Burst(*row) for row in connection.execute(query)]


def _seconds(moment: ColumnElement[Any]) -> ColumnElement[int]:
    # PostgreSQL keeps the fraction, which a cast alone would round up into the next day.
    return cast(func.floor(extract("epoch", moment)), BigInteger)
