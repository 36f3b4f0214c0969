"""The fields that are read from OpenCode's sessions, messages and parts."""

from __future__ import annotations

from typing import Any

from msgspec import Struct, field

from oncebitten.clients.reading.source import Record
from oncebitten.model.session import Tokens


class Times(Struct, gc=False):
    created: float | None = None
    completed: float | None = None
    start: float | None = None
    end: float | None = None


class Cache(Struct, gc=False):
    read: int = 0
    write: int = 0


class Usage(Struct, gc=False):
    input: int = 0
    output: int = 0
    reasoning: int = 0
    cache: Cache = field(default_factory=Cache)

    def tokens(self) -> Tokens:
        return Tokens(self.input, self.cache.read, self.cache.write, self.output + self.reasoning)


class SessionInfo(Struct, gc=False):
    id: str = ""
    parent_id: str | None = field(default=None, name="parentID")
    directory: str = ""
    time: Times = field(default_factory=Times)


class Place(Struct, gc=False):
    cwd: str = ""


class MessageInfo(Record):
    id: str = ""
    role: str = ""
    model_id: str = field(default="", name="modelID")
    path: Place = field(default_factory=Place)
    time: Times = field(default_factory=Times)
    tokens: Usage | None = None
    cost: float | None = None


class State(Struct, gc=False):
    status: str = ""
    input: dict[str, Any] = field(default_factory=dict)
    output: str = ""
    error: str = ""
    metadata: dict[str, Any] = field(default_factory=dict)
    time: Times = field(default_factory=Times)


class Part(Record):
    type: str = ""
    message_id: str = field(default="", name="messageID")
    text: str = ""
    synthetic: bool = False
    tool: str = ""
    call_id: str = field(default="", name="callID")
    state: State = field(default_factory=State)
    tokens: Usage | None = None
    cost: float | None = None

    def is_known(self) -> bool:
        return self.type in ("text", "tool")


#: What every form of a session comes down to. A message comes before its parts.
Entry = SessionInfo | MessageInfo | Part
