"""Who has triggered whom, and the cycles in that."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from oncebitten.fleet.checks.keyspace import Keyspace
from oncebitten.fleet.checks.names import decoded
from oncebitten.fleet.checks.readings import Graph
from oncebitten.fleet.options import FleetOptions, key_of

#: Under `--as-of`, for the hosts whose clocks were a little ahead.
_SKEW_S = 60


def read_edges(
    keyspace: Keyspace, options: FleetOptions, agents: Sequence[str], now: float
) -> Graph:
    """Those from these agents, within the loop window. The names are as Redis has them."""
    until = "+inf" if options.is_live else f"({now + _SKEW_S}"
    window = now - options.limits.loop_window_minutes * 60, until
    asked = [("ZRANGEBYSCORE", key_of(options.graph_key, agent), *window) for agent in agents]
    replies = zip(agents, keyspace.read(asked), strict=True)
    return {agent: set(map(decoded, targets)) - {""} for agent, targets in replies if targets}


def shortest_path(
    start: str, goal: str, edges_of: Callable[[list[str]], Mapping[str, Iterable[str]]]
) -> list[str]:
    """Of one step or more, with both ends; or empty. It asks for one step's edges at a time."""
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
    """Enough short cycles to name every agent that is on one: all of them may be billions."""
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
