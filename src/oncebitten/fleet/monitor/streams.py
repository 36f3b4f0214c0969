"""How long the streams are, how far behind their readers, and what their entries say.

It assumes nothing of writers or groups, so it also serves a fleet with executors of its own.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from oncebitten.browse.phrases import count
from oncebitten.core.session import Thresholds
from oncebitten.fleet.monitor.finding import CONSUMER_LAG, DEAD_LETTERS, STREAM_LENGTH, Finding
from oncebitten.fleet.monitor.readings import (
    Group,
    Keyspace,
    Readings,
    Stream,
    agent_in,
    decoded,
    shown,
)
from oncebitten.fleet.options import FleetOptions
from oncebitten.fleet.task import place_of

#: How many of a stream's newest entries are read. Each holds a whole task, so few streams are read
#: at once.
_MAX_ENTRIES = 1000
_STREAMS_AT_ONCE = 50
_MAX_DEPTH = 10**9
_Entry = tuple[bytes, Mapping[bytes, bytes]]
_Info = Mapping[str, Any]


def read_streams(keyspace: Keyspace, options: FleetOptions, now: float) -> list[Stream]:
    agents: dict[str, str | None] = {
        key: agent
        for key, agent in keyspace.scan(options.agent_stream).items()
        if key != options.escalation_stream and not _is_dead_letters(key, options)
    }
    agents[options.system_stream] = None
    lengths = _lengths(keyspace, list(agents))
    replies = keyspace.read([("XINFO GROUPS", key) for key in lengths])
    groups = {
        key: [{decoded(name): value for name, value in one.items()} for one in reply]
        for key, reply in zip(lengths, replies, strict=True)
        if reply is not None
    }
    since = max(0, math.ceil((now - options.limits.loop_window_minutes * 60) * 1000))
    most = max(_MAX_ENTRIES, options.limits.consumer_lag + 1)
    ranges = [("XREVRANGE", k, "+", _start(g, since), "COUNT", most) for k, g in groups.items()]
    streams = []
    for key, reply in zip(groups, keyspace.read(ranges, _STREAMS_AT_ONCE), strict=True):
        entries: list[_Entry] = reply or []
        agent = agents[key]
        sources = {decoded(fields.get(b"source_agent", b"")) for _, fields in entries} - {""}
        stream = Stream(
            shown(key, options.redactor),
            agent and shown(agent, options.redactor),
            lengths[key],
            tuple(_group(one, lengths[key], entries, most, options) for one in groups[key]),
            max((_depth(fields) for _, fields in entries), default=0),
            tuple(sorted(shown(one, options.redactor) for one in sources)),
        )
        streams.append(stream)
    return streams


def read_dead_letters(keyspace: Keyspace, options: FleetOptions) -> list[Stream]:
    agents = keyspace.scan(options.dead_letter_stream)
    keys = [key for key in agents if _is_dead_letters(key, options)]
    return [
        Stream(shown(key, options.redactor), shown(agents[key], options.redactor), length)
        for key, length in _lengths(keyspace, keys).items()
    ]


def stream_findings(readings: Readings, limits: Thresholds) -> Iterator[Finding]:
    for stream in readings.streams:
        limit = stream.limit(limits)
        if stream.length > limit:
            message = (
                f"{stream.key} holds {stream.length:,} entries; the limit is {limit:,}. "
                "Find what adds to it without an exact MAXLEN."
            )
            yield Finding(STREAM_LENGTH, "critical", stream.key, message)
        if behind := [group for group in stream.groups if group.lag > limits.consumer_lag]:
            yield _lag(stream, behind, limits)
    for stream in readings.dead_letters:
        if stream.length:
            message = (
                f"{stream.key} holds {count(stream.length, 'task')} that "
                f"{stream.agent} gave up on. Read each with Redis's XRANGE, enqueue it again "
                "if it is still wanted, then XDEL it."
            )
            yield Finding(DEAD_LETTERS, "warning", stream.key, message)


def replicas_for(lag: int, limits: Thresholds) -> int:
    """How many replicas keep each one's share of the lag within the limit."""
    return min(limits.max_replicas, max(1, math.ceil(lag / limits.consumer_lag)))


def _lag(stream: Stream, behind: Sequence[Group], limits: Thresholds) -> Finding:
    worst = max(behind, key=lambda group: group.lag)
    replicas = replicas_for(worst.lag, limits)
    others = f" ({len(behind):,} of its groups are over it)" if behind[1:] else ""
    message = (
        f"Group {worst.name} lags {'' if worst.is_lag_exact else 'at least '}{worst.lag:,} entries "
        f"behind {stream.key}; the limit is {limits.consumer_lag:,}{others}. "
        f"Check its executors, and consider {count(replicas, 'replica')}."
    )
    return Finding(CONSUMER_LAG, "warning", stream.key, message)


def _is_dead_letters(key: str, options: FleetOptions) -> bool:
    """Whether it is a dead-letter key. If both templates fit, the more specific one wins."""
    dead, live = agent_in(key, options.dead_letter_stream), agent_in(key, options.agent_stream)
    return bool(dead) and (not live or len(dead) < len(live))


def _lengths(keyspace: Keyspace, keys: Sequence[str]) -> dict[str, int]:
    replies = keyspace.read([("XLEN", key) for key in keys])
    return {key: length for key, length in zip(keys, replies, strict=True) if length is not None}


def _start(groups: Sequence[_Info], since_ms: int) -> str:
    """Where to start reading: at the first entry that is recent, or undelivered to some group."""
    given = min((_place(group["last-delivered-id"]) for group in groups), default=(0, 0))
    return f"({given[0]}-{given[1]}" if given < (since_ms, 0) else f"{since_ms}-0"


def _place(entry_id: bytes) -> tuple[int, int]:
    return place_of(decoded(entry_id))


def _group(
    info: _Info, length: int, entries: Sequence[_Entry], most: int, options: FleetOptions
) -> Group:
    """Describe a consumer group.

    The lag is counted here: Redis gives none after a deletion, and may count trimmed entries.
    """
    given = _place(info["last-delivered-id"])
    lag = sum(_place(entry_id) > given for entry_id, _ in entries)
    is_exact = lag < most or lag == length
    if not is_exact and info.get("lag") is not None:
        lag, is_exact = min(info["lag"], length), True
    name = shown(decoded(info["name"]), options.redactor)
    return Group(name, info["consumers"], info["pending"], lag, is_exact)


def _depth(fields: Mapping[bytes, bytes]) -> int:
    try:
        return int(min(float(fields.get(b"hook_origin_depth", b"0")), _MAX_DEPTH))
    except (ValueError, OverflowError):
        return 0
