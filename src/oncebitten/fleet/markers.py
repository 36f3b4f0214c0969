"""Marks in Redis that an alert was sent, for hosts that share no database to say so in."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from oncebitten.errors import OncebittenError
from oncebitten.fleet.connection import faults_in_words
from oncebitten.fleet.options import FleetOptions
from oncebitten.pipeline.costs.alerts import CLAIM_S
from oncebitten.store.fleet import remote

if TYPE_CHECKING:
    from redis import Redis

#: After a finding was last seen, in case no host that saw it is left to see it clear.
_KEPT_S = 3600


class Markers:
    """Where Redis is down or may only be read, each host sends for itself."""

    def __init__(self, redis: Redis | None, options: FleetOptions, channels: Sequence[str]) -> None:
        may_write = options.escalation_stream or remote.is_configured()
        self._redis = redis if may_write else None
        self._channels = channels

    def take(self, key: str, channel: str) -> bool:
        """False if another host has sent it, or is sending it."""
        return self._run([("SET", _name(key, channel), 1, "NX", "EX", CLAIM_S)]) != [None]

    def give_back(self, key: str, channel: str) -> None:
        self._run([("DEL", _name(key, channel))])

    def keep(self, keys: Iterable[str]) -> None:
        self._run([("EXPIRE", name, _KEPT_S) for name in self._names(keys)])

    def clear(self, keys: Iterable[str]) -> None:
        self._run([("DEL", name) for name in self._names(keys)])

    def _names(self, keys: Iterable[str]) -> list[str]:
        return [_name(key, channel) for key in keys for channel in self._channels]

    def _run(self, commands: Sequence[tuple[str | int, ...]]) -> list[object]:
        if self._redis is None or not commands:
            return []
        with suppress(OncebittenError), faults_in_words():
            pipeline = self._redis.pipeline(transaction=False)
            for command in commands:
                pipeline.execute_command(*command)  # type: ignore[no-untyped-call]
            return [reply or None for reply in pipeline.execute()]
        self._redis = None
        return []


def _name(key: str, channel: str) -> str:
    return f"oncebitten:alert:{key}:{channel}"
