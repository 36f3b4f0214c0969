"""Measure a fleet's streams, cost and loops, and hold the numbers against its limits."""

from __future__ import annotations

from typing import TYPE_CHECKING

from oncebitten.errors import OncebittenError
from oncebitten.fleet.checks import costs, loops, streams
from oncebitten.fleet.checks.keyspace import Keyspace
from oncebitten.fleet.checks.names import in_words, shown
from oncebitten.fleet.checks.readings import Readings
from oncebitten.fleet.connection import faults_in_words
from oncebitten.fleet.finding import (
    COST_KINDS,
    LOOP_KINDS,
    REDIS_UNREADABLE,
    SPEND_UNREADABLE,
    STREAM_KINDS,
    Finding,
)
from oncebitten.fleet.options import FleetOptions
from oncebitten.pipeline.costs.spend import current_spend
from oncebitten.store.database import Database

if TYPE_CHECKING:
    from redis import Redis


def measure(database: Database, redis: Redis | None, options: FleetOptions, now: float) -> Readings:
    """It changes nothing. A part that can't be read is a fault in the readings, not an error."""
    readings = Readings()
    try:
        spend = current_spend(database, now, is_live=options.is_live)
        readings.spend = costs.with_safe_names(spend, options.redactor)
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
    """The critical ones first."""
    found = []
    if readings.spend is None:
        found.append(costs.unreadable(readings.spend_fault))
    else:
        found += costs.findings_of(readings.spend, options.limits)
    if readings.redis_fault:
        message = f"Streams and loops were not checked: {readings.redis_fault}"
        found.append(Finding(REDIS_UNREADABLE, "critical", "redis", message))
    elif denied := readings.denied_keys:
        others = f" and {len(denied) - 1:,} more" if denied[1:] else ""
        message = f"This Redis user may not read {denied[0]}{others}. Widen its ACL."
        found.append(Finding(REDIS_UNREADABLE, "warning", "redis", message))
    found += streams.findings_of(readings, options.limits)
    found += loops.findings_of(readings, options)
    return sorted(found, key=lambda one: one.severity != "critical")


def checked_kinds(readings: Readings) -> list[str]:
    """Those of which no finding can have been missed."""
    kinds = [SPEND_UNREADABLE, *COST_KINDS] if readings.spend else []
    if readings.has_redis:
        kinds += [REDIS_UNREADABLE, *(() if readings.denied_keys else STREAM_KINDS + LOOP_KINDS)]
    return kinds
