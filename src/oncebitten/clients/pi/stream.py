"""pi's `--mode json`. It holds a session's messages, so one reader reads both."""

from __future__ import annotations

from oncebitten.clients.meter import Meter
from oncebitten.clients.pi import transcript
from oncebitten.clients.records import decode
from oncebitten.core.session import Usage

recognises, read = transcript.recognises, transcript.read


def meter_line(meter: Meter, data: bytes) -> None:
    if not (line := decode(data, transcript.Line)):
        return
    if line.type == "session":
        meter.note_session(line.id)
    elif line.type == "message_end" and line.message and line.message.role == "assistant":
        meter.model = meter.model or line.message.model
        meter.complaint = line.message.error_message
    if used := line.used():
        model = line.message.model if line.message else ""
        usage = Usage(used.tokens(), model or meter.model, cost_usd=used.dollars())
        meter.count(str(len(meter.counted)), usage)
