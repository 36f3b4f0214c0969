"""Read a fleet's raw numbers from Redis. Every name in them is made safe to show."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from oncebitten.core import errors
from oncebitten.core.digest import digest
from oncebitten.core.session import Thresholds
from oncebitten.core.text import shorten
from oncebitten.fleet.monitor.spend import Spend
from oncebitten.redact import Redactor

if TYPE_CHECKING:
    from redis import Redis

#: For each agent, those that it triggered.
Graph = dict[str, set[str]]

_MAX_NAME_CHARS = 100
_MAX_FAULT_CHARS = 500
#: Well past where names are shortened, so that no secret is cut in two before redaction.
_READ_CHARS = 4000

_RAW = {"NEVER_DECODE": True}
_KEYS_PER_SCAN = 2000


# A fleet's raw numbers at one moment. Every name in them is safe to store, send and print.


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
    #: This and `sources` cover the entries that are recent or not yet delivered.
    max_depth: int = 0
    sources: tuple[str, ...] = ()

    def limit(self, limits: Thresholds) -> int:
        """The stream's maximum length."""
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


# Make names and faults safe to show. Those from Redis may be any bytes.


def decoded(raw: bytes | str) -> str:
    """Decode losslessly: `encoded` gives the same bytes back."""
    return raw.decode("utf-8", "surrogateescape") if isinstance(raw, bytes) else raw


def encoded(name: str) -> bytes:
    try:
        return name.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return name.encode("utf-8", "replace")


def shown(name: str, redactor: Redactor) -> str:
    """Make a name safe to store, send and print. If that changes it, a hash keeps it distinct."""
    safe = _safe(name[:_READ_CHARS], redactor)
    if safe == name:
        return name
    return f"{shorten(safe, _MAX_NAME_CHARS - 9)}~{digest(ascii(name))[:8]}"


def in_words(error: Exception, redactor: Redactor) -> str:
    """The error's message, on one line and redacted."""
    return shorten(redactor.text(errors.in_words(error)), _MAX_FAULT_CHARS)


@lru_cache(maxsize=20_000)
def _safe(name: str, redactor: Redactor) -> str:
    return shorten(redactor.text(name), _MAX_NAME_CHARS)


# Find keys and read many at once, as bytes: a key that was decoded may not be found again.


class Keyspace:
    """It only ever reads, and without MULTI, which a user who may only read is denied."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self.foreign: set[str] = set()
        self.denied: set[str] = set()

    def scan(self, template: str) -> dict[str, str]:
        """Map each key that fits the template to its agent, sorted by key."""
        pattern = "*".join(re.sub(r"[\\*?\[\]]", r"\\\g<0>", p) for p in template.split("{agent}"))
        keys, cursor = set[str](), None
        while cursor != 0:
            words = "SCAN", cursor or 0, "MATCH", encoded(pattern), "COUNT", _KEYS_PER_SCAN
            cursor, found = self._redis.execute_command(*words, **_RAW)  # type: ignore[no-untyped-call]
            keys.update(map(decoded, found))
        return {key: agent for key in sorted(keys) if (agent := agent_in(key, template))}

    def read(self, commands: Sequence[tuple[Any, ...]], at_once: int = 500) -> Iterator[Any]:
        """Pipeline (name, key, *arguments) commands, and yield each reply, or None for an error."""
        for start in range(0, len(commands), at_once):
            batch = commands[start : start + at_once]
            with self._redis.pipeline(transaction=False) as pipeline:
                for name, key, *rest in batch:
                    pipeline.execute_command(name, encoded(key), *rest, **_RAW)  # type: ignore[no-untyped-call]
                replies = pipeline.execute(raise_on_error=False)
            for command, reply in zip(batch, replies, strict=True):
                if isinstance(reply, Exception):
                    self._set_aside(command[1], reply)
                yield None if isinstance(reply, Exception) else reply

    def _set_aside(self, key: str, error: Exception) -> None:
        from redis.exceptions import NoPermissionError

        if isinstance(error, NoPermissionError):
            self.denied.add(key)
        elif "WRONGTYPE" in str(error):
            self.foreign.add(key)
        elif "no such key" not in str(error):
            raise error


def agent_in(key: str, template: str) -> str:
    """The agent's name in a key. Empty if the key does not fit the template."""
    before, _, after = template.partition("{agent}")
    if key.startswith(before) and key[len(before) :].endswith(after):
        return key[len(before) : len(key) - len(after)]
    return ""
