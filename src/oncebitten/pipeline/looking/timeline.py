"""Gather daily counts into few enough bars to draw."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from oncebitten.model.pattern import DAY_S

_MAX_BARS = 45
_BAR_DAYS = (1, 7, 28)
_MIN_BARS = 7


@dataclass(frozen=True, slots=True)
class Timeline:
    days_per_bar: int = 1
    #: Of each bar, in Unix seconds.
    starts: list[float] = field(default_factory=list)
    #: The failures in each bar, by category, the largest category first.
    failures: dict[str, list[int]] = field(default_factory=dict)


def timeline_of(by_day: Sequence[tuple[int, str, int]]) -> Timeline:
    """It ends on the day of the latest failure. What is too old to fit is left out."""
    if not by_day:
        return Timeline()
    first, last = min(by_day)[0], max(by_day)[0]
    step = next((days for days in _BAR_DAYS if (last - first) // days < _MAX_BARS), _BAR_DAYS[-1])
    bars = min(max((last - first) // step + 1, _MIN_BARS), _MAX_BARS)
    start = last + 1 - bars * step
    series: dict[str, list[int]] = {}
    for day, category, number in by_day:
        if day >= start:
            series.setdefault(category, [0] * bars)[(day - start) // step] += number
    return Timeline(
        step,
        [(start + bar * step) * DAY_S for bar in range(bars)],
        dict(sorted(series.items(), key=lambda item: (-sum(item[1]), item[0]))),
    )
