"""OpenCode's records, and the session that they make, whichever form they were stored in."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from msgspec import Struct, field

from oncebitten.clients.opencode import events
from oncebitten.clients.records import Record, kind_names
from oncebitten.clients.script_events import own_text
from oncebitten.clients.session_builder import SessionBuilder, plausible_cost
from oncebitten.clients.tool_calls import drop_leading, first_text, mapping
from oncebitten.core.session import Tokens

# The fields that are read from OpenCode's sessions, messages and parts.

#: Those that are read, and those that are known to hold no call.
_PART_TYPES = kind_names("""
    agent compaction file patch reasoning retry snapshot step-finish step-start subtask text tool
""")
_MESSAGE_TYPES = kind_names("""
    agent-switched assistant compaction idle location-switched model-switched shell skill synthetic
    system user
""")
#: OpenCode 2's types of error for a call that never ran, or was cut short.
_CANCELLATIONS = ("aborted", "permission.rejected")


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


class Place(Struct, gc=False):
    cwd: str = ""
    directory: str = ""


class SessionInfo(Struct, gc=False):
    id: str = ""
    parent_id: str | None = field(default=None, name="parentID")
    directory: str = ""
    time: Times = field(default_factory=Times)
    location: Place = field(default_factory=Place)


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
    content: Any = None
    error: str | dict[str, Any] = ""
    metadata: dict[str, Any] = field(default_factory=dict)
    time: Times = field(default_factory=Times)


class Part(Record):
    type: str = ""
    #: OpenCode 2 has the call's id here, the tool in `name` and the call's start in `time`.
    id: str = ""
    name: str = ""
    time: Times = field(default_factory=Times)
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


class Model(Struct, gc=False):
    id: str = ""


class Message(Record):
    """OpenCode 2's, which holds its parts. OpenCode 1's export has `info` and `parts` instead."""

    id: str = ""
    type: str = ""
    time: Times = field(default_factory=Times)
    text: str = ""
    content: list[Part] = field(default_factory=list)
    model: Model = field(default_factory=Model)
    location: Place = field(default_factory=Place)
    metadata: dict[str, Any] = field(default_factory=dict)
    tokens: Usage | None = None
    cost: float | None = None

    info: MessageInfo | None = None
    parts: list[Part] = field(default_factory=list)

    def unknown_kinds(self) -> Iterable[str]:
        own = () if self.type in _MESSAGE_TYPES else [f"message/{self.type}"]
        return [*own, *(kind for one in self.content + self.parts for kind in one.unknown_kinds())]


#: What every form of a session comes down to. A message comes before its parts.
Entry = SessionInfo | MessageInfo | Part | Message


# Build a session from OpenCode's entries, whichever form they were stored in.


class Builder(SessionBuilder[Entry]):
    def __init__(self) -> None:
        super().__init__(events.CLIENT)
        #: Each user's message, and whether it has been counted as a prompt.
        self._user_messages: dict[str, bool] = {}
        self._call_turns: dict[str, int] = {}
        self._costs: dict[str, float] = {}
        #: The key of each call that went on in the background, by the id of its shell.
        self._background: dict[str, str] = {}

    def add(self, record: Entry) -> None:
        if isinstance(record, SessionInfo):
            self.session.id, self.session.parent_id = record.id, record.parent_id
            self.note_cwd(record.directory or record.location.directory)
            self.note_time(record.time.created)
        elif isinstance(record, MessageInfo):
            self._add_message(record)
        elif isinstance(record, Message):
            self._add_whole_message(record)
        elif record.message_id in self._user_messages:
            self._add_user_part(record)
        elif record.type == "tool":
            self._add_call(record)

    def _add_whole_message(self, message: Message) -> None:
        info, parts = message.info, message.parts
        if message.type in ("user", "assistant") or message.tokens:
            info = MessageInfo(message.id, message.type, message.model.id, time=message.time)
            info.tokens, info.cost = message.tokens, message.cost
            parts = [Part("text", text=message.text)] if message.type == "user" else message.content
        if info:
            self._add_message(info)
            for part in parts:
                part.message_id = info.id
                self.add(part)
        self.note_cwd(message.location.directory)
        key = self._background.pop(first_text(message.metadata, "shellID"), "")
        if step := self.calls.get(key):
            events.finish_background_call(step, message.text, message.metadata)
            self.calls.close(key)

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
        step = events.start_call(part.tool or part.name, state.input, self.cwd)
        # What OpenCode 2 prints of a call has its result inside the metadata.
        metadata = mapping(state.metadata, "metadata") or state.metadata
        if state.status == "completed":
            content = state.content or (
                metadata is not state.metadata and state.metadata.get("content")
            )
            events.finish_call(step, own_text(content or state.output), metadata)
        elif state.status == "error":
            error: dict[str, Any]
            error = state.error if isinstance(state.error, dict) else {"message": state.error}
            events.fail_call(step, first_text(error, "message"))
            step.status = "cancelled" if error.get("type") in _CANCELLATIONS else step.status
        turn = self.note_reply(part.message_id)
        # Some providers number their calls from zero in every reply.
        call_id = part.call_id or ("" if part.id.startswith("prt_") else part.id)
        if call_id and self._call_turns.setdefault(call_id, turn) != turn:
            call_id = f"{call_id}/{turn}"
        key = self.open_call(step, call_id, state.time.start or part.time.created, turn)
        if step.status == "unknown" and metadata.get("status") == "running":
            self._background[first_text(metadata, "shellID") or key] = key
        else:
            self.calls.close(key)
