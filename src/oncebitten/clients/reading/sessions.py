"""Hand on one session at a time, though a file may interleave several."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

from oncebitten.clients.reading.builder import SessionBuilder
from oncebitten.clients.reading.calls import weight
from oncebitten.model.session import Session
from oncebitten.model.step import Step

R = TypeVar("R")

MAX_HELD_CHARS = 16_000_000


def build_sessions(
    keyed_records: Callable[[], Iterable[tuple[Hashable, R]]],
    new_builder: Callable[[], SessionBuilder[R]],
) -> Iterator[Step | Session]:
    """Build a session from the records under each key.

    The first session streams, while the steps of the others are held until it ends. Those that
    don't fit in memory are left for another pass, for which `keyed_records` is called again.
    """
    done: set[Hashable] = set()
    while True:
        builders: dict[Hashable, tuple[SessionBuilder[R], list[Step]]] = {}
        streaming: SessionBuilder[R] | None = None
        held_chars = 0
        overflowed = False
        for key, record in keyed_records():
            if key not in builders:
                if overflowed or key in done:
                    continue
                builders[key] = (new_builder(), [])
            builder, held = builders[key]
            streaming = streaming or builder
            builder.add(record)
            while builder.calls.has_ready():
                step = builder.calls.take()
                if builder is streaming:
                    yield step
                else:
                    held.append(step)
                    held_chars += weight(step)
            while held_chars > MAX_HELD_CHARS:
                overflowed = True
                _, (_, dropped) = builders.popitem()
                held_chars -= sum(map(weight, dropped))
        for builder, held in builders.values():
            if not (builder.session.id or builder.has_activity()):
                continue
            yield from held
            yield from builder.calls.drain()
            yield builder.finish()
        if not overflowed:
            return
        done.update(builders)


def build_session(records: Iterable[R], builder: SessionBuilder[R]) -> Iterator[Step | Session]:
    """Build one session from all of `records`."""
    return build_sessions(lambda: ((None, record) for record in records), lambda: builder)


def keyed_by_latest(
    records: Iterable[R], session_id: Callable[[R], str]
) -> Iterator[tuple[str, R]]:
    """Key each record by the last session id seen, for formats that name it only in a header."""
    latest = ""
    for record in records:
        latest = session_id(record) or latest
        yield latest, record
