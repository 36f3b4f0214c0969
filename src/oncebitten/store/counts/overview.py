"""The whole store in a few numbers, each of which is cheap to ask for."""

from __future__ import annotations

from sqlalchemy import Connection, func, select

from oncebitten.model.pattern import HOUR_S, Windows
from oncebitten.store.schema import knowledge_patterns, session_learnings


def patterns_by_status(connection: Connection) -> dict[str, int]:
    status = knowledge_patterns.c.status
    rows = connection.execute(select(status, func.count()).group_by(status))
    return {row[0]: row[1] for row in rows}


def incidents(connection: Connection, now: float) -> int:
    """From the learnings, so one counts before it is synthesized."""
    row = session_learnings.c
    recent = (
        select(func.count().label("hot"))
        .where(row.created_at > now - HOUR_S, row.created_at <= now)
        .group_by(row.project_id, row.fingerprint)
        .subquery()
    )
    sizes = connection.execute(select(recent.c.hot, func.count()).group_by(recent.c.hot))
    return sum(errors for hot, errors in sizes if Windows(hot).is_incident)
