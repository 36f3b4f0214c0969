"""Measure a fleet's streams, cost and loops, and hold the numbers against its limits."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from oncebitten.core.errors import OncebittenError
from oncebitten.core.session import Thresholds
from oncebitten.fleet.connection import faults_in_words
from oncebitten.fleet.monitor import loops, streams
from oncebitten.fleet.monitor.finding import (
    COST_KINDS,
    LOOP_KINDS,
    REDIS_UNREADABLE,
    SPEND_UNREADABLE,
    STREAM_KINDS,
    Finding,
)
from oncebitten.fleet.monitor.readings import Keyspace, Readings, in_words, shown
from oncebitten.fleet.monitor.spend import Spend, current_spend
from oncebitten.fleet.options import FleetOptions
from oncebitten.lessons.findings import DAILY_COST, HOURLY_COST, SESSION_COST, is_over
from oncebitten.redact import Redactor
from oncebitten.store.database import Database

if TYPE_CHECKING:
    from redis import Redis


def measure(database: Database, redis: Redis | None, options: FleetOptions, now: float) -> Readings:
    """Read spend and Redis, changing nothing. A part that can't be read is noted, not raised."""
    readings = Readings()
    try:
        spend = current_spend(database, now, is_live=options.is_live)
        readings.spend = with_safe_names(spend, options.redactor)
    except OncebittenError as error:
        readings.spend_fault = in_words(error, options.redactor)
    if redis is not None:
        keyspace = Keyspace(redis)
        try:
            with faults_in_words():
                readings.streams = streams.read_streams(keyspace, options, now)
                readings.dead_letters = streams.read_dead_letters(keyspace, options)
                readings.graph = loops.read_graph(keyspace, options, now)
            readings.has_redis = True
        except OncebittenError as error:
            readings.redis_fault = in_words(error, options.redactor)
        readings.foreign_keys = sorted(shown(key, options.redactor) for key in keyspace.foreign)
        readings.denied_keys = sorted(shown(key, options.redactor) for key in keyspace.denied)
    return readings


def findings_of(readings: Readings, options: FleetOptions) -> list[Finding]:
    """Compare the readings with the limits. Critical findings come first."""
    found = []
    if readings.spend is None:
        found.append(unreadable(readings.spend_fault))
    else:
        found += cost_findings(readings.spend, options.limits)
    if readings.redis_fault:
        message = f"Streams and loops were not checked: {readings.redis_fault}"
        found.append(Finding(REDIS_UNREADABLE, "critical", "redis", message))
    elif denied := readings.denied_keys:
        others = f" and {len(denied) - 1:,} more" if denied[1:] else ""
        message = f"This Redis user may not read {denied[0]}{others}. Widen its ACL."
        found.append(Finding(REDIS_UNREADABLE, "warning", "redis", message))
    found += streams.stream_findings(readings, options.limits)
    found += loops.loop_findings(readings, options)
    return sorted(found, key=lambda one: one.severity != "critical")


def checked_kinds(readings: Readings) -> list[str]:
    """The kinds of finding that were checked in full, so that none can have been missed."""
    kinds = [SPEND_UNREADABLE, *COST_KINDS] if readings.spend else []
    if readings.has_redis:
        kinds += [REDIS_UNREADABLE, *(() if readings.denied_keys else STREAM_KINDS + LOOP_KINDS)]
    return kinds


# Sessions, agents and days that cost too much.


def with_safe_names(spend: Spend, redactor: Redactor) -> Spend:
    """Redact the names. They may come from a server with other redaction patterns."""
    agents = [replace(one, agent=shown(one.agent, redactor)) for one in spend.agents]
    sessions = [
        replace(one, agent=shown(one.agent, redactor), task_id=shown(one.task_id, redactor))
        for one in spend.sessions
    ]
    return replace(spend, agents=agents, sessions=sessions)


def cost_findings(spend: Spend, limits: Thresholds) -> Iterator[Finding]:
    if is_over(spend.daily_cost, limits.daily_cost):
        yield daily(spend.daily_cost, limits)
    for agent in spend.agents:
        if is_over(agent.total_cost, limits.agent_hourly_cost):
            yield hourly(agent.agent, agent.total_cost, limits)
    for one in spend.sessions:
        if is_over(one.cost, limits.session_cost):
            task = f" on task {one.task_id}" if one.task_id else ""
            message = (
                f"A session of {one.agent}{task} cost {_dollars(one.cost, limits.session_cost)}; "
                f"the limit is ${limits.session_cost:,.2f}."
            )
            yield Finding(SESSION_COST, "warning", one.id, message)


def daily(dollars: float, limits: Thresholds) -> Finding:
    message = (
        f"The fleet spent {_dollars(dollars, limits.daily_cost)} in the last 24 hours; "
        f"the limit is ${limits.daily_cost:,.2f}. Only critical work may start."
    )
    return Finding(DAILY_COST, "critical", "system", message)


def hourly(agent: str, dollars: float, limits: Thresholds) -> Finding:
    message = (
        f"{agent} spent {_dollars(dollars, limits.agent_hourly_cost)} in the last hour; the limit "
        f"is ${limits.agent_hourly_cost:,.2f}. It may start no work, not even critical work."
    )
    return Finding(HOURLY_COST, "critical", agent, message)


def unreadable(fault: str) -> Finding:
    message = f"Spend can't be read, so only critical work may start: {fault}"
    return Finding(SPEND_UNREADABLE, "critical", "system", message)


def _dollars(amount: float, limit: float) -> str:
    """Format an amount with enough digits to show that it is over the limit."""
    return f"${amount:,.2f}" if round(amount, 2) > limit else f"${amount:,.6f}".rstrip("0")
