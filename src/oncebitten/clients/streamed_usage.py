"""What a headless run has used so far, from the lines that its client prints."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from oncebitten.clients.claude_code import records as claude_code
from oncebitten.clients.codex import records as codex
from oncebitten.clients.fields import nested
from oncebitten.clients.gemini_cli import records as gemini_cli
from oncebitten.clients.opencode import records as opencode
from oncebitten.clients.reading.amounts import plausible, plausible_cost
from oncebitten.clients.reading.decode import decode
from oncebitten.model.session import Tokens, Usage


class _Partial(Struct, gc=False):
    usage: claude_code.Usage | None = None


class _ClaudeCodeLine(claude_code.Line):
    #: With --include-partial-messages: the only place before the end that counts a reply's output.
    event: _Partial | None = None


class _OpenCodeLine(Struct, gc=False, rename={"session_id": "sessionID"}):
    session_id: str = ""
    part: opencode.Part | None = None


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
        self._session = ""
        self._counted: dict[tuple[str, str], tuple[Usage, float]] = {}
        self._latest_replies: dict[str | None, tuple[str, str]] = {}

    def add(self, client: str, line: bytes) -> None:
        _READERS[client](self, line)
        if b"error" in line and (ending := decode(line, _Ending)):
            self.complaint = _complaint(ending) or self.complaint

    def _claude_code(self, data: bytes) -> None:
        line = decode(data, _ClaudeCodeLine)
        if line is None:
            return
        self._note_session(line.stream_session_id)
        message, speaker = line.message, line.stream_parent_call_id
        if isinstance(message, claude_code.Message) and (used := message.usage):
            name = message.id or str(len(self._counted))
            self._latest_replies[speaker] = self._session, name
            self.model = self.model or message.model
            self._count(name, Usage(used.tokens(), message.model, long_writes=used.long_writes))
        elif line.event and line.event.usage and speaker in self._latest_replies:
            key = self._latest_replies[speaker]
            if key in self._counted:
                reply = self._counted[key][0]
                tokens = reply.tokens._replace(output=line.event.usage.output_tokens or 0)
                self._count(key[1], reply._replace(tokens=tokens))
        elif line.type == "result" and plausible_cost(line.stream_total_cost):
            # Its cost is that of all so far, sub-agents included; its tokens may be of a part.
            own = [key for key in self._counted if key[0] == self._session]
            counts = (self._counted[key][0].tokens for key in own)
            so_far = Tokens(*map(sum, zip(*counts, strict=True)))
            total = max(
                so_far, line.stream_usage.tokens() if line.stream_usage else so_far, key=sum
            )
            for key in own:
                self._forget(key)
            self._count("total", Usage(total, cost_usd=line.stream_total_cost, is_total=True))

    def _codex(self, data: bytes) -> None:
        if event := decode(data, codex.Event):
            self._note_session(event.thread_id)
            if event.type == "turn.completed" and event.usage:
                self._count("thread", Usage(event.usage.tokens(), is_total=True))

    def _gemini_cli(self, data: bytes) -> None:
        if event := decode(data, gemini_cli.Event):
            self._note_session(event.session_id)
            self.model = self.model or event.model
            if event.stats:
                used = Usage(event.stats.tokens(), self.model, is_total=True)
                self._count(str(len(self._counted)), used)

    def _opencode(self, data: bytes) -> None:
        if line := decode(data, _OpenCodeLine):
            self._note_session(line.session_id)
            if (part := line.part) and part.tokens:
                # It gives 0 for a model whose price it does not know.
                self._count(
                    part.message_id, Usage(part.tokens.tokens(), cost_usd=part.cost or None)
                )

    def _note_session(self, session_id: str) -> None:
        self._session = session_id or self._session
        self.session_id = self.session_id or session_id

    def _count(self, name: str, used: Usage) -> None:
        """Clients repeat a reply's usage, and the last counts."""
        used = plausible(used)
        dollars = self._price(used) if used.cost_usd is None else used.cost_usd
        self.is_settled = used.is_total
        self._forget((self._session, name))
        self._counted[self._session, name] = used, dollars or 0.0
        self.tokens += sum(used.tokens)
        if dollars is not None:
            self.cost_usd = (self.cost_usd or 0.0) + dollars

    def _forget(self, key: tuple[str, str]) -> None:
        if key in self._counted:
            used, dollars = self._counted.pop(key)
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


_READERS: dict[str, Callable[[Meter, bytes], None]] = {
    "claude-code": Meter._claude_code,
    "codex": Meter._codex,
    "gemini-cli": Meter._gemini_cli,
    "opencode": Meter._opencode,
}
