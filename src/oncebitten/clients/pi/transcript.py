"""Read pi's sessions. What `--mode json` prints has the same header and messages."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Set
from typing import Any

from msgspec import Struct, field

from oncebitten.clients.pi import events
from oncebitten.clients.records import Record, Source, kind_names
from oncebitten.clients.script_events import own_text
from oncebitten.clients.session_builder import (
    Latest,
    SessionBuilder,
    build_sessions,
    keyed_by_latest,
    seconds,
)
from oncebitten.clients.tool_calls import content_text, drop_leading, first_text, mapping, mappings
from oncebitten.core.session import Session, Tokens
from oncebitten.core.step import Step

_MESSAGES = ("message", "message_end")
#: Those that are read, and those that are known to hold no call of their own.
_TYPES = kind_names("""
    branch_summary compaction context_edit custom custom_message label message model_change session
    session_info thinking_level_change usage
    agent_end agent_settled agent_start auto_retry_end auto_retry_start compaction_end
    compaction_start entry_appended message_end message_start message_update queue_update
    session_info_changed summarization_retry_attempt_start summarization_retry_finished
    summarization_retry_scheduled thinking_level_changed tool_execution_end tool_execution_start
    tool_execution_update turn_end turn_start
""")
#: pi keeps this much of the error of a call that a script made.
_NESTED_ERROR_CHARS = 500


class Cost(Struct, gc=False):
    total: float | None = None


class Usage(Struct, gc=False, rename="camel"):
    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    #: Reasoning included.
    output: int = 0
    cost: Cost = field(default_factory=Cost)

    def tokens(self) -> Tokens:
        return Tokens(self.input, self.cache_read, self.cache_write, self.output)

    def dollars(self) -> float | None:
        """It gives 0 for a model whose price it does not know."""
        return self.cost.total or None


class Message(Struct, gc=False, rename="camel"):
    role: str = ""
    content: Any = None
    timestamp: float | None = None
    model: str = ""
    usage: Usage | None = None
    error_message: str = ""
    tool_call_id: str = ""
    is_error: bool = False
    #: Only for a tool that ran, and not in older versions.
    duration_ms: float | None = None
    nested_calls: Any = None


class Result(Struct, gc=False):
    usage: Usage | None = None


class Line(Record, rename="camel"):
    type: str = ""
    id: str = ""
    timestamp: str | float | None = None
    cwd: str = ""
    parent_session: str = ""
    message: Message | None = None
    usage: Usage | None = None
    result: Result | None = None

    def is_known(self) -> bool:
        return self.type in ("session", *_MESSAGES)

    def unknown_kinds(self) -> Iterable[str]:
        return () if self.type in _TYPES else [self.type]

    def used(self) -> Usage | None:
        """By a reply, a tool, a summary or the like. Other lines only repeat that."""
        if self.type in _MESSAGES:
            return self.message.usage if self.message else None
        if self.type == "compaction_end":
            return self.result.usage if self.result else None
        return self.usage if self.type in ("usage", "compaction", "branch_summary") else None


def recognises(record_type: str, keys: Set[str]) -> bool:
    needed = {"session": {"id", "timestamp", "cwd"}, "message": {"parentId", "message"}}
    return record_type in needed and needed[record_type] <= keys


def read(source: Source) -> Iterator[Step | Session]:
    def keyed() -> Iterator[tuple[str, Line]]:
        lines, latest = source.records(Line), source.kept(Latest)
        return keyed_by_latest(lines, lambda one: one.id * (one.type == "session"), latest)

    return build_sessions(keyed, _Builder, source.progress)


class _Builder(SessionBuilder[Line]):
    """A session is a tree, and its file has every branch, in the order in which they ran."""

    def __init__(self) -> None:
        super().__init__(events.CLIENT)
        #: Entries from before this were copied from another session, which has paid for them.
        self._forked_at = 0.0
        self._replied_at: float | None = None

    def add(self, record: Line) -> None:
        message = record.message if record.type in _MESSAGES else None
        time = record.timestamp or (message.timestamp if message else None)
        self.note_time(time)
        if record.type == "session":
            self.session.id = record.id
            self.note_cwd(record.cwd)
            self._forked_at = (seconds(time) or 0.0) if record.parent_session else 0.0
        elif message and message.role == "user":
            self.note_prompt(drop_leading(content_text(message.content)))
        elif message and message.role == "assistant":
            self._add_reply(message, record.id, time)
        elif message and message.role == "toolResult":
            self._add_result(message)
        if (used := record.used()) and (seconds(time) or self._forked_at) >= self._forked_at:
            key = record.id or str(len(self.usage))
            self.note_usage(key, used.tokens(), cost_usd=used.dollars())

    def finish(self) -> Session:
        costs = [one.cost_usd for one in self.usage.values() if any(one.tokens)]
        if costs and None not in costs:
            self.session.cost_usd = sum(filter(None, costs))
        return super().finish()

    def _add_reply(self, message: Message, entry_id: str, time: str | float | None) -> None:
        turn = self.note_reply(entry_id)
        self.session.model = message.model or self.session.model
        self._replied_at = message.timestamp
        for block in mappings(message.content):
            if block.get("type") == "toolCall":
                self._open(block, time, turn)

    def _add_result(self, result: Message) -> None:
        key = events.unique_id(result.tool_call_id, self._replied_at)
        if not (step := self.calls.get(key)):
            return
        text = own_text(result.content) if step.kind == "shell" else content_text(result.content)
        has_run = result.duration_ms is not None
        events.finish_call(step, text, is_error=result.is_error, has_run=has_run)
        self.calls.close(key)
        for call in mappings(result.nested_calls, "calls"):
            key = self._open(call, step.at, step.turn)
            if (inner := self.calls.get(key)) and call.get("status") in ("ok", "error"):
                error = first_text(call, "error")
                events.finish_call(inner, error, is_error=call["status"] == "error", has_run=False)
                if len(error) >= _NESTED_ERROR_CHARS:  # the head of an output may show no error
                    inner.status = "unknown"
            self.calls.close(key)

    def _open(self, call: dict[str, object], time: str | float | None, turn: int) -> str:
        step = events.start_call(first_text(call, "name"), mapping(call, "arguments"), self.cwd)
        call_id = events.unique_id(first_text(call, "id"), self._replied_at)
        return self.open_call(step, call_id, time, turn)
