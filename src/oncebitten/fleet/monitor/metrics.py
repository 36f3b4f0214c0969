"""A fleet's readings, limits and health, in Prometheus's text format."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, get_args
from weakref import WeakKeyDictionary

from prometheus_client import Metric, generate_latest
from sqlalchemy import Connection, func, select

from oncebitten.browse.health import health_of
from oncebitten.browse.metrics import Health
from oncebitten.core.errors import OncebittenError
from oncebitten.core.pattern import PatternStatus
from oncebitten.core.session import Thresholds
from oncebitten.fleet.monitor.check import checked_kinds, findings_of, measure
from oncebitten.fleet.monitor.readings import Readings
from oncebitten.fleet.monitor.spend import Spend
from oncebitten.fleet.options import FleetOptions
from oncebitten.fleet.throttles import ThrottledQuery
from oncebitten.lessons.statuses import hot_errors
from oncebitten.store import jobs
from oncebitten.store.database import Database
from oncebitten.store.schema import knowledge_patterns

if TYPE_CHECKING:
    from redis import Redis

#: Of one metric. Anyone who can write to Redis can make up names.
MAX_SERIES = 500
_SCHEDULED: tuple[jobs.Job, ...] = ("synthesize", "sweep")
#: Cached, because computing health scans the whole store.
_HEALTH: WeakKeyDictionary[Database, ThrottledQuery[Health]] = WeakKeyDictionary()


@dataclass(frozen=True, slots=True)
class _Scrape:
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return [metric for metric in self.metrics if metric.samples]


def render(database: Database, redis: Redis | None, options: FleetOptions, now: float) -> bytes:
    """Render the metrics. What could not be read is left out, so it never passes for zero."""
    readings = measure(database, redis, options, now)
    metrics = list(_of_checks(readings, options))
    stored: list[Metric] = []
    if readings.spend:
        metrics += _of_spend(readings.spend)
        try:
            stored = [*_of_store(database, now), *_of_health(database)]
        except OncebittenError:
            pass
    metrics += [*stored, _one("database_up", "Whether the database was read.", bool(stored))]
    if redis is not None:
        metrics.append(_one("redis_up", "Whether Redis was read.", readings.has_redis))
    if readings.has_redis:
        metrics += _of_streams(readings, options.limits)
    return generate_latest(_Scrape(metrics))


def _of_checks(readings: Readings, options: FleetOptions) -> Iterator[Metric]:
    found = Counter(dict.fromkeys(checked_kinds(readings), 0))
    found.update(finding.kind for finding in findings_of(readings, options))
    yield _each("findings", "What `fleet check` would find.", "kind", found)
    yield _each("limit", "The config's [thresholds].", "name", asdict(options.limits))


def _of_spend(spend: Spend) -> Iterator[Metric]:
    yield _one("daily_cost_dollars", "What all agents spent in 24 hours.", spend.daily_cost)
    for name, meaning, field in (
        ("hourly_cost_dollars", "What it spent in the last hour.", "total_cost"),
        ("hourly_sessions", "Its sessions in the last hour.", "session_count"),
        ("hourly_max_cost_dollars", "The most that one session spent in that hour.", "max_cost"),
    ):
        values = {one.agent: getattr(one, field) for one in spend.agents}
        yield _each(f"agent_{name}", meaning, "agent", values)


def _of_streams(readings: Readings, limits: Thresholds) -> Iterator[Metric]:
    fullest = heapq.nlargest(
        MAX_SERIES, readings.streams, key=lambda one: one.length / one.limit(limits)
    )
    lengths = {one.key: one.length for one in fullest}
    yield _each("stream_entries", "Its length.", "stream", lengths)
    allowed = {one.key: one.limit(limits) for one in fullest}
    yield _each("stream_entries_limit", "The length that it may have.", "stream", allowed)
    grouped = [one for one in readings.streams if one.groups]
    lags = {one.key: max(group.lag for group in one.groups) for one in grouped}
    yield _each("stream_lag_entries", "Not yet given to its slowest group.", "stream", lags)
    pending = {one.key: sum(group.pending for group in one.groups) for one in grouped}
    yield _each("stream_pending_entries", "Given out, and not acknowledged.", "stream", pending)
    depths = {one.key: one.max_depth for one in readings.streams}
    yield _each("stream_hook_depth", "Of its deepest recent or waiting entry.", "stream", depths)
    dead = {one.key: one.length for one in readings.dead_letters}
    yield _each("dead_letters", "Tasks that were given up.", "stream", dead)


def _of_store(database: Database, now: float) -> Iterator[Metric]:
    statuses, incidents = dict.fromkeys(get_args(PatternStatus), 0), 0
    last_runs: dict[str, float] = dict.fromkeys(_SCHEDULED, 0.0)
    if database.exists():
        with database.read() as connection:
            statuses |= patterns_by_status(connection)
            incidents = connection.scalar(select(func.count()).select_from(hot_errors(now))) or 0
            last_runs = {job: jobs.last_run(connection, job, now) or 0.0 for job in _SCHEDULED}
    yield _each("patterns", "Patterns in all projects.", "status", statuses)
    yield _one("incidents", "Errors that came in three sessions in the last hour.", incidents)
    yield _each("last_run_timestamp_seconds", "When it last ran, or 0.", "command", last_runs)


def _of_health(database: Database) -> Iterator[Metric]:
    health = _HEALTH.setdefault(database, ThrottledQuery()).answer(lambda: health_of(database))
    values = {name: one.value for name, one in health.metrics.items() if one.value is not None}
    yield _each("health", "A metric of `oncebitten health` that has data.", "metric", values)
    targets = Metric("oncebitten_health_target", "What it must be above or below.", "gauge")
    for name, one in health.metrics.items():
        targets.add_sample(targets.name, {"metric": name, "direction": one.direction}, one.target)
    yield targets


def _one(name: str, meaning: str, value: float) -> Metric:
    metric = Metric(f"oncebitten_{name}", meaning, "gauge")
    metric.add_sample(metric.name, {}, value)
    return metric


def _each(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    """A labelled gauge. The largest MAX_SERIES values are kept, so a rule sees the worst."""
    metric = Metric(f"oncebitten_{name}", meaning, "gauge")
    for key in sorted(heapq.nlargest(MAX_SERIES, values, key=values.__getitem__)):
        metric.add_sample(metric.name, {label: key}, values[key])
    return metric


# The whole store in a few numbers, each of which is cheap to ask for.


def patterns_by_status(connection: Connection) -> dict[str, int]:
    status = knowledge_patterns.c.status
    rows = connection.execute(select(status, func.count()).group_by(status))
    return {row[0]: row[1] for row in rows}
