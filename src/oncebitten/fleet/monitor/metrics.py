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
#: Each gauge's name after `oncebitten_`, with its labels and its HELP text.
GAUGES: dict[str, tuple[tuple[str, ...], str]] = {
    "database_up": ((), "1 if the database could be read."),
    "redis_up": ((), "1 if Redis could be read."),
    "findings": (("kind",), "How many findings `fleet check` would report now."),
    "limit": (("name",), "Each of the server's `[thresholds]`, for alert rules to compare with."),
    "daily_cost_dollars": ((), "What the fleet spent in the last 24 hours."),
    "agent_hourly_cost_dollars": (("agent",), "What the agent spent in the last hour."),
    "agent_hourly_sessions": (("agent",), "The agent's sessions in the last hour."),
    "agent_hourly_max_cost_dollars": (("agent",), "The most that one session spent in that hour."),
    "stream_entries": (("stream",), "The stream's length."),
    "stream_entries_limit": (("stream",), "The length that the stream may have."),
    "stream_lag_entries": (("stream",), "Tasks that its slowest consumer group has yet to take."),
    "stream_pending_entries": (("stream",), "Tasks that run, are blocked or wait for a retry."),
    "stream_hook_depth": (("stream",), "The greatest depth of a recent or waiting trigger."),
    "dead_letters": (("stream",), "Tasks that were given up."),
    "patterns": (("status",), "Patterns in all projects."),
    "incidents": ((), "Errors that came in three sessions in the last hour."),
    "last_run_timestamp_seconds": (("command",), "When `synthesize` or `sweep` last ran, or 0."),
    "health": (("metric",), "A metric of `health`; in a large store, up to five minutes old."),
    "health_target": (("metric", "direction"), "What that metric must be above or below."),
}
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
    metrics += [*stored, _one("database_up", bool(stored))]
    if redis is not None:
        metrics.append(_one("redis_up", readings.has_redis))
    if readings.has_redis:
        metrics += _of_streams(readings, options.limits)
    return generate_latest(_Scrape(metrics))


def _of_checks(readings: Readings, options: FleetOptions) -> Iterator[Metric]:
    found = Counter(dict.fromkeys(checked_kinds(readings), 0))
    found.update(finding.kind for finding in findings_of(readings, options))
    yield _each("findings", found)
    yield _each("limit", asdict(options.limits))


def _of_spend(spend: Spend) -> Iterator[Metric]:
    yield _one("daily_cost_dollars", spend.daily_cost)
    for name, field in (
        ("hourly_cost_dollars", "total_cost"),
        ("hourly_sessions", "session_count"),
        ("hourly_max_cost_dollars", "max_cost"),
    ):
        values = {one.agent: getattr(one, field) for one in spend.agents}
        yield _each(f"agent_{name}", values)


def _of_streams(readings: Readings, limits: Thresholds) -> Iterator[Metric]:
    fullest = heapq.nlargest(
        MAX_SERIES, readings.streams, key=lambda one: one.length / one.limit(limits)
    )
    lengths = {one.key: one.length for one in fullest}
    yield _each("stream_entries", lengths)
    allowed = {one.key: one.limit(limits) for one in fullest}
    yield _each("stream_entries_limit", allowed)
    grouped = [one for one in readings.streams if one.groups]
    lags = {one.key: max(group.lag for group in one.groups) for one in grouped}
    yield _each("stream_lag_entries", lags)
    pending = {one.key: sum(group.pending for group in one.groups) for one in grouped}
    yield _each("stream_pending_entries", pending)
    depths = {one.key: one.max_depth for one in readings.streams}
    yield _each("stream_hook_depth", depths)
    dead = {one.key: one.length for one in readings.dead_letters}
    yield _each("dead_letters", dead)


def _of_store(database: Database, now: float) -> Iterator[Metric]:
    statuses, incidents = dict.fromkeys(get_args(PatternStatus), 0), 0
    last_runs: dict[str, float] = dict.fromkeys(_SCHEDULED, 0.0)
    if database.exists():
        with database.read() as connection:
            statuses |= patterns_by_status(connection)
            incidents = connection.scalar(select(func.count()).select_from(hot_errors(now))) or 0
            last_runs = {job: jobs.last_run(connection, job, now) or 0.0 for job in _SCHEDULED}
    yield _each("patterns", statuses)
    yield _one("incidents", incidents)
    yield _each("last_run_timestamp_seconds", last_runs)


def _of_health(database: Database) -> Iterator[Metric]:
    health = _HEALTH.setdefault(database, ThrottledQuery()).answer(lambda: health_of(database))
    values = {name: one.value for name, one in health.metrics.items() if one.value is not None}
    yield _each("health", values)
    targets = _gauge("health_target")
    for name, one in health.metrics.items():
        targets.add_sample(targets.name, {"metric": name, "direction": one.direction}, one.target)
    yield targets


def _gauge(name: str) -> Metric:
    return Metric(f"oncebitten_{name}", GAUGES[name][1], "gauge")


def _one(name: str, value: float) -> Metric:
    metric = _gauge(name)
    metric.add_sample(metric.name, {}, value)
    return metric


def _each(name: str, values: Mapping[str, float]) -> Metric:
    """A gauge with one label. The largest MAX_SERIES values are kept, so a rule sees the worst."""
    metric, (label,) = _gauge(name), GAUGES[name][0]
    for key in sorted(heapq.nlargest(MAX_SERIES, values, key=values.__getitem__)):
        metric.add_sample(metric.name, {label: key}, values[key])
    return metric


# The whole store in a few numbers, each of which is cheap to ask for.


def patterns_by_status(connection: Connection) -> dict[str, int]:
    status = knowledge_patterns.c.status
    rows = connection.execute(select(status, func.count()).group_by(status))
    return {row[0]: row[1] for row in rows}
