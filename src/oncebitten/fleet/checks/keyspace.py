"""Find keys and read many at once, as bytes: a key that was decoded may not be found again."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from oncebitten.fleet.checks.names import decoded, encoded

if TYPE_CHECKING:
    from redis import Redis

_RAW = {"NEVER_DECODE": True}
_KEYS_PER_SCAN = 2000


class Keyspace:
    """It only ever reads, and without MULTI, which a user who may only read is denied."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self.foreign: set[str] = set()
        self.denied: set[str] = set()

    def scan(self, template: str) -> dict[str, str]:
        """The agent of each key that fits a template, in order."""
        pattern = "*".join(re.sub(r"[\\*?\[\]]", r"\\\g<0>", p) for p in template.split("{agent}"))
        keys, cursor = set[str](), None
        while cursor != 0:
            words = "SCAN", cursor or 0, "MATCH", encoded(pattern), "COUNT", _KEYS_PER_SCAN
            cursor, found = self._redis.execute_command(*words, **_RAW)  # type: ignore[no-untyped-call]
            keys.update(map(decoded, found))
        return {key: agent for key in sorted(keys) if (agent := agent_in(key, template))}

    def read(self, commands: Sequence[tuple[Any, ...]], at_once: int = 500) -> Iterator[Any]:
        """Each is a name, a key and the rest. Its reply is None if the key gives none."""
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
    """Empty if the key does not fit."""
    before, _, after = template.partition("{agent}")
    if key.startswith(before) and key[len(before) :].endswith(after):
        return key[len(before) : len(key) - len(after)]
    return ""
