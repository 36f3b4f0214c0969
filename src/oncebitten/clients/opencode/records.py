"""OpenCode's records, and the session that they make, whichever form they were stored in."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from msgspec import Struct, field

from oncebitten.clients.opencode import events
from oncebitten.clients.records import Record, kind_names
from oncebitten.clients.session_builder import SessionBuilder, plausible_cost
from oncebitten.clients.tool_calls import drop_leading
from oncebitten.core.session import Tokens

# The fields that are read from OpenCode's sessions, messages and parts.

#: Those that are read, and those that are known to hold no call.
_PART_TYPES = kind_names("""
    agent compaction file patch reasoning retry snapshot step-finish step-start subtask text tool
""")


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

    def unknown_kinds(self) -> Iterable[str]:
        return () if self.type in _PART_TYPES else [f"part/{self.type}"]


#: What every form of a session comes down to. A message comes before its parts.
Entry = SessionInfo | MessageInfo | Part


# Build a session from OpenCode's entries, whichever form they were stored in.


class Builder(SessionBuilder[Entry]):
    def __init__(self) -> None:
        super().__init__(events.CLIENT)
        #: Each user's message, and whether it has been counted as a prompt.
        self._user_messages: dict[str, bool] = {}
        self._call_turns: dict[str, int] = {}
        self._costs: dict[str, float] = {}

    def add(self, record: Entry) -> None:
        if isinstance(record, SessionInfo):
            self.session.id, self.session.parent_id = record.id, record.parent_id
            self.note_cwd(record.directory)
            self.note_time(record.time.created)
        elif isinstance(record, MessageInfo):
            self._add_message(record)
        elif record.message_id in self._user_messages:
            self._add_user_part(record)
        elif record.type == "tool":
            self._add_call(record)

    def _add_message(self, message: MessageInfo) -> None:
        self.note_time(message.time.created)
        self.note_time(message.time.completed)
        if message.role == "user":
            self._user_messages.setdefault(message.id, False)
            return
        self.note_reply(message.id)
        self.note_cwd(message.path.cwd)
        self.session.model = message.model_id or self.session.model
        if message.tokens:
            self.note_usage(message.id, message.tokens.tokens(), cost_usd=message.cost)
        if (cost := plausible_cost(message.cost)) is not None:
            added = cost - self._costs.get(message.id, 0)
            self.session.cost_usd = (self.session.cost_usd or 0) + added
            self._costs[message.id] = cost

    def _add_user_part(self, part: Part) -> None:
        if part.type == "text" and not (part.synthetic or self._user_messages[part.message_id]):
            text = drop_leading(part.text)
            # `opencode run` puts quotation marks around a prompt that has spaces.
            if len(text) > 2 and text[0] == text[-1] == '"' and '"' not in text[1:-1]:
                text = text[1:-1]
            self._user_messages[part.message_id] = bool(text)
            self.note_prompt(text)

    def _add_call(self, part: Part) -> None:
        state = part.state
        step = events.start_call(part.tool, state.input, self.cwd)
        if state.status == "completed":
            events.finish_call(step, state.output, state.metadata)
        elif state.status == "error":
            events.fail_call(step, state.error)
        turn = self.note_reply(part.message_id)
        # Some providers number their calls from zero in every reply.
        is_reused = part.call_id and self._call_turns.setdefault(part.call_id, turn) != turn
        call_id = f"{part.call_id}/{turn}" if is_reused else part.call_id
        self.calls.close(self.open_call(step, call_id, state.time.start, turn))
