"""Triggers that loop, go too deep, or cross between monitoring agents."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from oncebitten.fleet.checks.graph import cycles, read_edges, reverse
from oncebitten.fleet.checks.keyspace import Keyspace
from oncebitten.fleet.checks.names import shown
from oncebitten.fleet.checks.readings import Graph, Readings
from oncebitten.fleet.finding import Finding
from oncebitten.fleet.options import FleetOptions
from oncebitten.learn.findings import HOOK_CYCLE, HOOK_DEPTH, MONITORING_TRIGGER, POSSIBLE_LOOP

_ARROW = " → "
_MAX_NAMES = 20


def read_graph(keyspace: Keyspace, options: FleetOptions, now: float) -> Graph:
    agents = list(keyspace.scan(options.graph_key).values())
    return {
        shown(source, options.redactor): {shown(one, options.redactor) for one in targets}
        for source, targets in read_edges(keyspace, options, agents, now).items()
    }


def findings_of(readings: Readings, options: FleetOptions) -> Iterator[Finding]:
    graph, limits = readings.graph, options.limits
    within = f"within {limits.loop_window_minutes:,} minutes"
    found = cycles(graph)
    for agents in found:
        message = f"Triggers went round in a loop {within}: {ring(agents)}. Stop one of its hooks."
        yield Finding(HOOK_CYCLE, "critical", cycle_subject(agents), message)
    sources = reverse(graph)
    for agent in sorted((graph.keys() & sources.keys()).difference(*found)):
        if graph[agent]:
            message = (
                f"{agent} was triggered by {_listed(sorted(sources[agent]), ', ')} and triggered "
                f"{_listed(sorted(graph[agent]), ', ')} {within}, which may become a loop."
            )
            yield Finding(POSSIBLE_LOOP, "warning", agent, message)
    for stream in readings.streams:
        if stream.max_depth >= limits.hook_depth:
            message = (
                f"{stream.key} was given a trigger with hook_origin_depth {stream.max_depth:,}; "
                f"{limits.hook_depth:,} or more is too deep. The hook that sent it should block it."
            )
            yield Finding(HOOK_DEPTH, "critical", stream.agent or stream.key, message)
    watchers = {shown(agent, options.redactor) for agent in options.monitoring_agents}
    pairs = {(source, target) for source in watchers for target in graph.get(source, ())}
    pairs |= {
        (source, one.agent) for one in readings.streams if one.agent for source in one.sources
    }
    for source, target in sorted(pairs):
        if source != target and {source, target} <= watchers:
            message = f"{source} triggered {target}, and both are monitoring agents."
            yield Finding(MONITORING_TRIGGER, "critical", chain(source, target), message)


def chain(*agents: str) -> str:
    return _listed(agents, _ARROW)


def ring(agents: Sequence[str]) -> str:
    return chain(*agents) + _ARROW + agents[0]


def cycle_subject(agents: list[str]) -> str:
    """The same from whichever agent the cycle was found."""
    first = agents.index(min(agents))
    return ring(agents[first:] + agents[:first])


def _listed(names: Sequence[str], between: str) -> str:
    rest = [f"{len(names) - _MAX_NAMES:,} more"] if len(names) > _MAX_NAMES else []
    return between.join([*names[:_MAX_NAMES], *rest])
