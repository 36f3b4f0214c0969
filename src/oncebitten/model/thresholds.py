"""The numbers that [thresholds] in a config file may change."""

from __future__ import annotations

from dataclasses import dataclass

from oncebitten.model.settings import Settings


@dataclass(frozen=True, slots=True)
class Thresholds:
    #: Dollars. More than this is `cost:burn`.
    session_cost: float = 5.0
    agent_hourly_cost: float = 10.0
    #: The same call this many times without progress is `loop:infinite`.
    repeated_calls: int = 10
    #: A pattern that nothing has matched for longer than this is stale.
    unmatched_days: int = 60
    #: Dollars in any 24 hours, over the whole fleet. Above it only critical work runs.
    daily_cost: float = 100.0
    #: Entries. A stream that is longer was added to without its MAXLEN.
    agent_stream_length: int = 100
    system_stream_length: int = 1000
    #: Entries that a consumer group has not yet been given.
    consumer_lag: int = 50
    max_replicas: int = 5
    #: Triggers this close together may make a loop.
    loop_window_minutes: int = 30
    #: A chain of triggers this deep is too deep.
    hook_depth: int = 2

    @staticmethod
    def of(settings: Settings) -> Thresholds:
        return Thresholds(**settings.section("thresholds"))
