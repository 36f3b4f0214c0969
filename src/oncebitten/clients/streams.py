"""Read the calls and the usage of a headless run while it prints them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

from msgspec import Raw, Struct

from oncebitten.clients.claude_code import transcript
from oncebitten.clients.codex import records as codex_records
from oncebitten.clients.codex import stream as codex
from oncebitten.clients.gemini_cli import records as gemini_cli_records
from oncebitten.clients.gemini_cli import stream as gemini_cli
from oncebitten.clients.opencode import records
from oncebitten.clients.opencode import transcript as opencode
from oncebitten.clients.records import MAX_PROBE_LINES, Damage, Format, Source, decode
from oncebitten.clients.session_builder import plausible, plausible_cost
from oncebitten.clients.tool_calls import nested
from oncebitten.core.session import Session, Tokens, Usage
from oncebitten.core.step import Step

R = TypeVar("R")
_FORMATS: dict[str, Format] = {
    "claude-code": transcript,
    "codex": codex,
    "gemini-cli": gemini_cli,
    "opencode": opencode,
}


# What a headless run has used so far, from the lines that its client prints.


class _Partial(Struct, gc=False):
    usage: transcript.Usage | None = None


class _ClaudeCodeLine(transcript.Line):
    #: With --include-partial-messages: the only place before the end that counts a reply's output.
    event: _Partial | None = None


class _OpenCodeLine(Struct, gc=False, rename={"session_id": "sessionID"}):
    session_id: str = ""
    part: records.Part | None = None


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
        if isinstance(message, transcript.Message) and (used := message.usage):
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
        if event := decode(data, codex_records.Event):
            self._note_session(event.thread_id)
            if event.type == "turn.completed" and event.usage:
                self._count("thread", Usage(event.usage.tokens(), is_total=True))

    def _gemini_cli(self, data: bytes) -> None:
        if event := decode(data, gemini_cli_records.Event):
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


# Read a headless run's output as it is printed, with the readers of saved output.


class StreamedOutput(Source):
    """It can be read only once, and nothing of it is kept."""

    def __init__(self, meter: Meter, on_text: Callable[[bytes], object]) -> None:
        """`on_text` gets the lines that are no client's records."""
        self._meter, self._on_text = meter, on_text
        self._unread: Iterator[bytes] = iter(())
        #: Empty until a line has shown it.
        self.client = ""

    def read(self, lines: Iterator[bytes]) -> Iterator[Step | Session]:
        """As `transcripts.read` does. Of any other program's output, nothing."""
        for line in islice(lines, MAX_PROBE_LINES):
            if client := _client_of(line):
                self.client, self._unread = client, chain([line], lines)
                yield from _FORMATS[client].read(self)
                return
            self._on_text(line)
        for line in lines:
            self._on_text(line)

    def records(self, schema: type[R], max_lines: int | None = None) -> Iterator[R]:
        for line in self._unread:
            if line.startswith(b"{"):
                self._meter.add(self.client, line)
                self.damage = Damage("line")
                yield from self.decode_row(line, 1, schema)
            else:
                self._on_text(line)


def _client_of(line: bytes) -> str:
    fields = decode(line, dict[str, Raw]) if line.startswith(b"{") else None
    if not fields:
        return ""
    kind = decode(fields.get("type", b'""'), str) or ""
    return next((name for name, one in _FORMATS.items() if one.recognises(kind, fields.keys())), "")
