"""A transcript file as a stream of typed records."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, TypeVar

import msgspec

from oncebitten.clients.reading.damage import (
    CORRUPT,
    CUT_SHORT,
    MAX_DOCUMENT_BYTES,
    MAX_RECORD_BYTES,
    MISFIT,
    TOO_LONG,
    Damage,
    UnreadableError,
)
from oncebitten.clients.reading.decode import REFUSALS, Salvage, salvage
from oncebitten.text import bounded
from oncebitten.text.decoding import decoded, encoding_of

R = TypeVar("R")

_HEAD_BYTES = 4096
_BUFFER_BYTES = 256 * 1024
# The preamble is a byte order mark, or a notice such as the one that `opencode export` prints.
_OPEN_DOCUMENT = re.compile(
    rb"(?P<preamble>[^{\[]{0,4096})(?=[{\[])[^\n]{0,4096}[{\[,][ \r]{0,8}\n"
)
_SQLITE = b"SQLite format 3\0"
#: gzip, zstd, xz, zip and bzip2.
_ARCHIVES = (b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"PK\x03\x04", b"BZh")


class Record(msgspec.Struct, gc=False):
    """One line of a transcript. A format's subclass names only the fields that it needs."""

    def is_known(self) -> bool:
        """Whether the reader uses records of this type, so that a misfit in one is a loss."""
        return True


class Source:
    """A database, a file of JSON lines or, with `is_document`, JSON spread over many lines."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with bounded.open_file(path) as file:
            head = file.read(_HEAD_BYTES)
        self._encoding = encoding_of(head)
        start = decoded(head).lstrip()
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
        with self._open() as file:
            for number, line in enumerate(
                islice(bounded.lines(file, MAX_RECORD_BYTES), max_lines), 1
            ):
                if not line:
                    self.damage.note(TOO_LONG, number)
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
        if self.path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise UnreadableError(f"a JSON document {bounded.larger_than(MAX_DOCUMENT_BYTES)}")
        with self._open() as file:
            data = file.read()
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

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        """As UTF-8."""
        with self.path.open("rb", buffering=_BUFFER_BYTES) as file:
            if self._encoding == "utf-8":
                yield file
            else:
                chunks = iter(lambda: file.read(_BUFFER_BYTES), b"")
                texts = codecs.iterdecode(chunks, self._encoding, "replace")
                yield bounded.stream_of(map(str.encode, texts))
