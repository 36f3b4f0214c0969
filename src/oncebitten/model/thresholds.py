"""The numbers that [thresholds] in a config file may change."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Thresholds:
    #: Dollars. More than this is `cost:burn`.
    session_cost: float = 5.0
    agent_hourly_cost: float = 10.0
    #: The same call this many times without progress is `loop:infinite`.
    repeated_calls: int = 10
    #: A pattern that nothing has matched for longer than this is stale.
    unmatched_days: int = 60
