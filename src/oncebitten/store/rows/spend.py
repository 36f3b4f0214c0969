"""What calls to the optional LLM cost, as rows."""

from __future__ import annotations

import os
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, func, select

from oncebitten.model.pattern import HOUR_S
from oncebitten.store import clock
from oncebitten.store.schema.llm import llm_spend

SESSION_TIER, CYCLE_TIER = 2, 3
_CYCLE_S = 6 * HOUR_S


@dataclass(frozen=True, slots=True)
class Account:
    """What one cap covers: a session for good, or all Tier 3 runs within six hours of `now`."""

    tier: int
    #: The session's id, or the run's.
    subject: str
    now: float


def total(connection: Connection, account: Account) -> float:
    return (
        connection.scalar(select(func.sum(llm_spend.c.cost)).where(_covered(connection, account)))
        or 0.0
    )


def topics(connection: Connection, account: Account) -> set[str]:
    """What has been asked about, or is being asked about now."""
    return set(connection.scalars(select(llm_spend.c.topic).where(_covered(connection, account))))


def reserve(connection: Connection, account: Account, topic: str, model: str, cost: float) -> str:
    """Returns the call's id."""
    call_id = os.urandom(8).hex()
    row = {"id": call_id, "topic": topic, "model": model, "cost": cost}
    place = {
        "tier": account.tier,
        "subject": account.subject,
        "created_at": _now(connection, account),
    }
    connection.execute(llm_spend.insert(), row | place)
    return call_id


def settle(connection: Connection, call_id: str, cost: float) -> None:
    connection.execute(llm_spend.update().filter_by(id=call_id), {"cost": cost})


def release(connection: Connection, call_id: str) -> None:
    """For a call that never reached a model."""
    connection.execute(llm_spend.delete().filter_by(id=call_id))


def _covered(connection: Connection, account: Account) -> ColumnElement[bool]:
    of_tier, at = llm_spend.c.tier == account.tier, llm_spend.c.created_at
    if account.tier == SESSION_TIER:
        return of_tier & (llm_spend.c.subject == account.subject)
    # Later ones too: of two runs at once, one read the clock first.
    now = _now(connection, account)
    return of_tier & (at > now - _CYCLE_S) & (at < now + _CYCLE_S)


def _now(connection: Connection, account: Account) -> float:
    """A host whose clock is wrong gets no budget of its own."""
    return account.now + clock.skew_s(connection)
