"""The bookkeeping that turns any client's records into one session."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from datetime import datetime
from itertools import chain
from typing import Any, Generic, TypeVar

from oncebitten.clients.reading.amounts import plausible, plausible_cost
from oncebitten.clients.reading.calls import CallQueue
from oncebitten.model.session import Session, Tokens, Usage
from oncebitten.model.step import Step
from oncebitten.text.moments import unix_seconds

R = TypeVar("R")
#: ISO 8601 text, or Unix time in milliseconds or seconds.
Time = str | float | None

_YEAR_3000 = 32_503_680_000
#: Arguments nested deeper would overflow the stack of whatever walks or encodes them.
_MAX_INPUT_DEPTH = 50


def seconds(time: Time) -> float | None:
    """Unix seconds, or None for what is no plausible time."""
    if not time:
        return None
    if not isinstance(time, str):
        if not 0 < time < _YEAR_3000 * 1000:
            return None
        return time / 1000 if time > _YEAR_3000 else time
    try:
        moment = datetime.fromisoformat(time)
    except ValueError:
        return None
    at = unix_seconds(moment)
    return at if 0 < at < _YEAR_3000 else None


class SessionBuilder(ABC, Generic[R]):
    """Takes one session's records in order, and leaves its steps in `calls`."""

    def __init__(self, client: str) -> None:
        self.session = Session(client, "")
        self.calls = CallQueue()
        self.cwd = ""
        self.prompts = 0
        #: Clients repeat a reply's usage, so it is kept by the reply's id and the last wins.
        self.usage: dict[str, Usage] = {}
        self._turns: dict[str, int] = {}
        self._call_count = 0
        self._first_call_id = ""
        self._last_time: Time = None
        self._last_call_at: float | None = None
        self._is_replying = False

    @abstractmethod
    def add(self, record: R) -> None:
        """Take the next record."""

    def has_activity(self) -> bool:
        return bool(self.prompts or self.session.turns or self._call_count)

    def note_time(self, time: Time) -> None:
        # Of all the records' times, only the first and the last are worth parsing.
        if time:
            self._last_time = time
            if self.session.started_at is None:
                self.session.started_at = seconds(time)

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

    def note_usage(
        self,
        key: str,
        tokens: Tokens,
        *,
        long_writes: int = 0,
        cost_usd: float | None = None,
        is_total: bool = False,
    ) -> None:
        first = self.usage.get(key)
        place = (first.at, first.turn, first.prompt) if first else self._place()
        used = Usage(tokens, self.session.model, *place, long_writes, cost_usd, is_total)
        self.usage[key] = plausible(used)

    def _place(self) -> tuple[float | None, int, int]:
        return seconds(self._last_time), self.session.turns, self.prompts

    def continue_reply(self) -> int:
        """The turn, in a format whose replies have no ids: a new one after `end_reply`."""
        if not self._is_replying:
            self._is_replying = True
            self.note_reply()
        return self.session.turns

    def end_reply(self) -> None:
        self._is_replying = False

    def open_call(self, step: Step, call_id: str, time: Time, turn: int) -> str:
        """Queue a call, and return its key: its id, or its position where it has none."""
        self._call_count += 1
        step.call_id = call_id or f"call-{self._call_count}"
        step.at, step.turn, step.prompt = seconds(time), turn, self.prompts
        self._last_call_at = step.at or self._last_call_at
        if _is_too_deep(step.input):
            step.input = {key: value for key, value in step.input.items() if not _is_nest(value)}
        self._first_call_id = self._first_call_id or call_id
        self.calls.open(step.call_id, step)
        return step.call_id

    def finish(self) -> Session:
        """The session. Its id is empty if the records gave nothing to know it by."""
        session = self.session
        session.id = session.id or self._first_call_id
        times = (session.started_at, self._last_call_at, seconds(self._last_time))
        session.ended_at = max(filter(None, times), default=None)
        session.cost_usd = plausible_cost(session.cost_usd)
        if self.usage:
            session.count(tuple(self.usage.values()))
        return session


def _is_nest(value: object) -> bool:
    return isinstance(value, (dict, list))


def _is_too_deep(arguments: dict[str, Any]) -> bool:
    values: Iterable[Any] = arguments.values()
    for _ in range(_MAX_INPUT_DEPTH):
        if not (nests := list(filter(_is_nest, values))):
            return False
        values = chain.from_iterable(
            one.values() if isinstance(one, dict) else one for one in nests
        )
    return True
