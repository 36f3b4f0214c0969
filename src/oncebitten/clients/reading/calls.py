"""Calls wait here for their results, which come late and out of order."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

from oncebitten.model.step import Step

#: A call that is still open when this much has piled up behind it leaves as it stands.
MAX_WAITING_STEPS = 500
MAX_WAITING_CHARS = 16_000_000


def weight(step: Step) -> int:
    """Roughly the characters that a step keeps in memory."""
    texts = sum(len(value) for value in step.input.values() if isinstance(value, str))
    return 500 + texts + len(step.output)


class CallQueue:
    """Hands steps on in call order, each once it and all before it are closed."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[str, Step]] = deque()
        self._open: dict[str, Step] = {}
        self._seen: set[str] = set()
        self._weights: dict[str, int] = {}
        self._chars = 0

    def __contains__(self, key: str) -> bool:
        """Whether a call was ever opened under `key`."""
        return key in self._seen

    def open(self, key: str, step: Step) -> None:
        """Add a call, unless it repeats an earlier one."""
        if key not in self._seen:
            self._seen.add(key)
            self._open[key] = step
            self._waiting.append((key, step))
            self.reweigh(key)

    def get(self, key: str) -> Step | None:
        """The call, while it is open."""
        return self._open.get(key)

    def reweigh(self, key: str) -> None:
        """Take note that an open call has gained output."""
        # The oldest call piles up behind none, and is most often the only one.
        if (step := self._open.get(key)) and self._waiting[0][1] is not step:
            before, self._weights[key] = self._weights.get(key, 0), weight(step)
            self._chars += self._weights[key] - before

    def close(self, key: str) -> None:
        """Nothing more will be learned of this call."""
        self.reweigh(key)
        self._open.pop(key, None)

    def has_ready(self) -> bool:
        return bool(self._waiting) and (
            self._waiting[0][0] not in self._open
            or len(self._waiting) > MAX_WAITING_STEPS
            or self._chars > MAX_WAITING_CHARS
        )

    def take(self) -> Step:
        """Remove the oldest call, closed or not."""
        key, step = self._waiting.popleft()
        self._open.pop(key, None)
        self._chars -= self._weights.pop(key, 0)
        return step

    def drain(self) -> Iterator[Step]:
        while self._waiting:
            yield self.take()
