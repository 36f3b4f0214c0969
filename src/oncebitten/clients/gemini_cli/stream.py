"""Read Gemini CLI's `stream-json`, which has no working directory and few exit codes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Set

from oncebitten.clients.gemini_cli import events
from oncebitten.clients.gemini_cli.records import Event
from oncebitten.clients.meter import Meter
from oncebitten.clients.records import Source, decode
from oncebitten.clients.session_builder import SessionBuilder, build_sessions, keyed_by_latest
from oncebitten.clients.tool_calls import content_text, drop_leading, record_exit
from oncebitten.core.session import Session, Usage
from oncebitten.core.step import Step

_MARKS = {"init": "session_id", "tool_use": "tool_id", "tool_result": "tool_id"}
_SILENT_FAILURE = re.compile(r"Command (exited with code|terminated by signal): (\d{1,10})")


def recognises(record_type: str, keys: Set[str]) -> bool:
    return _MARKS.get(record_type) in keys


def read(source: Source) -> Iterator[Step | Session]:
    return build_sessions(
        lambda: keyed_by_latest(source.records(Event), lambda event: event.session_id), _Builder
    )


def meter_line(meter: Meter, data: bytes) -> None:
    if event := decode(data, Event):
        meter.note_session(event.session_id)
        meter.model = meter.model or event.model
        if event.stats:
            used = Usage(event.stats.tokens(), meter.model, is_total=True)
            meter.count(str(len(meter.counted)), used)


class _Builder(SessionBuilder[Event]):
    def __init__(self) -> None:
        super().__init__(events.CLIENT)

    def add(self, record: Event) -> None:
        self.note_time(record.timestamp)
        if record.type == "init":
            self.session.id, self.session.model = record.session_id, record.model
        elif record.type == "message" and record.role == "user":
            self.end_reply()
            self.note_prompt(drop_leading(content_text(record.content)))
        elif record.type == "message":
            self.continue_reply()
        elif record.type == "tool_use":
            step = events.start_call(record.tool_name, record.parameters, "")
            self.open_call(step, record.tool_id, record.timestamp, self.continue_reply())
        elif record.type == "tool_result":
            self.end_reply()
            self._add_result(record)
        elif record.type in ("result", "error"):
            self._add_ending(record)

    def _add_result(self, event: Event) -> None:
        step = self.calls.get(event.tool_id)
        if step is None:
            return
        shown = content_text(event.output)
        if event.status == "error":
            events.finish_call(step, (event.error and event.error.message) or shown, is_error=True)
        elif step.kind == "shell":
            _finish_command(step, shown)
        else:
            events.finish_call(step, shown, is_error=False)
        self.calls.close(event.tool_id)

    def _add_ending(self, event: Event) -> None:
        if event.stats:
            self.note_usage(str(len(self.usage)), event.stats.tokens(), is_total=True)
        is_limit = event.error is not None and event.error.type == "FatalTurnLimitedError"
        if is_limit or event.message.startswith("Maximum session turns"):
            self.session.hit_turn_limit = True


def _finish_command(step: Step, shown: str) -> None:
    """The stream has what a person would be shown: the output or, if none, how it failed."""
    if failure := _SILENT_FAILURE.fullmatch(shown):
        record_exit(step, int(failure[2]) + (128 if "signal" in failure[1] else 0))
    elif not shown:
        record_exit(step, 0)
    elif shown.startswith("Command cancelled by user"):
        step.status = "cancelled"
    elif not shown.startswith("Command moved to background"):
        step.output = shown
