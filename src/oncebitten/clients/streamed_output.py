"""Read a headless run's output as it is printed, with the readers of saved output."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import TypeVar

from msgspec import Raw

from oncebitten.clients.claude_code import transcript as claude_code
from oncebitten.clients.codex import stream as codex
from oncebitten.clients.gemini_cli import stream as gemini_cli
from oncebitten.clients.opencode import transcript as opencode
from oncebitten.clients.reading.damage import Damage
from oncebitten.clients.reading.decode import decode
from oncebitten.clients.reading.detect import MAX_PROBE_LINES
from oncebitten.clients.reading.format import Format
from oncebitten.clients.reading.source import Source
from oncebitten.clients.streamed_usage import Meter
from oncebitten.model.session import Session
from oncebitten.model.step import Step

R = TypeVar("R")

_FORMATS: dict[str, Format] = {
    "claude-code": claude_code,
    "codex": codex,
    "gemini-cli": gemini_cli,
    "opencode": opencode,
}


class StreamedOutput(Source):
    """It can be read only once, and nothing of it is kept."""

    def __init__(self, meter: Meter, on_text: Callable[[bytes], object]) -> None:
        """`on_text` gets the lines that are no client's records."""
        self._meter, self._on_text = meter, on_text
        self._unread: Iterator[bytes] = iter(())
        #: Empty until a line has shown it.
        self.client = ""

    def read(self, lines: Iterator[bytes]) -> Iterator[Step | Session]:
        """As `transcripts.read` does. Of any other program's output, nothing."""
        for line in islice(lines, MAX_PROBE_LINES):
            if client := _client_of(line):
                self.client, self._unread = client, chain([line], lines)
                yield from _FORMATS[client].read(self)
                return
            self._on_text(line)
        for line in lines:
            self._on_text(line)

    def records(self, schema: type[R], max_lines: int | None = None) -> Iterator[R]:
        for line in self._unread:
            if line.startswith(b"{"):
                self._meter.add(self.client, line)
                self.damage = Damage("line")
                yield from self.decode_row(line, 1, schema)
            else:
                self._on_text(line)


def _client_of(line: bytes) -> str:
    fields = decode(line, dict[str, Raw]) if line.startswith(b"{") else None
    if not fields:
        return ""
    kind = decode(fields.get("type", b'""'), str) or ""
    return next((name for name, one in _FORMATS.items() if one.recognises(kind, fields.keys())), "")
