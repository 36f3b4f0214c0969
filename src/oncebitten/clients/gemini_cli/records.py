"""The fields that are read from Gemini CLI's sessions and from its `stream-json`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from msgspec import Struct, field

from oncebitten.clients.records import Record, kind_names
from oncebitten.core.session import Tokens

#: Those that are read, and those that are known to hold no call.
_MESSAGE_TYPES = kind_names("error gemini info user warning")


class Usage(Struct, gc=False):
    input: int = 0
    cached: int = 0
    output: int = 0
    thoughts: int = 0
    tool: int = 0

    def tokens(self) -> Tokens:
        fresh = self.input - self.cached + self.tool
        return Tokens(fresh, self.cached, 0, self.output + self.thoughts)


class ToolCall(Struct, gc=False):
    id: str = ""
    name: str = ""
    args: dict[str, Any] = field(default_factory=dict)
    status: str = ""
    timestamp: str = ""
    result: Any = None


class Message(Record, rename="camel"):
    id: str = ""
    type: str = ""
    timestamp: str = ""
    content: Any = None
    model: str | None = None
    tokens: Usage | None = None
    tool_calls: list[ToolCall] = field(default_factory=list)


class Line(Message):
    """A message, or the header. An older session is one header that holds all its messages."""

    session_id: str = ""
    project_hash: str = ""
    start_time: str = ""
    kind: str = ""
    directories: list[str] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)

    def is_known(self) -> bool:
        return bool(self.session_id) or self.type in ("user", "gemini")

    def unknown_kinds(self) -> Iterable[str]:
        return [one.type for one in self.messages or [self] if one.type not in _MESSAGE_TYPES]


class Totals(Struct, gc=False):
    input_tokens: int = 0
    cached: int = 0
    output_tokens: int = 0

    def tokens(self) -> Tokens:
        return Tokens(self.input_tokens - self.cached, self.cached, 0, self.output_tokens)


class Error(Struct, gc=False):
    type: str = ""
    message: str = ""


class Event(Record):
    """One line of `stream-json`."""

    type: str = ""
    timestamp: str = ""
    session_id: str = ""
    model: str = ""
    role: str = ""
    content: Any = None
    tool_id: str = ""
    tool_name: str = ""
    parameters: dict[str, Any] = field(default_factory=dict)
    status: str = ""
    output: Any = None
    error: Error | None = None
    message: str = ""
    stats: Totals | None = None

    def is_known(self) -> bool:
        return self.type in ("init", "message", "tool_use", "tool_result", "result")

    def unknown_kinds(self) -> Iterable[str]:
        return () if self.is_known() or self.type in ("", "error") else [self.type]
