"""Repeat a warning, or a slow query, only now and then."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import Generic, TypeVar

_QUICK_S = 0.25
#: An answer is kept this many times as long as it took…
_REST = 50
#: …but for no longer than this.
_MAX_AGE_S = 300
_Answer = TypeVar("_Answer")


# Throttle a repeated warning.


class WarningThrottle:
    def __init__(self, quiet_s: float) -> None:
        self._quiet_s = quiet_s
        self._said: dict[str, float] = {}

    def may_say(self, message: str, now: float) -> bool:
        """Whether the message is due. If so, it is recorded as said."""
        # A copy, since another thread may be adding to it.
        self._said = {one: at for one, at in self._said.copy().items() if now - at < self._quiet_s}
        if message in self._said:
            return False
        self._said[message] = now
        return True


# Cache the result of a slow query.


class ThrottledQuery(Generic[_Answer]):
    """A quick answer is always fresh. Threads that ask together share a slow one."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._kept: tuple[_Answer, float] | None = None

    def answer(self, ask: Callable[[], _Answer]) -> _Answer:
        with self._lock:
            began = self._clock()
            if self._kept and began < self._kept[1]:
                return self._kept[0]
            answer, ended = ask(), self._clock()
            rest_s = min(_MAX_AGE_S, (ended - began) * _REST) if ended - began > _QUICK_S else 0
            self._kept = answer, ended + rest_s
            return answer
