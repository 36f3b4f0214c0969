"""Copilot CLI's `--output-format json`. It has no count of tokens, so no cost can be metered."""

from __future__ import annotations

from msgspec import Struct

from oncebitten.clients.copilot_cli import transcript
from oncebitten.clients.meter import Meter
from oncebitten.clients.records import decode

recognises, read = transcript.recognises, transcript.read


class _Data(Struct, gc=False):
    model: str = ""
    message: str = ""


class _Line(Struct, gc=False, rename="camel"):
    type: str = ""
    session_id: str = ""
    data: _Data | None = None


def meter_line(meter: Meter, data: bytes) -> None:
    if not (line := decode(data, _Line)):
        return
    meter.note_session(line.session_id)
    if line.data:
        meter.model = meter.model or line.data.model
        if line.type == "session.error":
            meter.complaint = line.data.message
