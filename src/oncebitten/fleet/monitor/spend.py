"""What the fleet has spent: each agent in the last hour, and all of them in the last 24."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, func, select, true, union_all

from oncebitten.core.errors import OncebittenError
from oncebitten.core.pattern import DAY_S, HOUR_S
from oncebitten.fleet.sync.remote import Remote
from oncebitten.store import database as store_database
from oncebitten.store import sessions as store_sessions
from oncebitten.store.database import Database
from oncebitten.store.outbox import SESSION
from oncebitten.store.schema import outbox, sessions, spending

MAX_SESSIONS = 100
#: Nothing is stored with a future time, but a clock may have been put back since, as by a change
#: of zone. That counts as now; with no bound, it could close the gate for good.
_AHEAD_S = DAY_S


@dataclass(frozen=True, slots=True)
class AgentSpend:
    """Dollars in the last hour. A session that began before it counts with its share."""

    agent: str
    total_cost: float
    session_count: int
    avg_cost: float
    max_cost: float


@dataclass(frozen=True, slots=True)
class SessionSpend:
    id: str
    agent: str
    task_id: str
    cost: float


@dataclass(frozen=True, slots=True)
class Spend:
    #: Dollars in the last 24 hours, by all agents.
    daily_cost: float
    #: The most expensive first.
    agents: list[AgentSpend] = field(default_factory=list)
    #: The hundred most expensive that ended in the last hour, in that order.
    sessions: list[SessionSpend] = field(default_factory=list)


class _Unsent(NamedTuple):
    session: SessionSpend
    in_hour: float
    in_day: float


def spend_of(
    database: Database, now: float, agent: str | None = None, *, is_live: bool = False
) -> Spend:
    """Read the spend from the store, which is never created. With `agent`, list no other.

    `is_live` says that `now` came from a clock, not from `--as-of`. The store's clock is then used.
    """
    if not database.exists():
        return Spend(0.0)
    with database.read() as connection:
        now += store_database.skew_s(connection) if is_live else 0
        until = now + _AHEAD_S if is_live else now
        daily = _total_spend(connection, now - DAY_S, until)
        agents = _spend_by_agent(connection, now - HOUR_S, until, agent)
        dearest = _costliest_sessions(connection, now - HOUR_S, until, MAX_SESSIONS, agent)
    return Spend(
        round(daily, 6),
        sorted((_agent_spend(*row) for row in agents), key=_costliest_first),
        [SessionSpend(*row) for row in dearest],
    )


def current_spend(
    database: Database, now: float, agent: str | None = None, *, is_live: bool = False
) -> Spend:
    """The store's spend or, with a server, the server's plus what this host has yet to send.

    Raises OncebittenError if it can't be read.
    """
    remote = Remote.from_environment()
    if remote is None:
        return spend_of(database, now, agent, is_live=is_live)
    # First, so that a session that is sent meanwhile is not missed on both sides.
    unsent = _unsent(database, now, now + _AHEAD_S if is_live else now)
    try:
        asked = {"agent": agent} if agent else {}
        if not is_live:
            asked["as_of"] = repr(now)
        answer = remote.get_json("/api/spend", **asked)
        return _with_unsent(msgspec.convert(answer, Spend), unsent)
    except msgspec.ValidationError:
        raise OncebittenError(
            f"the answer of {remote.url} does not say what was spent.\nCheck ONCEBITTEN_SERVER_URL."
        ) from None


def _unsent(database: Database, now: float, until: float) -> list[_Unsent]:
    if database.is_shared or not database.exists():
        return []
    with database.read() as connection:
        daily = _unsent_spend(connection, now - DAY_S, until)
        hourly = _unsent_spend(connection, now - HOUR_S, until)
        known = store_sessions.with_ids(connection, daily)
    return [
        _Unsent(
            SessionSpend(key, one.agent, one.session.task_id, one.session.cost_usd or 0.0),
            hourly.get(key, 0.0),
            daily[key],
        )
        for key, one in known.items()
    ]


def _with_unsent(spend: Spend, unsent: Sequence[_Unsent]) -> Spend:
    """Add the unsent spend. For a session that the server lists, add only the increase.

    Any other that was pushed and has changed since counts twice, until the next push.
    """
    daily = spend.daily_cost
    agents = {one.agent: one for one in spend.agents}
    listed = {one.id: one for one in spend.sessions}
    for session, in_hour, in_day in unsent:
        sent = listed.get(session.id)
        more = max(0.0, session.cost - (sent.cost if sent else 0.0))
        daily += min(more, in_day)
        if more and in_hour:
            old = agents.get(session.agent) or AgentSpend(session.agent, 0.0, 0, 0.0, 0.0)
            total, count = old.total_cost + min(more, in_hour), old.session_count + (not sent)
            agents[old.agent] = _agent_spend(old.agent, total, count, max(old.max_cost, in_hour))
            listed[session.id] = session
    dearest = sorted(listed.values(), key=lambda one: (-one.cost, one.id))[:MAX_SESSIONS]
    return Spend(round(daily, 6), sorted(agents.values(), key=_costliest_first), dearest)


def _agent_spend(agent: str, total: float, count: int, most: float) -> AgentSpend:
    return AgentSpend(
        agent, round(total, 6), count, round(total / max(1, count), 6), round(most, 6)
    )


def _costliest_first(one: AgentSpend) -> tuple[float, str]:
    return -one.total_cost, one.agent


# Add up what was spent in a time range, which includes its end but not its start.


def _total_spend(connection: Connection, since: float, until: float) -> float:
    query = select(func.sum(spending.c.cost)).where(_within(spending.c.created_at, since, until))
    return connection.scalar(query) or 0.0


def _spend_by_agent(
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


def _costliest_sessions(
    connection: Connection, since: float, until: float, limit: int, agent: str | None = None
) -> list[tuple[str, str, str, float]]:
    """The id, agent, task and whole cost of the costliest sessions that ended in the range."""
    row = sessions.c
    query = (
        select(row.id, row.agent_name, row.task_id, row.cost)
        .where(_within(row.ended_at, since, until), _is(row.agent_name, agent), row.cost > 0)
        .order_by(row.cost.desc(), row.id)
    )
    return [tuple(found) for found in connection.execute(query.limit(limit))]


def _unsent_spend(connection: Connection, since: float, until: float) -> dict[str, float]:
    """The spend of each session that has changed since the server last acknowledged it."""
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
