"""The limits on a request's size and rate."""

from __future__ import annotations

from dataclasses import dataclass

MAX_REPORTS = 1000
MAX_PATTERNS = 1000
#: The limit for a request that holds neither reports nor learnings.
MAX_SMALL_BODY_BYTES = 256 << 10
#: A token that has been idle may use this many seconds' requests at once.
_BURST_S = 2


@dataclass(frozen=True, slots=True)
class Limits:
    max_body_bytes: int = 8 << 20
    #: Requests a second, for each token.
    rate_limit: float = 250
    #: Processes that write. The last also refreshes a large store's lessons.
    workers: int = 2

    @property
    def max_waiting_bytes(self) -> int:
        """The limit on all the large bodies that are in memory, waiting to be stored."""
        return max(2 * self.max_body_bytes, 16 << 20)


class Buckets:
    """A token bucket for each token."""

    def __init__(self, per_second: float) -> None:
        self._per_second, self._size = per_second, max(1, per_second * _BURST_S)
        self._levels: dict[str, tuple[float, float]] = {}

    def take(self, token_id: str, now: float) -> float:
        """Return 0 if a request may go ahead, else the seconds to wait. A refusal costs nothing."""
        level, at = self._levels.get(token_id, (self._size, now))
        level = min(self._size, level + (now - at) * self._per_second)
        if level < 1:
            return (1 - level) / self._per_second
        self._levels[token_id] = level - 1, now
        return 0
