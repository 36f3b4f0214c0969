"""Cache a function of one text, in a bounded amount of memory. Light, which `functools` is not."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    Result = TypeVar("Result")

#: An entry counts for this much more than its text.
_ENTRY_CHARS = 100
_MAX_CHARS = 150_000


def cached(work: Callable[[str], Result]) -> Callable[[str], Result]:
    """Callers share each result, so none may change it. A cache that is full starts afresh."""
    return _Cache(work).__getitem__


class _Cache(dict[str, "Any"]):
    def __init__(self, work: Callable[[str], object]) -> None:
        self._work, self._chars = work, 0

    def __missing__(self, text: str) -> object:
        result, chars = self._work(text), len(text) + _ENTRY_CHARS
        if chars <= _MAX_CHARS:
            if self._chars + chars > _MAX_CHARS:
                self.clear()
                self._chars = 0
            self[text] = result
            self._chars += chars
        return result
