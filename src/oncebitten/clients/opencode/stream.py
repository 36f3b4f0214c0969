"""OpenCode's `run --format json`. It holds a transcript's parts, so one reader reads both."""

from __future__ import annotations

from msgspec import Struct

from oncebitten.clients.meter import Meter
from oncebitten.clients.opencode import records, transcript
from oncebitten.clients.records import decode
from oncebitten.core.session import Usage

recognises, read = transcript.recognises, transcript.read


class _Line(Struct, gc=False, rename={"session_id": "sessionID"}):
    session_id: str = ""
    part: records.Part | None = None


def meter_line(meter: Meter, data: bytes) -> None:
    if line := decode(data, _Line):
        meter.note_session(line.session_id)
        if (part := line.part) and part.tokens:
            # It gives 0 for a model whose price it does not know.
            meter.count(part.message_id, Usage(part.tokens.tokens(), cost_usd=part.cost or None))
