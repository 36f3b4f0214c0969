"""Build sessions from any client's records."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import chain
from typing import Any, Generic, TypeVar

from oncebitten.clients.checkpoints import EARLIER_TASK, CannotResumeError, Progress
from oncebitten.core.moments import unix_seconds
from oncebitten.core.session import Session, Tokens, Usage
from oncebitten.core.step import Step

R = TypeVar("R")
#: ISO 8601 text, or Unix time in milliseconds or seconds.
Time = str | float | None
_YEAR_3000 = 32_503_680_000
#: Arguments nested deeper would overflow the stack of whatever walks or encodes them.
_MAX_INPUT_DEPTH = 50

#: More than any reply has used, and small enough that sums fit a database's integers.
_MAX_TOKENS = 10**12
_MAX_COST_USD = 10**9

#: A call that is still open when this much has piled up behind it leaves as it stands.
MAX_WAITING_STEPS = 500
MAX_WAITING_CHARS = 16_000_000

MAX_HELD_CHARS = 16_000_000


# The bookkeeping that turns any client's records into one session.


@lru_cache(maxsize=8, typed=True)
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

    def end_records(self) -> None:
        """Queue the calls that were held back for a record that has not come."""

    def is_at_rest(self) -> bool:
        """Whether it holds no call that waits for a later record."""
        return self.calls.is_empty()

    def drop_texts(self) -> None:
        """Forget what may hold a secret, so that the rest can be kept in a checkpoint."""
        self.session.task, self.session.remote = self.session.task and EARLIER_TASK, ""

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
        used = (tokens, self.session.model, *place, long_writes, cost_usd, is_total)
        if used != first:
            self.usage[key] = plausible(Usage._make(used))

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
    if {dict, list}.isdisjoint(map(type, values)):
        return False
    for _ in range(_MAX_INPUT_DEPTH):
        if not (nests := list(filter(_is_nest, values))):
            return False
        values = chain.from_iterable(
            one.values() if isinstance(one, dict) else one for one in nests
        )
    return True


# Keep a damaged record's tokens and dollars out of the sums.


def plausible_cost(dollars: float | None) -> float | None:
    return dollars if dollars is not None and 0 <= dollars < _MAX_COST_USD else None


def plausible(used: Usage) -> Usage:
    tokens, dollars = used.tokens, plausible_cost(used.cost_usd)
    if min(tokens) < 0 or max(tokens) >= _MAX_TOKENS:
        tokens = Tokens(*(count if 0 < count < _MAX_TOKENS else 0 for count in tokens))
    elif 0 <= used.long_writes <= tokens.cache_write and dollars is used.cost_usd:
        return used
    long_writes = max(0, min(used.long_writes, tokens.cache_write))
    return used._replace(tokens=tokens, long_writes=long_writes, cost_usd=dollars)


# Calls wait here for their results, which come late and out of order.


def weight(step: Step) -> int:
    """Roughly the characters that a step keeps in memory."""
    texts = sum(len(value) for value in step.input.values() if isinstance(value, str))
    return 500 + texts + len(step.output)


class CallQueue:
    """Hands steps on in call order, each once it and all before it are closed."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[str, Step]] = deque()
        self._open: dict[str, Step] = {}
        self._seen: set[str] = set()
        self._weights: dict[str, int] = {}
        self._chars = 0
        self.taken = 0

    def __contains__(self, key: str) -> bool:
        """Whether a call was ever opened under `key`."""
        return key in self._seen

    def open(self, key: str, step: Step) -> None:
        """Add a call, unless it repeats an earlier one."""
        if key not in self._seen:
            self._seen.add(key)
            self._open[key] = step
            self._waiting.append((key, step))
            self.reweigh(key)

    def get(self, key: str) -> Step | None:
        """The call, while it is open."""
        return self._open.get(key)

    def reweigh(self, key: str) -> None:
        """Take note that an open call has gained output."""
        # The oldest call piles up behind none, and is most often the only one.
        if (step := self._open.get(key)) and self._waiting[0][1] is not step:
            before, self._weights[key] = self._weights.get(key, 0), weight(step)
            self._chars += self._weights[key] - before

    def close(self, key: str) -> None:
        """Nothing more will be learned of this call."""
        self.reweigh(key)
        self._open.pop(key, None)

    def is_empty(self) -> bool:
        return not self._waiting

    def has_ready(self) -> bool:
        return bool(self._waiting) and (
            self._waiting[0][0] not in self._open
            or len(self._waiting) > MAX_WAITING_STEPS
            or self._chars > MAX_WAITING_CHARS
        )

    def take(self) -> Step:
        """Remove the oldest call, closed or not."""
        key, step = self._waiting.popleft()
        self._open.pop(key, None)
        self._chars -= self._weights.pop(key, 0)
        step.number, self.taken = self.taken, self.taken + 1
        return step

    def drain(self) -> Iterator[Step]:
        while self._waiting:
            yield self.take()


# Hand on one session at a time, though a file may interleave several.


def build_sessions(
    keyed_records: Callable[[], Iterable[tuple[Hashable, R]]],
    new_builder: Callable[[], SessionBuilder[R]],
    progress: Progress | None = None,
) -> Iterator[Step | Session]:
    """Build a session from the records under each key.

    The first session streams, while the steps of the others are held until it ends. Those that
    don't fit in memory are left for another pass, for which `keyed_records` is called again.
    A format that passes its source's `progress` can be read on from a checkpoint.
    """
    done: set[Hashable] = set()
    while True:
        builders: dict[Hashable, tuple[SessionBuilder[R], list[Step]]] = {}
        if progress:
            builders = {key: (builder, []) for key, builder in progress.builders.items()}
        streaming = next((builder for builder, _ in builders.values()), None)
        held_chars = 0
        overflowed = False
        for key, record in keyed_records():
            if key not in builders:
                if overflowed or key in done:
                    continue
                builders[key] = (new_builder(), [])
                if progress:
                    progress.builders[key] = builders[key][0]
            builder, held = builders[key]
            streaming = streaming or builder
            builder.add(record)
            while builder.calls.has_ready():
                step = builder.calls.take()
                if builder is streaming:
                    yield step
                else:
                    held.append(step)
                    held_chars += weight(step)
            while held_chars > MAX_HELD_CHARS:
                if progress:
                    raise CannotResumeError
                overflowed = True
                _, (_, dropped) = builders.popitem()
                held_chars -= sum(map(weight, dropped))
        for builder, held in builders.values():
            builder.end_records()
            if not (builder.session.id or builder.has_activity()):
                continue
            yield from held
            yield from builder.calls.drain()
            yield builder.finish()
        if not overflowed:
            return
        done.update(builders)


def build_session(records: Iterable[R], builder: SessionBuilder[R]) -> Iterator[Step | Session]:
    """Build one session from all of `records`."""
    return build_sessions(lambda: ((None, record) for record in records), lambda: builder)


@dataclass(slots=True)
class Latest:
    session_id: str = ""


def keyed_by_latest(
    records: Iterable[R], session_id: Callable[[R], str], latest: Latest | None = None
) -> Iterator[tuple[str, R]]:
    """Key each record by the last session id seen, for formats that name it only in a header."""
    latest = latest or Latest()
    for record in records:
        latest.session_id = session_id(record) or latest.session_id
        yield latest.session_id, record
