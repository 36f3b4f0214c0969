"""What the fleet has spent: each agent in the last hour, and all of them in the last 24."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

import msgspec

from oncebitten.errors import OncebittenError
from oncebitten.model.pattern import DAY_S, HOUR_S
from oncebitten.store import cost_totals
from oncebitten.store.database import Database

MAX_SESSIONS = 100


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
    #: The dearest first.
    agents: list[AgentSpend] = field(default_factory=list)
    #: The hundred dearest that ended in the last hour, the dearest first.
    sessions: list[SessionSpend] = field(default_factory=list)


def spend_of(database: Database, now: float, agent: str | None = None) -> Spend:
    """With an agent, no other is listed. Looking never creates a store."""
    if not database.exists():
        return Spend(0.0)
    with database.read() as connection:
        daily = cost_totals.total(connection, now - DAY_S, now)
        agents = cost_totals.by_agent(connection, now - HOUR_S, now, agent)
        sessions = cost_totals.dearest(connection, now - HOUR_S, now, MAX_SESSIONS, agent)
    return Spend(
        round(daily, 6),
        sorted((_agent_spend(*row) for row in agents), key=_dearest_first),
        [SessionSpend(*row) for row in sessions],
    )


def has_server() -> bool:
    return bool(os.environ.get("ONCEBITTEN_SERVER_URL"))


def current_spend(database: Database, now: float, agent: str | None = None) -> Spend:
    """The server's, if there is one. Raises OncebittenError if it can't be read."""
    if not has_server():
        return spend_of(database, now, agent)
    from oncebitten.store.remote import Remote

    remote = Remote.from_environment()
    assert remote
    try:
        return msgspec.convert(remote.get_json("/api/spend"), Spend)
    except msgspec.ValidationError:
        raise OncebittenError(
            "the server's answer does not say what was spent.\nCheck ONCEBITTEN_SERVER_URL."
        ) from None


def _agent_spend(agent: str, total: float, count: int, most: float) -> AgentSpend:
    return AgentSpend(agent, round(total, 6), count, round(total / count, 6), round(most, 6))


def _dearest_first(one: AgentSpend) -> tuple[float, str]:
    return -one.total_cost, one.agent
