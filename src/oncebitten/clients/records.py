"""Read a transcript file as typed records, and tell its format."""

from __future__ import annotations

import codecs
import io
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import IO, Any, Generic, NamedTuple, Protocol, TypeVar

import msgspec
from msgspec import Raw, inspect

from oncebitten.clients import compressed
from oncebitten.clients.checkpoints import Progress
from oncebitten.core import bounded
from oncebitten.core.bounded import size_in_words
from oncebitten.core.decoding import decoded, encoding_of
from oncebitten.core.session import Session
from oncebitten.core.skipped import Skipped
from oncebitten.core.step import Step

T = TypeVar("T")
#: Whether a step failed, by its status or else by its output. Readers can't tell that themselves.
FailureTest = Callable[[Step], bool]
#: What msgspec raises for bad input: ValueError covers bytes that are not UTF-8.
REFUSALS = (msgspec.DecodeError, ValueError, RecursionError)
# An escaped backslash and a whole pair are matched only so as to be stepped over.
_SURROGATE_ESCAPE = re.compile(
    r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F][0-9a-fA-F]{2}))"
)
# A crash can leave a run of NULs, and joined files a byte order mark, before a record.
_GAP = re.compile(r"[\s\0\ufeff]*")
_TOLERANT = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_SCALARS: dict[type[inspect.Type], type] = {
    inspect.StrType: str,
    inspect.IntType: int,
    inspect.FloatType: float,
    inspect.BoolType: bool,
}
_MISFIT = object()
_shape: Callable[[type], inspect.Type] = cache(inspect.type_info)

R = TypeVar("R")
_HEAD_BYTES = 4096
_BUFFER_BYTES = 256 * 1024
# The preamble is a byte order mark, or a notice such as the one that `opencode export` prints.
_OPEN_DOCUMENT = re.compile(
    rb"(?P<preamble>[^{\[]{0,4096})(?=[{\[])[^\n]{0,4096}[{\[,][ \r]{0,8}\n"
)
_SQLITE = b"SQLite format 3\0"
#: gzip, xz, zip and bzip2.
_ARCHIVES = (b"\x1f\x8b", b"\xfd7zXZ", b"PK\x03\x04", b"BZh")

#: One line, or one row. No model's API takes a larger message, images and all.
MAX_RECORD_BYTES = 32 << 20
#: A file that is one JSON value holds a whole session, and is read at once.
MAX_DOCUMENT_BYTES = 256 << 20
TOO_LONG = f"longer than {size_in_words(MAX_RECORD_BYTES)}"
CORRUPT = "with no readable record"
CUT_SHORT = "cut short"
MISFIT = "with a field of the wrong type"

_KIND = re.compile(r"[A-Za-z][\w./-]{0,79}", re.ASCII)
_MAX_UNKNOWN_KINDS = 20

#: Room for a long run of unknown records, or of log lines above a headless run's output.
MAX_PROBE_LINES = 1000


# Decode JSON into typed records: fast when it is sound, and as much as can be saved when not.


class Salvage(NamedTuple, Generic[T]):
    """What could be saved from some damaged JSON."""

    records: list[T]
    #: The records that lost a field because it had the wrong type.
    misfits: list[T]
    #: Whether any text was left over that is not a JSON object.
    corrupt: bool


def decode(data: bytes | str | msgspec.Raw, schema: type[T]) -> T | None:
    """The record in `data`, or None if there is none to be saved."""
    try:
        return msgspec.json.decode(data, type=schema)
    except REFUSALS:
        raw = data.encode(errors="replace") if isinstance(data, str) else bytes(data)
        return next(iter(salvage(raw, schema).records), None)


def salvage(data: bytes, schema: type[T]) -> Salvage[T]:
    """Read what msgspec refuses.

    That is stray bytes, half an emoji, fields of the wrong type, an array of records, and
    records with no line end between them, which Claude Code sometimes writes.
    """
    text = data.decode(errors="replace")
    if "\\ud" in text or "\\uD" in text:
        text = _SURROGATE_ESCAPE.sub(lambda found: "\ufffd" if found[1] else found[0], text)
    records: list[T] = []
    misfits: list[T] = []
    corrupt = False
    position = _skip_gap(text, 0)
    try:
        while position < len(text):
            value, position = _TOLERANT.raw_decode(text, position)
            position = _skip_gap(text, position)
            for fields in value if isinstance(value, list) else [value]:
                dropped: list[object] = []
                record = _conform(fields, _shape(schema), dropped)
                if record is _MISFIT:
                    corrupt = True
                    continue
                records.append(record)
                if dropped:
                    misfits.append(record)
    except (ValueError, RecursionError):
        corrupt = True
    return Salvage(records, misfits, corrupt)


def _skip_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _conform(value: Any, shape: inspect.Type, dropped: list[object]) -> Any:
    """Build `shape` from `value`, leaving at its default each field that does not fit."""
    if isinstance(shape, inspect.AnyType):
        return value
    if isinstance(shape, inspect.RawType):
        return msgspec.Raw(msgspec.json.encode(value))
    if isinstance(shape, inspect.UnionType):
        options = (_conform(value, option, dropped) for option in shape.types)
        return next((option for option in options if option is not _MISFIT), _MISFIT)

    def fit(part: object, part_shape: inspect.Type) -> Any:
        fitted = _MISFIT if part is None else _conform(part, part_shape, dropped)
        if fitted is _MISFIT and part is not None:
            dropped.append(part)
        return fitted

    if isinstance(shape, inspect.StructType) and isinstance(value, dict):
        fields = {each.name: fit(value.get(each.encode_name), each.type) for each in shape.fields}
        return shape.cls(**{name: part for name, part in fields.items() if part is not _MISFIT})
    if isinstance(shape, inspect.DictType) and isinstance(value, dict):
        return {key: _conform(part, shape.value_type, dropped) for key, part in value.items()}
    if isinstance(shape, inspect.ListType) and isinstance(value, list):
        items = (fit(item, shape.item_type) for item in value)
        return [item for item in items if item is not _MISFIT]
    return _scalar(value, _SCALARS.get(type(shape)))


def _scalar(value: object, wanted: type | None) -> Any:
    """Also takes 1.0 or "1" for 1, and "true" for true."""
    try:
        return msgspec.convert(value, wanted, strict=False) if wanted else _MISFIT
    except (*REFUSALS, OverflowError):
        return _MISFIT


# A transcript file as a stream of typed records.


class Record(msgspec.Struct, gc=False):
    """One line of a transcript. A format's subclass names only the fields that it needs."""

    def is_known(self) -> bool:
        """Whether the reader uses records of this type, so that a misfit in one is a loss."""
        return True

    def unknown_kinds(self) -> Iterable[str]:
        """The kinds, of this record or of those inside it, that may hold calls but are not read."""
        return ()


def kind_names(listed: str) -> frozenset[str]:
    """The words of a text. A record with no type at all is never reported."""
    return frozenset(("", *listed.split()))


class Source:
    """A database, a file of JSON lines or, with `is_document`, JSON spread over many lines."""

    has_failed: FailureTest | None = None
    #: Set for a reading that starts at a checkpoint, or is to leave one.
    progress: Progress | None = None

    def __init__(self, path: Path, has_failed: FailureTest | None = None) -> None:
        self.path, self.has_failed = path, has_failed
        with _content_of(path, _HEAD_BYTES) as file:
            head, self._is_seekable = file.read(_HEAD_BYTES), file.seekable()
        self._encoding = encoding_of(head)
        start = decoded(head).lstrip()
        if not start and len(head) < _HEAD_BYTES:
            raise UnreadableError("empty")
        if head.startswith(_ARCHIVES):
            raise UnreadableError("compressed; unpack it first")
        self.is_document = bool(_OPEN_DOCUMENT.match(start.encode()))
        self.is_database = head.startswith(_SQLITE)
        self.damage = Damage("row")

    @property
    def has_plain_lines(self) -> bool:
        """Whether reading can start at a line's offset in the file."""
        is_plain = self._is_seekable and self._encoding == "utf-8"
        return is_plain and not (self.is_document or self.is_database)

    def kept(self, new: Callable[[], T]) -> T:
        """What a format keeps from line to line, outside its builders. It holds no free text."""
        if self.progress is None:
            return new()
        kept: T = self.progress.kept or new()
        self.progress.kept = kept
        return kept

    def records(self, schema: type[R], max_lines: int | None = None) -> Iterator[R]:
        """Read from the start, and tally the damage afresh."""
        found = self._document(schema) if self.is_document else self._lines(schema, max_lines)
        return map(self.checked, found)

    def checked(self, record: R) -> R:
        """The record, once any kinds in it that no reader knows have been counted."""
        if isinstance(record, Record):
            for kind in record.unknown_kinds():
                self.damage.note_unknown(kind)
        return record

    def decode_row(self, data: bytes, number: int, schema: type[R]) -> list[R]:
        """The record in a database's row, if any can be saved."""
        try:
            records = [msgspec.json.decode(data, type=schema)]
        except REFUSALS:
            records = self._tally(salvage(data, schema), number, CORRUPT)
        return list(map(self.checked, records))

    def _lines(self, schema: type[R], max_lines: int | None) -> Iterator[R]:
        self.damage = Damage("line")
        decode = msgspec.json.Decoder(schema).decode
        lines = self.progress.lines if self.progress else bounded.lines
        first = self.progress.start.lines + 1 if self.progress else 1
        with self._open(is_whole=max_lines is None) as file:
            for number, line in enumerate(islice(lines(file, MAX_RECORD_BYTES), max_lines), first):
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
            data = bounded.read_rest(file, MAX_DOCUMENT_BYTES, self.path)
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
    def _open(self, *, is_whole: bool = True) -> Iterator[IO[bytes]]:
        """As UTF-8."""
        with _content_of(self.path, _BUFFER_BYTES if is_whole else _HEAD_BYTES) as file:
            if self._encoding == "utf-8":
                yield file
            else:
                chunks = iter(lambda: file.read(_BUFFER_BYTES), b"")
                texts = codecs.iterdecode(chunks, self._encoding, "replace")
                yield bounded.stream_of(map(str.encode, texts))


@contextmanager
def _content_of(path: Path, buffer_bytes: int) -> Iterator[IO[bytes]]:
    with io.BufferedReader(bounded.open_file(path).detach(), buffer_bytes) as file:
        is_compressed = os.pread(file.fileno(), len(compressed.MAGIC), 0) == compressed.MAGIC
        yield compressed.unpacked(file) if is_compressed else file


# A tally of the lines, or a database's rows, that could not be read.


class UnreadableError(Exception):
    """The rest of a file can't be read. The message is the reason, and quotes no content."""


@dataclass(frozen=True, slots=True)
class UnknownRecords(Skipped):
    """A file's sound records of one kind that its reader does not know."""

    client: str
    kind: str
    count: int


class Damage:
    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._tally: dict[str, tuple[int, int]] = {}
        self.unknown_kinds: Counter[str] = Counter()

    def note_unknown(self, kind: str) -> None:
        """A kind is the file's own text, so only a plain name is repeated."""
        has_room = kind in self.unknown_kinds or len(self.unknown_kinds) < _MAX_UNKNOWN_KINDS
        self.unknown_kinds[kind if has_room and _KIND.fullmatch(kind) else "(other)"] += 1

    def note(self, kind: str, number: int) -> None:
        count, first = self._tally.get(kind, (0, number))
        self._tally[kind] = (count + 1, first)

    def reasons(self) -> Iterator[str]:
        """One for each kind of damage."""
        unit = self._unit
        for kind, (count, first) in self._tally.items():
            if count == 1:
                yield f"1 {unit} {kind} ({unit} {first})"
            else:
                yield f"{count} {unit}s {kind} (first at {unit} {first})"


# What a module offers in order to read one format of transcript.


class Format(Protocol):
    """Met by a module, not a class."""

    def recognises(self, record_type: str, keys: Set[str]) -> bool:
        """Whether a record with this `type` and these top-level keys can only be of this format."""

    def read(self, source: Source) -> Iterator[Step | Session]:
        """Each session's steps in call order, then the session."""


class DatabaseFormat(Protocol):
    def read(self, source: Source, only_session: str = "") -> Iterator[Step | Session]:
        """As `Format.read`. `only_session` picks one session and its sub-agents."""


class Layout(Protocol):
    """For a client whose transcripts are easier to name than all that lies around them."""

    def worth_a_look(self, folder: Path, names: list[str]) -> list[str]:
        """Of the names in a folder. All of them, unless the folder is this client's."""


# Tell a transcript's format from its first records.


def detect(source: Source, formats: Sequence[Format]) -> Format:
    """The format of the first record that any of `formats` knows."""
    reason = "not a transcript of a known client"
    # A first line of "{" may be all that is left of a record, with sound lines after it.
    for is_document in (True, False) if source.is_document else (False,):
        source.is_document = is_document
        try:
            for fields in source.records(dict[str, Raw], MAX_PROBE_LINES):
                record_type = decode(fields.get("type", b'""'), str) or ""
                for candidate in formats:
                    if candidate.recognises(record_type, fields.keys()):
                        return candidate
        except UnreadableError as error:
            reason = str(error)
    raise UnreadableError(reason)
