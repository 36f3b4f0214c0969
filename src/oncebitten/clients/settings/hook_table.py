"""Our entries in the `hooks` table that Claude Code, Codex and Gemini CLI all have."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from oncebitten.clients.settings.command_line import is_ours
from oncebitten.clients.settings.jsonc import COMMENTS, Document, Parser
from oncebitten.clients.settings.protocol import Places


@dataclass(frozen=True, slots=True)
class Registration:
    event: str
    #: The handler's other keys, its timeout among them, as the client wants them.
    options: Mapping[str, object]
    #: A tool, or why a session starts. Empty for any, and for an event that has neither.
    matcher: str = ""


@dataclass(frozen=True, slots=True)
class Entry:
    """One of ours, as a file has it."""

    event: str
    group: int
    index: int
    matcher: str
    handler: dict[str, Any]

    @property
    def route(self) -> tuple[str | int, ...]:
        return "hooks", self.event, self.group, "hooks", self.index

    def serves(self, wanted: Registration) -> bool:
        matcher = "" if self.matcher == "*" else self.matcher
        return (self.event, matcher) == (wanted.event, wanted.matcher)


@dataclass(frozen=True, slots=True)
class HookTable:
    registrations: Sequence[Registration]
    #: The one before a shell call, which is there only if the user has asked for it.
    guard: Registration
    #: What this client's parser takes beyond plain JSON.
    tolerates: Collection[str] = ()
    #: Whether the client holds approvals that go by a hook's position in the file.
    has_approvals: Callable[[Places], bool] = lambda _: False

    def add(self, text: str, command: str) -> str:
        """Ours stay where they are or go last, since Codex's approvals are by position."""
        document = Document(text)
        document.require(("hooks",), dict)
        registrations = self._wanted(text)
        while stray := _stray(document, registrations):
            _remove(document, stray)
        for wanted in registrations:
            _register(document, wanted, command)
        return document.text

    def has_guard(self, text: str) -> bool:
        return any(entry.event == self.guard.event for entry in entries(Document(text)))

    def add_guard(self, text: str, command: str) -> str:
        document = Document(text)
        _register(document, self.guard, command)
        return document.text

    def remove_guard(self, text: str, places: Places) -> str:
        return _without(text, self.guard.event, keeps_positions=self.has_approvals(places))

    def remove(self, text: str) -> str | None:
        return _without(text)

    def remove_in_place(self, text: str) -> str:
        return _without(text, keeps_positions=True)

    def is_installed(self, text: str) -> bool:
        return any(entries(Document(text)))

    def runs(self, text: str, command: str) -> bool:
        found, registrations = list(entries(Document(text))), self._wanted(text)
        return len(found) == len(registrations) and all(
            any(one.serves(wanted) and one.handler["command"] == command for one in found)
            for wanted in registrations
        )

    def missing_events(self, text: str) -> list[str]:
        found = {entry.event for entry in entries(Document(text))}
        return [wanted.event for wanted in self.registrations if wanted.event not in found]

    def not_tolerated(self, text: str) -> list[str]:
        return sorted(Parser(text).liberties.difference(self.tolerates))

    def _wanted(self, text: str) -> list[Registration]:
        return [*self.registrations, *[self.guard] * self.has_guard(text)]


def entries(document: Document) -> Iterator[Entry]:
    table = document.get(("hooks",))
    for event, groups in table.items() if isinstance(table, dict) else ():
        for group_index, group in _objects(groups):
            for index, handler in _objects(group.get("hooks")):
                if is_ours(handler.get("command")):
                    yield Entry(event, group_index, index, group.get("matcher") or "", handler)


def _objects(value: object) -> Iterator[tuple[int, dict[str, Any]]]:
    for index, item in enumerate(value if isinstance(value, list) else ()):
        if isinstance(item, dict):
            yield index, item


def _register(document: Document, wanted: Registration, command: str) -> None:
    document.require(("hooks", wanted.event), list)
    handler = {"type": "command", "command": command, **wanted.options}
    if entry := next((one for one in entries(document) if one.serves(wanted)), None):
        for key, value in handler.items():
            document.set((*entry.route, key), value)
    else:
        group = {"matcher": wanted.matcher} if wanted.matcher else {}
        document.append(("hooks", wanted.event), {**group, "hooks": [handler]})


def _stray(document: Document, registrations: Sequence[Registration]) -> Entry | None:
    """An entry that this version has no use for, or has already."""
    unmet = list(registrations)
    for entry in entries(document):
        met = next(filter(entry.serves, unmet), None)
        if met is None:
            return entry
        unmet.remove(met)
    return None


def _without(text: str, event: str = "", *, keeps_positions: bool = False) -> str:
    """Remove ours from one event, or from all.

    To keep positions, a group of ours that another's follows is left there, empty.
    """
    document = Document(text)
    found = [entry for entry in entries(document) if event in ("", entry.event)]
    for entry in reversed(found):
        groups = document.get(("hooks", entry.event))
        if keeps_positions and isinstance(groups, list) and entry.group < len(groups) - 1:
            document.remove(entry.route)
        else:
            _remove(document, entry)
    return document.text if found else text


def _remove(document: Document, entry: Entry) -> None:
    """Take out the handler, and whatever was there only to hold it."""
    route = entry.route
    document.remove(route)
    if document.is_bare(route[:4]) and COMMENTS not in Parser(document.source(route[:3])).liberties:
        document.remove(route[:3])
        for holder in (route[:2], route[:1]):
            if document.is_bare(holder):
                document.remove(holder)
