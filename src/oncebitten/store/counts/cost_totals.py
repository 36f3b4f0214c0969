"""Add up what was spent in a stretch of time, which holds its end and not its start."""

from __future__ import annotations

from sqlalchemy import ColumnElement, Connection, func, select, true, union_all

from oncebitten.store.fleet.outbox import SESSION
from oncebitten.store.schema.outbox import outbox
from oncebitten.store.schema.runs import sessions, spending


def total(connection: Connection, since: float, until: float) -> float:
    query = select(func.sum(spending.c.cost)).where(_within(spending.c.created_at, since, until))
    return connection.scalar(query) or 0.0


def by_agent(
    connection: Connection, since: float, until: float, agent: str | None = None
) -> list[tuple[str, float, int, float]]:
    """Each agent's total, its number of sessions, and the most that one of them spent."""
    paid = (
        select(spending.c.agent_name, func.sum(spending.c.cost).label("cost"))
        .where(_within(spending.c.created_at, since, until), _is(spending.c.agent_name, agent))
        .group_by(spending.c.session_id, spending.c.agent_name)
    )
    free = select(sessions.c.agent_name, sessions.c.cost).where(
        _within(sessions.c.ended_at, since, until),
        _is(sessions.c.agent_name, agent),
        sessions.c.cost == 0,
    )
    each = union_all(paid, free).subquery().c
    query = select(each.agent_name, func.sum(each.cost), func.count(), func.max(each.cost))
    rows = connection.execute(query.group_by(each.agent_name))
    return [(name, dollars, count, most) for name, dollars, count, most in rows]


def dearest(
    connection: Connection, since: float, until: float, limit: int, agent: str | None = None
) -> list[tuple[str, str, str, float]]:
    """The id, agent, task and whole cost of the sessions that ended then, the dearest first."""
    row = sessions.c
    query = (
        select(row.id, row.agent_name, row.task_id, row.cost)
        .where(_within(row.ended_at, since, until), _is(row.agent_name, agent), row.cost > 0)
        .order_by(row.cost.desc(), row.id)
    )
    return [tuple(found) for found in connection.execute(query.limit(limit))]


def unsent(connection: Connection, since: float, until: float) -> dict[str, float]:
    """What each session spent that has changed since the server last acknowledged it."""
    waiting = select(outbox.c.subject).where(outbox.c.kind == SESSION)
    query = (
        select(spending.c.session_id, func.sum(spending.c.cost))
        .where(spending.c.session_id.in_(waiting), _within(spending.c.created_at, since, until))
        .group_by(spending.c.session_id)
    )
    return {row[0]: row[1] for row in connection.execute(query)}


def _within(moment: ColumnElement[float], since: float, until: float) -> ColumnElement[bool]:
    return (moment > since) & (moment <= until)


def _is(column: ColumnElement[str], agent: str | None) -> ColumnElement[bool]:
    return true() if agent is None else column == agent
