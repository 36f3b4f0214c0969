"""Whether one agent may trigger another, and the graph of those that did."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from oncebitten.core.errors import OncebittenError
from oncebitten.core.pattern import DAY_S
from oncebitten.fleet.connection import faults_in_words
from oncebitten.fleet.monitor import loops
from oncebitten.fleet.monitor.finding import Finding
from oncebitten.fleet.monitor.loops import read_edges, shortest_path
from oncebitten.fleet.monitor.readings import Graph, Keyspace, encoded, shown
from oncebitten.fleet.options import FleetOptions, key_of
from oncebitten.lessons.findings import HOOK_CYCLE, HOOK_DEPTH, MONITORING_TRIGGER

if TYPE_CHECKING:
    from redis import Redis

MAX_TARGETS = 10_000
# Use the later of two clocks, so that a slow one does not age everyone's triggers.
_CAP_SCORES = """
local now = math.max(redis.call('TIME')[1] + 0, math.floor(ARGV[1])) + 1
for _, key in ipairs(KEYS) do
  for _, target in ipairs(redis.pcall('ZRANGEBYSCORE', key, '(' .. now, '+inf')) do
    redis.call('ZADD', key, now, target)
  end
end
"""


def refusal(
    redis: Redis,
    options: FleetOptions,
    source_agent: str,
    target_agent: str,
    depth: int,
    now: float,
) -> Finding | None:
    """Return why the trigger is refused, if it is. Raises if Redis can't be read.

    `source_agent` is empty for work that no agent asked for.
    """
    source, target = shown(source_agent, options.redactor), shown(target_agent, options.redactor)
    limits = options.limits
    if depth >= limits.hook_depth:
        message = (
            f"The chain of triggers that leads to {target} is too deep: hook_origin_depth is "
            f"{depth:,}, and must be under {limits.hook_depth:,}."
        )
        return Finding(HOOK_DEPTH, "critical", target, message)
    if not source_agent:
        return None
    if source_agent == target_agent:
        message = f"{source} may not trigger itself: that is a loop."
        return Finding(HOOK_CYCLE, "critical", loops.cycle_subject([source]), message)
    if {source_agent, target_agent} <= set(options.monitoring_agents):
        message = f"{source} may not trigger {target}: both are monitoring agents."
        return Finding(MONITORING_TRIGGER, "critical", loops.chain(source, target), message)
    if path := _path_back(redis, options, source_agent, target_agent, now):
        agents = [shown(agent, options.redactor) for agent in path]
        message = (
            f"{source} may not trigger {target}: with the triggers of the last "
            f"{limits.loop_window_minutes:,} minutes, that closes the loop {loops.ring(agents)}."
        )
        return Finding(HOOK_CYCLE, "critical", loops.cycle_subject(agents), message)
    return None


def record(redis: Redis, options: FleetOptions, source: str, target: str, now: float) -> None:
    """Record a trigger, for a day or the loop window if longer. `redis` may be a pipeline."""
    if not source:
        return
    key = encoded(key_of(options.graph_key, source))
    kept_s = int(max(DAY_S, options.limits.loop_window_minutes * 60))
    redis.zadd(key, {encoded(target): now}, gt=True)
    redis.zremrangebyscore(key, "-inf", f"({now - kept_s}")
    redis.zremrangebyrank(key, 0, -MAX_TARGETS - 1)
    redis.expire(key, kept_s)
    _cap_scores(redis, options, [source], now)


def _cap_scores(redis: Redis, options: FleetOptions, agents: Sequence[str], now: float) -> None:
    """Move triggers dated in the future to now, if Redis allows, so that they can expire."""
    if options.is_live:
        keys = [encoded(key_of(options.graph_key, agent)) for agent in agents]
        with suppress(OncebittenError), faults_in_words():
            redis.register_script(_CAP_SCORES)(keys, [now])


def _path_back(
    redis: Redis, options: FleetOptions, source: str, target: str, now: float
) -> list[str]:
    """Find a path of triggers from target to source. It never reads the trigger's own edge."""
    keyspace = Keyspace(redis)

    def edges_of(agents: list[str]) -> Graph:
        _cap_scores(redis, options, agents, now)
        return read_edges(keyspace, options, agents, now)

    with faults_in_words():
        path = shortest_path(target, source, edges_of)
    if keyspace.denied and not path:
        raise OncebittenError(
            f"this Redis user may not read {shown(min(keyspace.denied), options.redactor)}, so a "
            "loop can't be ruled out.\nWiden its ACL."
        )
    return path
