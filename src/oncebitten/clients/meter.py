"""What a headless run has used so far, from the lines that its client prints."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

from msgspec import Struct

from oncebitten.clients.records import Format, decode
from oncebitten.clients.session_builder import plausible
from oncebitten.clients.tool_calls import nested
from oncebitten.core.session import Usage


class StreamFormat(Format, Protocol):
    """What each client's `stream` module provides."""

    def meter_line(self, meter: Meter, data: bytes) -> None:
        """Count the usage that one line of the output reports."""


class _Ending(Struct, gc=False):
    type: str = ""
    is_error: Any = None
    result: Any = None
    message: Any = None
    error: Any = None


class Meter:
    """One thread adds lines, and any may read the sums."""

    def __init__(self, price: Callable[[Usage], float | None]) -> None:
        self._price = price
        #: The first that the output names.
        self.model = ""
        #: Of the first session in the output.
        self.session_id = ""
        #: None while nothing has had a price.
        self.cost_usd: float | None = None
        self.tokens = 0
        #: The latest figure was the total of a run that has ended.
        self.is_settled = False
        #: Why the client gave up, if it said. Not redacted.
        self.complaint = ""
        #: The session that the latest line was of.
        self.session = ""
        #: Each reply's usage and its cost, by session and reply.
        self.counted: dict[tuple[str, str], tuple[Usage, float]] = {}
        #: Keys of `counted`, by the call that started the sub-agent; None is the main agent.
        self.latest_replies: dict[str | None, tuple[str, str]] = {}

    def note_complaint(self, line: bytes) -> None:
        if b"error" in line and (ending := decode(line, _Ending)):
            self.complaint = _complaint(ending) or self.complaint

    def note_session(self, session_id: str) -> None:
        self.session = session_id or self.session
        self.session_id = self.session_id or session_id

    def count(self, name: str, used: Usage) -> None:
        """Clients repeat a reply's usage, and the last counts."""
        used = plausible(used)
        dollars = self._price(used) if used.cost_usd is None else used.cost_usd
        self.is_settled = used.is_total
        self.forget((self.session, name))
        self.counted[self.session, name] = used, dollars or 0.0
        self.tokens += sum(used.tokens)
        if dollars is not None:
            self.cost_usd = (self.cost_usd or 0.0) + dollars

    def forget(self, key: tuple[str, str]) -> None:
        if key in self.counted:
            used, dollars = self.counted.pop(key)
            self.tokens -= sum(used.tokens)
            if self.cost_usd is not None:
                self.cost_usd = max(0.0, self.cost_usd - dollars)


def _complaint(line: _Ending) -> str:
    if line.type not in ("error", "turn.failed", "result"):
        return ""
    texts = (
        line.result if line.is_error else None,
        nested(line.error, "data", "message"),
        nested(line.error, "message"),
        line.message,
    )
    return next((text for text in texts if text and isinstance(text, str)), "")
