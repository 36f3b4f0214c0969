"""Read OpenCode's JSON: `opencode export`, `run --format json`, and its tables' rows as lines."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Set

from msgspec import Struct, field

from oncebitten.clients.opencode.records import (
    Builder,
    Entry,
    Message,
    MessageInfo,
    Part,
    SessionInfo,
    Times,
)
from oncebitten.clients.records import Record, Source, decode
from oncebitten.clients.session_builder import build_sessions
from oncebitten.core.session import Session
from oncebitten.core.step import Step

_TABLES = ("session", "message", "part", "session_v2", "session_message")


class _Row(Struct, gc=False):
    id: str = ""
    session_id: str = ""
    message_id: str = ""
    type: str = ""
    parent_id: str | None = None
    directory: str = ""
    time_created: float | None = None
    data: str = ""


class _Line(Record):
    info: SessionInfo | None = None
    messages: list[Message] = field(default_factory=list)

    session_id: str = field(default="", name="sessionID")
    timestamp: float | None = None
    part: Part | None = None

    table: str = ""
    row: _Row | None = None

    def is_known(self) -> bool:
        return bool(self.info or self.part or self.table in _TABLES)

    def unknown_kinds(self) -> Iterable[str]:
        records: Iterable[Record] = [self.part] if self.part else self.messages
        return [kind for one in records for kind in one.unknown_kinds()]


def recognises(record_type: str, keys: Set[str]) -> bool:
    return {"info", "messages"} <= keys or {"sessionID", "part"} <= keys or keys == {"table", "row"}


def read(source: Source) -> Iterator[Step | Session]:
    return build_sessions(lambda: _entries(source), Builder)


def _entries(source: Source) -> Iterator[tuple[str, Entry]]:
    for line in source.records(_Line):
        if line.info:
            yield line.info.id, line.info
            yield from ((line.info.id, message) for message in line.messages)
        elif line.part:
            yield from ((line.session_id, entry) for entry in _streamed(line, line.part))
        elif line.row and (entry := _stored(line.table, line.row)):
            yield line.row.session_id or line.row.id, source.checked(entry)


def _streamed(line: _Line, part: Part) -> Iterator[Entry]:
    """A run prints only the parts of replies. The part that ends one has its usage."""
    yield SessionInfo(id=line.session_id)
    time = Times(created=line.timestamp)
    yield MessageInfo(part.message_id, "assistant", time=time, tokens=part.tokens, cost=part.cost)
    yield part


def _stored(table: str, row: _Row) -> Entry | None:
    if table == "session_message" and (whole := decode(row.data, Message)):
        whole.id, whole.type = row.id, row.type
        return whole
    if table in ("session", "session_v2"):
        return SessionInfo(row.id, row.parent_id, row.directory, Times(created=row.time_created))
    if table == "message" and (message := decode(row.data, MessageInfo)):
        message.id = row.id
        return message
    if table == "part" and (part := decode(row.data, Part)):
        part.message_id = row.message_id
        return part
    return None
