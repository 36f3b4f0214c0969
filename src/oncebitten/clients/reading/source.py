"""A transcript file as a stream of typed records, with a tally of what could not be read."""

from __future__ import annotations

import codecs
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, TypeVar

import msgspec

from oncebitten.clients.reading.decode import REFUSALS, salvage

_MIB = 1024 * 1024
MAX_LINE_BYTES = 32 * _MIB
MAX_DOCUMENT_BYTES = 64 * _MIB
_BUFFER_BYTES = _MIB // 4
_SQLITE_HEADER = b"SQLite format 3\0"


class Record(msgspec.Struct, gc=False):
    """One line of a transcript. A format's subclass names only the fields that it needs."""

    def is_known(self) -> bool:
        """Whether the reader uses records of this type, so that a misfit in one is a loss."""
        return True


R = TypeVar("R")


class UnreadableError(Exception):
    """The rest of a file can't be read. The message is the reason, and quotes no content."""


class Source:
    """A file of JSON lines or, with `is_document` set, of JSON spread over many lines."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            head = file.read(4096)
        self.is_database = head.startswith(_SQLITE_HEADER)
        self._encoding = _encoding_of(head)
        start = head.decode(self._encoding, "replace").lstrip()
        self.is_empty = not start and len(head) < 4096
        self.is_document = start[:1] == "[" or start.partition("\n")[0].rstrip() == "{"
        self._bad_lines: dict[str, tuple[int, int]] = {}

    def records(self, schema: type[R], max_lines: int | None = None) -> Iterator[R]:
        """Read from the start, and tally afresh."""
        self._bad_lines = {}
        with self._open() as file:
            if self.is_document:
                yield from _document(file, schema)
                return
            decode = msgspec.json.Decoder(schema).decode
            for number, line in enumerate(islice(_lines(file), max_lines), 1):
                if line is None:
                    self._note(f"longer than {MAX_LINE_BYTES // _MIB} MiB", number)
                    continue
                try:
                    record = decode(line)
                except REFUSALS:
                    yield from self._salvage(line, number, schema)
                else:
                    yield record

    def problems(self) -> Iterator[str]:
        """One reason for each kind of bad line that the last reading met."""
        for kind, (count, first) in self._bad_lines.items():
            if count == 1:
                yield f"1 line {kind} (line {first})"
            else:
                yield f"{count} lines {kind} (first at line {first})"

    def _salvage(self, line: bytes, number: int, schema: type[R]) -> list[R]:
        saved = salvage(line, schema)
        if saved.corrupt:
            self._note("with no readable record" if line.endswith(b"\n") else "cut short", number)
        if any(isinstance(record, Record) and record.is_known() for record in saved.misfits):
            self._note("with a field of the wrong type", number)
        return saved.records

    def _note(self, kind: str, number: int) -> None:
        count, first = self._bad_lines.get(kind, (0, number))
        self._bad_lines[kind] = (count + 1, first)

    def _open(self) -> IO[bytes]:
        if self._encoding == "utf-8-sig":
            return self.path.open("rb", buffering=_BUFFER_BYTES)
        text = self.path.open(encoding=self._encoding, errors="replace", newline="")
        return io.BufferedReader(_AsUtf8(text), _BUFFER_BYTES)


class _AsUtf8(io.RawIOBase):
    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self._unread = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        ready = self._unread or self._text.read(_BUFFER_BYTES).encode()
        data, self._unread = ready[: len(buffer)], ready[len(buffer) :]
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._text.close()
        super().close()


def _encoding_of(head: bytes) -> str:
    """Windows PowerShell redirects output as UTF-16."""
    return "utf-16" if head[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"


def _lines(file: IO[bytes]) -> Iterator[bytes | None]:
    """Each line, or None in place of one that is too long to hold."""
    while line := file.readline(MAX_LINE_BYTES + 1):
        if len(line) <= MAX_LINE_BYTES:
            yield line
            continue
        while line and not line.endswith(b"\n"):
            line = file.readline(_BUFFER_BYTES)
        yield None


def _document(file: IO[bytes], schema: type[R]) -> list[R]:
    data = file.read(MAX_DOCUMENT_BYTES + 1)
    if len(data) > MAX_DOCUMENT_BYTES:
        raise UnreadableError(f"a JSON document larger than {MAX_DOCUMENT_BYTES // _MIB} MiB")
    try:
        return [msgspec.json.decode(data, type=schema)]
    except REFUSALS:
        saved = salvage(data, schema)
    if saved.corrupt and not saved.records:
        raise UnreadableError("not a transcript, or one that is not valid JSON")
    return saved.records
