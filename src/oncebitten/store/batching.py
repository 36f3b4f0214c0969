"""Take many values a few at a time. It needs no SQLAlchemy."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

_VALUES_PER_QUERY = 5000
_Value = TypeVar("_Value")


def in_lists(values: Iterable[_Value], size: int = _VALUES_PER_QUERY) -> Iterator[list[_Value]]:
    """It holds one list at a time."""
    rest = iter(values)
    while some := list(islice(rest, size)):
        yield some
