"""Read a headless run's output as it is printed, with the readers of saved output."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from msgspec import Raw

from oncebitten.clients.meter import Meter
from oncebitten.clients.records import MAX_PROBE_LINES, Damage, Source, decode
from oncebitten.clients.registry import CLIENTS
from oncebitten.core.session import Session
from oncebitten.core.step import Step

R = TypeVar("R")
_STREAMS = {name: client.stream for name, client in CLIENTS.items() if client.stream}


class StreamedOutput(Source):
    """It can be read only once, and nothing of it is kept."""

    def __init__(self, meter: Meter, on_text: Callable[[bytes], object]) -> None:
        """`on_text` gets the lines that are no client's records."""
        self.path = Path(os.devnull)
        self._meter, self._on_text = meter, on_text
        self._unread: Iterator[bytes] = iter(())
        #: Empty until a line has shown it.
        self.client = ""

    def read(self, lines: Iterator[bytes]) -> Iterator[Step | Session]:
        """As `transcripts.read` does. Of any other program's output, nothing."""
        for line in islice(lines, MAX_PROBE_LINES):
            if client := _client_of(line):
                self.client, self._unread = client, chain([line], lines)
                yield from _STREAMS[client].read(self)
                return
            self._on_text(line)
        for line in lines:
            self._on_text(line)

    def records(self, schema: type[R], max_lines: int | None = None) -> Iterator[R]:
        for line in self._unread:
            if line.startswith(b"{"):
                _STREAMS[self.client].meter_line(self._meter, line)
                self._meter.note_complaint(line)
                self.damage = Damage("line")
                yield from self.decode_row(line, 1, schema)
            else:
                self._on_text(line)


def _client_of(line: bytes) -> str:
    fields = decode(line, dict[str, Raw]) if line.startswith(b"{") else None
    if not fields:
        return ""
    kind = decode(fields.get("type", b'""'), str) or ""
    names = (name for name, one in _STREAMS.items() if one.recognises(kind, fields.keys()))
    return next(names, "")
