"""Triggers that loop, go too deep, or cross between monitoring agents."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from oncebitten.fleet.monitor.finding import Finding
from oncebitten.fleet.monitor.readings import Graph, Keyspace, Readings, decoded, shown
from oncebitten.fleet.options import FleetOptions, key_of
from oncebitten.lessons.findings import HOOK_CYCLE, HOOK_DEPTH, MONITORING_TRIGGER, POSSIBLE_LOOP

_ARROW = " → "
_MAX_NAMES = 20

#: Under `--as-of`, for the hosts whose clocks were a little ahead.
_SKEW_S = 60


def read_graph(keyspace: Keyspace, options: FleetOptions, now: float) -> Graph:
    agents = list(keyspace.scan(options.graph_key).values())
    return {
        shown(source, options.redactor): {shown(one, options.redactor) for one in targets}
        for source, targets in read_edges(keyspace, options, agents, now).items()
    }


def loop_findings(readings: Readings, options: FleetOptions) -> Iterator[Finding]:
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
    """Name a cycle, in the same way whichever of its agents it was found from."""
    first = agents.index(min(agents))
    return ring(agents[first:] + agents[:first])


def _listed(names: Sequence[str], between: str) -> str:
    rest = [f"{len(names) - _MAX_NAMES:,} more"] if len(names) > _MAX_NAMES else []
    return between.join([*names[:_MAX_NAMES], *rest])


# Who has triggered whom, and the cycles in that.


def read_edges(
    keyspace: Keyspace, options: FleetOptions, agents: Sequence[str], now: float
) -> Graph:
    """Read the triggers from these agents within the loop window. Names are not redacted."""
    until = "+inf" if options.is_live else f"({now + _SKEW_S}"
    window = now - options.limits.loop_window_minutes * 60, until
    asked = [("ZRANGEBYSCORE", key_of(options.graph_key, agent), *window) for agent in agents]
    replies = zip(agents, keyspace.read(asked), strict=True)
    return {agent: set(map(decoded, targets)) - {""} for agent, targets in replies if targets}


def shortest_path(
    start: str, goal: str, edges_of: Callable[[list[str]], Mapping[str, Iterable[str]]]
) -> list[str]:
    """Find a path of at least one step, including both ends; empty if there is none.

    `edges_of` is called once per level of a breadth-first search.
    """
    came_from, reached = {start: start}, [start]
    while reached:
        edges, sources, reached = edges_of(reached), reached, []
        for source in sources:
            for target in sorted(edges.get(source, ())):
                if target == goal:
                    path = [goal, source]
                    while path[-1] != start:
                        path.append(came_from[path[-1]])
                    return path[::-1]
                if target not in came_from:
                    came_from[target] = source
                    reached.append(target)
    return []


def cycles(graph: Graph) -> list[list[str]]:
    """Find enough short cycles to name every agent that is on one: there may be billions."""
    found = [[agent] for agent in sorted(graph) if agent in graph[agent]]
    others = {agent: targets - {agent} for agent, targets in graph.items()}
    core = _leading_to_cycles(reverse(_leading_to_cycles(others)))
    edges = {agent: sorted(others[agent] & core.keys()) for agent in core}
    named: set[str] = set()
    for agent in sorted(edges):
        if agent not in named and (path := shortest_path(agent, agent, lambda _: edges)):
            named.update(path)
            found.append(path[:-1])
    return found


def reverse(graph: Graph) -> Graph:
    """For each agent, those that triggered it."""
    sources: Graph = {}
    for source, targets in graph.items():
        for target in targets:
            sources.setdefault(target, set()).add(source)
    return sources


def _leading_to_cycles(graph: Graph) -> Graph:
    sorter, left = TopologicalSorter(graph), set(graph)
    with suppress(CycleError):  # it still gives every agent that no cycle holds back
        sorter.prepare()
    while ready := sorter.get_ready():
        left.difference_update(ready)
        sorter.done(*ready)
    return {agent: graph[agent] & left for agent in left}
