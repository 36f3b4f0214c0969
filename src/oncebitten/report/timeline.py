"""How many failures of each kind came, day by day."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, Connection, case, cast, extract, func, select

from oncebitten.core.pattern import DAY_S, Pattern
from oncebitten.store import pruned
from oncebitten.store.failures import IS_CALL

_MAX_BARS = 45
_BAR_DAYS = (1, 7, 28)
_MIN_BARS = 7

#: About half of real failures have this category, so their kind is "other:" and their first tag.
_OTHER = "other"
_UNKNOWN = "other:unknown"
_NAMES = {
    "runtime:state": "Missing or outdated file or state",
    "runtime:import": "Missing command or module",
    "runtime:type": "Type error",
    "infra:network": "Network or server",
    "infra:permission": "Permission or sandbox",
    "infra:resource": "Disk or memory",
    "api:auth": "Login or key",
    "api:validation": "Invalid request",
    "api:ratelimit": "Rate limit",
    "cost:burn": "Overspending",
    "loop:infinite": "Agent in a loop",
    "loop:hook": "Hook in a loop",
    "other:test": "Failing test",
    "other:usage": "Tool called wrongly",
    "other:build": "Build error",
    "other:lint": "Lint finding",
    "other:format": "Formatting",
    "other:syntax": "Syntax error",
    "other:data": "Bad data",
    "other:vcs": "Version control",
    "other:guard": "Refused by a check",
    _UNKNOWN: "Not recognised",
}


def kind_of(pattern: Pattern) -> str:
    # Tags with a colon are added later, and say nothing of what failed.
    return _kind(pattern.category, next((tag for tag in pattern.tags if ":" not in tag), None))


def _kind(category: str, tag: str | None) -> str:
    if category != _OTHER:
        return category
    return f"{_OTHER}:{tag}" if tag else _UNKNOWN


def name_of(kind: str) -> str:
    return _NAMES.get(kind) or kind.removeprefix(f"{_OTHER}:").replace("-", " ").capitalize()


@dataclass(frozen=True, slots=True)
class Timeline:
    days_per_bar: int = 1
    #: Of each bar, in Unix seconds.
    starts: list[float] = field(default_factory=list)
    #: The failures in each bar, by kind, the largest kind first.
    failures: dict[str, list[int]] = field(default_factory=dict)

    def by_category(self) -> dict[str, list[int]]:
        found: dict[str, list[list[int]]] = {}
        for kind, bars in self.failures.items():
            found.setdefault(_OTHER if kind.startswith(f"{_OTHER}:") else kind, []).append(bars)
        return _largest_first({name: added(some) for name, some in found.items()})


def added(series: Sequence[Sequence[int]]) -> list[int]:
    return list(map(sum, zip(*series, strict=True)))


def _largest_first(series: dict[str, list[int]]) -> dict[str, list[int]]:
    return dict(sorted(series.items(), key=lambda item: (-sum(item[1]), item[0])))


def timeline_of(by_day: Sequence[tuple[int, str, int]]) -> Timeline:
    """Group daily counts into bars up to the latest failure. What is too old to fit is left out."""
    if not by_day:
        return Timeline()
    first, last = min(by_day)[0], max(by_day)[0]
    step = next((days for days in _BAR_DAYS if (last - first) // days < _MAX_BARS), _BAR_DAYS[-1])
    bars = min(max((last - first) // step + 1, _MIN_BARS), _MAX_BARS)
    start = last + 1 - bars * step
    series: dict[str, list[int]] = {}
    for day, kind, number in by_day:
        if day >= start:
            series.setdefault(kind, [0] * bars)[(day - start) // step] += number
    starts: list[float] = [(start + bar * step) * DAY_S for bar in range(bars)]
    return Timeline(step, starts, _largest_first(series))


def failures_by_day(
    connection: Connection, project_ids: Sequence[int], now: float
) -> list[tuple[int, str, int]]:
    """Days since 1970 in UTC, kinds and counts."""
    every = pruned.every_failure(connection).c
    category = every.problem["category"].as_string()
    each = (
        select(
            (seconds(every.captured_at) // DAY_S).label("day"),
            category.label("category"),
            case((category == _OTHER, every.problem["tags", 0].as_string())).label("tag"),
        )
        .where(every.project_id.in_(project_ids), IS_CALL, every.captured_at <= now)
        .subquery()
    )
    rows = connection.execute(select(each, func.count()).group_by(*each.c))
    return [(day, _kind(name, tag), number) for day, name, tag, number in rows]


def seconds(moment: ColumnElement[Any]) -> ColumnElement[int]:
    # PostgreSQL keeps the fraction, which a cast alone would round up into the next day.
    return cast(func.floor(extract("epoch", moment)), BigInteger)
