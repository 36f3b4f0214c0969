"""How long indexing is shown, and shared out. A command chooses, for all that it then calls."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], object]
#: From a label and a total.
Bar = Callable[[str, int], AbstractContextManager[Advance]]
#: Fewer things than these are done before a bar could be read.
_WORTH_A_BAR = 500


_attendant: ContextVar[Bar | None] = ContextVar("attendant", default=None)


@contextmanager
def attended(bar: Bar) -> Iterator[None]:
    """It may start processes, which needs a `__main__` that is guarded."""
    token = _attendant.set(bar)
    try:
        yield
    finally:
        _attendant.reset(token)


def is_attended() -> bool:
    return _attendant.get() is not None


def progress(label: str, total: int) -> AbstractContextManager[Advance]:
    bar = _attendant.get()
    return bar(label, total) if bar and total >= _WORTH_A_BAR else nullcontext(abs)
