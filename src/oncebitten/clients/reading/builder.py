"""The bookkeeping that turns any client's records into one session."""

from __future__ import annotations

from abc import ABC, abstractmethod
from datetime import UTC, datetime
from typing import Generic, NamedTuple, TypeVar

from oncebitten.clients.reading.calls import CallQueue
from oncebitten.model.session import Session
from oncebitten.model.step import Step

R = TypeVar("R")

_YEAR_3000 = 32_503_680_000
#: More than any reply has used, and small enough that sums fit a database's integers.
_MAX_TOKENS = 10**12


class Tokens(NamedTuple):
    fresh: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0


def seconds(time: str | float | None) -> float | None:
    """Unix seconds from ISO 8601 text or from Unix milliseconds."""
    if not time:
        return None
    if not isinstance(time, str):
        return time / 1000 if 0 < time < _YEAR_3000 * 1000 else None
    try:
        moment = datetime.fromisoformat(time)
    except ValueError:
        return None
    at = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return at if 0 < at < _YEAR_3000 else None


class SessionBuilder(ABC, Generic[R]):
    """Takes one session's records in order, and leaves its steps in `calls`."""

    def __init__(self, client: str) -> None:
        self.session = Session(client, "")
        self.calls = CallQueue()
        self.cwd = ""
        self.prompts = 0
        #: Clients repeat a reply's usage, so it is kept by the reply's id and the last wins.
        self.tokens: dict[str, Tokens] = {}
        self._turns: dict[str, int] = {}
        self._call_count = 0
        self._first_call_id = ""

    @abstractmethod
    def add(self, record: R) -> None:
        """Take the next record."""

    def note_time(self, time: str | float | None) -> float | None:
        at = seconds(time)
        if at is not None:
            session = self.session
            if session.started_at is None or at < session.started_at:
                session.started_at = at
            if session.ended_at is None or at > session.ended_at:
                session.ended_at = at
        return at

    def note_cwd(self, cwd: str) -> None:
        if cwd:
            self.cwd = cwd
            self.session.cwd = self.session.cwd or cwd

    def note_prompt(self, text: str) -> None:
        if text:
            self.prompts += 1
            self.session.task = self.session.task or text

    def note_reply(self, reply_id: str = "") -> int:
        """The reply's turn. One without an id is always new."""
        turn = self._turns.get(reply_id)
        if turn is None:
            turn = self.session.turns = self.session.turns + 1
            if reply_id:
                self._turns[reply_id] = turn
        return turn

    def open_call(self, step: Step, call_id: str, at: float | None, turn: int) -> str:
        """Queue a call, and return its key: its id, or its position where it has none."""
        self._call_count += 1
        step.call_id = call_id or f"call-{self._call_count}"
        step.at, step.turn, step.prompt = at, turn, self.prompts
        self._first_call_id = self._first_call_id or call_id
        self.calls.open(step.call_id, step)
        return step.call_id

    def finish(self) -> Session:
        """The session. Its id is empty if the records gave nothing to know it by."""
        session = self.session
        session.id = session.id or self._first_call_id
        if self.tokens:
            (
                session.input_tokens,
                session.cache_read_tokens,
                session.cache_write_tokens,
                session.output_tokens,
            ) = (
                sum(count for count in counts if 0 < count < _MAX_TOKENS)
                for counts in zip(*self.tokens.values(), strict=True)
            )
        return session
