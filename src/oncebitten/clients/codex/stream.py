"""Read the output of `codex exec --json`, which has no times, prompt or working directory."""

from __future__ import annotations

from collections.abc import Iterator, Set

from oncebitten.clients.codex import events, records
from oncebitten.clients.codex.records import Event, Item
from oncebitten.clients.meter import Meter
from oncebitten.clients.records import Source, decode
from oncebitten.clients.session_builder import SessionBuilder, build_sessions, keyed_by_latest
from oncebitten.core.session import Session, Usage
from oncebitten.core.step import Step

_MARKS = {"thread.started": "thread_id", "item.started": "item", "item.completed": "item"}


def recognises(record_type: str, keys: Set[str]) -> bool:
    return _MARKS.get(record_type) in keys


def read(source: Source) -> Iterator[Step | Session]:
    return build_sessions(
        lambda: keyed_by_latest(source.records(Event), lambda event: event.thread_id), _Builder
    )


def meter_line(meter: Meter, data: bytes) -> None:
    if event := decode(data, Event):
        meter.note_session(event.thread_id)
        if event.type == "turn.completed" and event.usage:
            meter.count("thread", Usage(event.usage.tokens(), is_total=True))


class _Builder(SessionBuilder[Event]):
    def __init__(self) -> None:
        super().__init__(events.CLIENT)
        self._runs = 0

    def add(self, record: Event) -> None:
        if record.type == "thread.started":
            self.session.id = record.thread_id
            self._runs += 1
        elif record.type == "turn.completed":
            self.end_reply()
            if record.usage:
                self.note_usage("thread", record.usage.tokens(), is_total=True)
        elif record.type in ("item.started", "item.completed") and record.item:
            self._add_item(record.item, is_complete=record.type == "item.completed")

    def _add_item(self, item: Item, is_complete: bool) -> None:
        if item.type in ("agent_message", "reasoning"):
            self.continue_reply()
        # A resumed thread numbers its items from zero again.
        key = f"{item.id}/{self._runs}" if self._runs > 1 else item.id
        if key not in self.calls and (new := records.start(item, "")):
            key = self.open_call(new, key, None, self.continue_reply())
        if is_complete and (step := self.calls.get(key)):
            records.finish(step, item)
            self.calls.close(key)
            self.end_reply()
