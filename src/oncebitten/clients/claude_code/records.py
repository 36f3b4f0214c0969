"""The fields that are read from Claude Code's transcripts and from its `stream-json`."""

from __future__ import annotations

from typing import Any

from msgspec import Raw, Struct, field

from oncebitten.clients.reading.source import Record
from oncebitten.model.session import Tokens


class CacheWrites(Struct, gc=False):
    ephemeral_1h_input_tokens: int | None = None


class Usage(Struct, gc=False):
    input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    output_tokens: int | None = None
    cache_creation: CacheWrites | None = None

    @property
    def long_writes(self) -> int:
        return (self.cache_creation.ephemeral_1h_input_tokens or 0) if self.cache_creation else 0

    def tokens(self) -> Tokens:
        return Tokens(
            self.input_tokens or 0,
            self.cache_read_input_tokens or 0,
            self.cache_creation_input_tokens or 0,
            self.output_tokens or 0,
        )


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: dict[str, Any] = field(default_factory=dict)
    tool_use_id: str = ""
    content: Any = None
    is_error: bool | None = None


class Message(Struct, gc=False):
    id: str = ""
    model: str = ""
    content: str | list[Block] = ""
    usage: Usage | None = None


class Attachment(Struct, gc=False):
    type: str = ""
    prompt: Any = None


class ShellResult(Struct, gc=False, rename="camel"):
    stdout: str = ""
    interrupted: bool = False


class Line(Record, rename="camel"):
    type: str = ""
    subtype: str = ""
    timestamp: str = ""
    cwd: str = ""
    version: str = ""
    message: Message | str | None = None

    session_id: str = ""
    parent_uuid: str | None = None
    agent_id: str = ""
    is_sidechain: bool = False
    is_meta: bool = False
    is_compact_summary: bool = False
    attachment: Attachment | None = None
    #: Set on the result of a call that a person, a hook or a rule refused.
    tool_denial_kind: str | None = None
    #: Most of a transcript's bytes, and seldom needed.
    tool_use_result: Raw = Raw()
    total_cost: float | None = field(default=None, name="totalCostUSD")

    stream_session_id: str = field(default="", name="session_id")
    stream_parent_call_id: str | None = field(default=None, name="parent_tool_use_id")
    stream_tool_use_result: Raw = field(default=Raw(), name="tool_use_result")
    stream_total_cost: float | None = field(default=None, name="total_cost_usd")
    stream_usage: Usage | None = field(default=None, name="usage")
    stream_task_id: str = field(default="", name="task_id")
    stream_call_id: str = field(default="", name="tool_use_id")
    stream_summary: Any = field(default=None, name="summary")
    is_synthetic: bool = False

    def is_known(self) -> bool:
        return self.type in ("user", "assistant")
