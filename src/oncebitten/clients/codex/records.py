"""The fields that are read from Codex's rollouts and from its `exec --json`."""

from __future__ import annotations

from typing import Any

from msgspec import Struct

from oncebitten.clients.reading.source import Record
from oncebitten.model.session import Tokens


class Usage(Struct, gc=False):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_input_tokens: int = 0
    output_tokens: int = 0

    def tokens(self) -> Tokens:
        read, written = self.cached_input_tokens, self.cache_write_input_tokens
        return Tokens(self.input_tokens - read - written, read, written, self.output_tokens)


class UsageInfo(Struct, gc=False):
    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None


class Git(Struct, gc=False):
    repository_url: str | None = None


class Item(Record):
    """Something that Codex did: a command, a change to files, a call to an MCP server."""

    type: str = ""
    id: str = ""
    status: str = ""
    content: Any = None
    command: Any = None
    cwd: str | None = None
    source: Any = None
    process_id: str | None = None
    aggregated_output: str | None = None
    exit_code: int | None = None
    changes: Any = None
    stdout: str | None = None
    stderr: str | None = None
    server: str = ""
    tool: str = ""
    arguments: Any = None
    result: Any = None
    error: Any = None


class Payload(Item):
    timestamp: str = ""
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    git: Git | None = None
    model: str | None = None

    role: str = ""
    message: Any = None
    call_id: str | None = None
    name: str = ""
    namespace: str | None = None
    input: Any = None
    action: Any = None
    output: Any = None
    item: Item | None = None
    started_at_ms: float | None = None

    response_id: str | None = None
    usage: Usage | None = None
    info: UsageInfo | None = None


class Line(Payload):
    """The first versions wrote each payload bare, with no line around it."""

    payload: Payload | None = None

    def is_known(self) -> bool:
        return self.type in ("session_meta", "response_item")


class Event(Record):
    """One line of `exec --json`."""

    type: str = ""
    thread_id: str = ""
    item: Item | None = None
    usage: Usage | None = None

    def is_known(self) -> bool:
        return self.type.startswith(("thread.", "item.", "turn."))
