"""Claude Code's `stream-json`. It wraps a transcript's messages, so one reader reads both."""

from __future__ import annotations

from msgspec import Struct

from oncebitten.clients.claude_code import transcript
from oncebitten.clients.meter import Meter
from oncebitten.clients.records import decode
from oncebitten.clients.session_builder import plausible_cost
from oncebitten.core.session import Tokens, Usage

recognises, read = transcript.recognises, transcript.read


class _Partial(Struct, gc=False):
    usage: transcript.Usage | None = None


class _Line(transcript.Line):
    #: With --include-partial-messages: the only place before the end that counts a reply's output.
    event: _Partial | None = None


def meter_line(meter: Meter, data: bytes) -> None:
    line = decode(data, _Line)
    if line is None:
        return
    meter.note_session(line.stream_session_id)
    message, speaker = line.message, line.stream_parent_call_id
    if isinstance(message, transcript.Message) and (used := message.usage):
        name = message.id or str(len(meter.counted))
        meter.latest_replies[speaker] = meter.session, name
        meter.model = meter.model or message.model
        meter.count(name, Usage(used.tokens(), message.model, long_writes=used.long_writes))
    elif line.event and line.event.usage and speaker in meter.latest_replies:
        key = meter.latest_replies[speaker]
        if key in meter.counted:
            reply = meter.counted[key][0]
            tokens = reply.tokens._replace(output=line.event.usage.output_tokens or 0)
            meter.count(key[1], reply._replace(tokens=tokens))
    elif line.type == "result" and plausible_cost(line.stream_total_cost):
        # Its cost is that of all so far, sub-agents included; its tokens may be of a part.
        own = [key for key in meter.counted if key[0] == meter.session]
        counts = (meter.counted[key][0].tokens for key in own)
        so_far = Tokens(*map(sum, zip(*counts, strict=True)))
        total = max(so_far, line.stream_usage.tokens() if line.stream_usage else so_far, key=sum)
        for key in own:
            meter.forget(key)
        meter.count("total", Usage(total, cost_usd=line.stream_total_cost, is_total=True))
