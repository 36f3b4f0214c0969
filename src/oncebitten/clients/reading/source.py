"""A transcript file as a stream of typed records."""

from __future__ import annotations

import codecs
import io
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TypeVar

import msgspec

from oncebitten.clients.reading.damage import (
    CORRUPT,
    CUT_SHORT,
    MAX_RECORD_BYTES,
    MAX_RECORD_MIB,
    MISFIT,
    TOO_LONG,
    Damage,
    UnreadableError,
)
from oncebitten.clients.reading.decode import REFUSALS, Salvage, salvage

R = TypeVar("R")

_HEAD_BYTES = 4096
_BUFFER_BYTES = 256 * 1024
# The preamble is a byte order mark, or a notice such as the one that `opencode export` prints.
_OPEN_DOCUMENT = re.compile(
    rb"(?P<preamble>[^{\[]{0,4096})(?=[{\[])[^\n]{0,4096}[{\[,][ \r]{0,8}\n"
)
_SQLITE = b"SQLite format 3\0"
_ARCHIVES = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"PK\x03\x04")  # gzip, zstd, xz, zip


class Record(msgspec.Struct, gc=False):
    """One line of a transcript. A format's subclass names only the fields that it needs."""

    def is_known(self) -> bool:
        """Whether the reader uses records of this type, so that a misfit in one is a loss."""
        return True


class Source:
    """A database, a file of JSON lines or, with `is_document`, JSON spread over many lines."""

    def __init__(self, path: Path) -> None:
        self.path = path
        head = _head(path)
        self._encoding = _encoding_of(head)
        start = head.decode(self._encoding, "replace").lstrip()
        if not start and len(head) < _HEAD_BYTES:
            raise UnreadableError("empty")
        if head.startswith(_ARCHIVES):
            raise UnreadableError("compressed; unpack it first")
        self.is_document = bool(_OPEN_DOCUMENT.match(start.encode()))
        self.is_database = head.startswith(_SQLITE)
        self.damage = Damage("row")

    def records(self, schema: type[R], max_lines: int | None = None) -> Iterator[R]:
        """Read from the start, and tally the damage afresh."""
        return self._document(schema) if self.is_document else self._lines(schema, max_lines)

    def decode_row(self, data: bytes, number: int, schema: type[R]) -> list[R]:
        """The record in a database's row, if any can be saved."""
        try:
            return [msgspec.json.decode(data, type=schema)]
        except REFUSALS:
            return self._tally(salvage(data, schema), number, CORRUPT)

    def _lines(self, schema: type[R], max_lines: int | None) -> Iterator[R]:
        self.damage = Damage("line")
        decode = msgspec.json.Decoder(schema).decode
        number = 0
        with self._open() as file:
            while number != max_lines and (line := file.readline(MAX_RECORD_BYTES + 1)):
                number += 1
                if len(line) > MAX_RECORD_BYTES:
                    self.damage.note(TOO_LONG, number)
                    while line and not line.endswith(b"\n"):
                        line = file.readline(_BUFFER_BYTES)
                    continue
                try:
                    record = decode(line)
                except REFUSALS:
                    kind = CORRUPT if line.endswith(b"\n") else CUT_SHORT
                    yield from self._tally(salvage(line, schema), number, kind)
                else:
                    yield record

    def _document(self, schema: type[R]) -> Iterator[R]:
        self.damage = Damage("document")
        with self._open() as file:
            data = file.read(MAX_RECORD_BYTES + 1)
        if len(data) > MAX_RECORD_BYTES:
            raise UnreadableError(f"a JSON document larger than {MAX_RECORD_MIB} MiB")
        if opening := _OPEN_DOCUMENT.match(data):
            data = data[opening.end("preamble") :]
        try:
            records = [msgspec.json.decode(data, type=schema)]
        except REFUSALS:
            saved = salvage(data, schema)
            if saved.corrupt and not saved.records:
                raise UnreadableError("not a transcript, or not valid JSON") from None
            records = self._tally(saved, len(saved.records) + saved.corrupt, CORRUPT)
        del data
        yield from records

    def _tally(self, saved: Salvage[R], number: int, corruption: str) -> list[R]:
        if saved.corrupt:
            self.damage.note(corruption, number)
        if any(isinstance(record, Record) and record.is_known() for record in saved.misfits):
            self.damage.note(MISFIT, number)
        return saved.records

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


def _head(path: Path) -> bytes:
    mode = path.stat().st_mode
    # Opening a pipe would wait for a writer, and a device may never end. A folder is opened
    # for the sake of the system's own reason.
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
        raise UnreadableError("not a regular file")
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)
