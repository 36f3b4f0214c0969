"""A fleet's raw numbers at one moment. Every name in them is safe to store, send and print."""

from __future__ import annotations

from dataclasses import dataclass, field

from oncebitten.model.thresholds import Thresholds
from oncebitten.pipeline.costs.spend import Spend

#: For each agent, those that it triggered.
Graph = dict[str, set[str]]


@dataclass(frozen=True, slots=True)
class Group:
    name: str
    consumers: int
    #: Entries that it was given, and has not acknowledged.
    pending: int
    #: Entries that it has not yet been given.
    lag: int
    #: False where Redis did not know, and there were too many to count: it is at least that.
    is_lag_exact: bool = True


@dataclass(frozen=True, slots=True)
class Stream:
    key: str
    #: None for the system's stream.
    agent: str | None
    length: int
    groups: tuple[Group, ...] = ()
    #: These two are of the entries that are recent or still wait.
    max_depth: int = 0
    sources: tuple[str, ...] = ()

    def limit(self, limits: Thresholds) -> int:
        """The length that it may have."""
        return limits.system_stream_length if self.agent is None else limits.agent_stream_length


@dataclass(slots=True)
class Readings:
    #: None if it could not be read, and `spend_fault` then says why.
    spend: Spend | None = None
    spend_fault: str = ""
    #: Whether Redis was read to the end. If there is one and it was not, `redis_fault` says why.
    has_redis: bool = False
    redis_fault: str = ""
    streams: list[Stream] = field(default_factory=list)
    dead_letters: list[Stream] = field(default_factory=list)
    #: The triggers within the loop window.
    graph: Graph = field(default_factory=dict)
    #: Keys that have one of our names, and another type.
    foreign_keys: list[str] = field(default_factory=list)
    #: Keys that this Redis user may not read.
    denied_keys: list[str] = field(default_factory=list)
