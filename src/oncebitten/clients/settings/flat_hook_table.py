"""Our entries in the `hooks` table of Copilot CLI and Cursor, which has no groups of handlers."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from oncebitten.clients.settings.command_line import is_ours
from oncebitten.clients.settings.hook_table import Registration
from oncebitten.clients.settings.jsonc import COMMENTS, Document, Parser
from oncebitten.clients.settings.protocol import Places

_USUAL_ENDING = " || true"


class _Entry(NamedTuple):
    event: str
    place: int
    handler: dict[str, Any]

    def serves(self, wanted: Registration) -> bool:
        return (self.event, self.handler.get("matcher") or "") == (wanted.event, wanted.matcher)


@dataclass(frozen=True, slots=True)
class FlatHookTable:
    registrations: Sequence[Registration]
    #: The one before a shell call, which is there only if the user has asked for it.
    guard: Registration
    #: The keys under which a handler may have its shell command. We write the first.
    command_keys: Sequence[str] = ("command",)
    #: What the guard's command has in place of the `|| true` that ends the others.
    guard_ending: str = _USUAL_ENDING
    #: What this client's parser takes beyond plain JSON.
    tolerates: Collection[str] = ()

    def add(self, text: str, command: str) -> str:
        document, wanted = Document(text), self._wanted(text)
        document.require(("hooks",), dict)
        if document.get(("version",)) is None:
            document.set(("version",), 1)
        strays = []
        for entry in self._entries(document):
            if met := next(filter(entry.serves, wanted), None):
                wanted.remove(met)
            else:
                strays.append(entry)
        _remove(document, strays)
        for registration in self._wanted(text):
            self._register(document, registration, command)
        return document.text

    def has_guard(self, text: str) -> bool:
        return any(entry.event == self.guard.event for entry in self._entries(Document(text)))

    def add_guard(self, text: str, command: str) -> str:
        document = Document(text)
        self._register(document, self.guard, command)
        return document.text

    def remove_guard(self, text: str, places: Places) -> str:
        document = Document(text)
        _remove(document, [one for one in self._entries(document) if one.event == self.guard.event])
        return document.text

    def remove(self, text: str) -> str | None:
        document = Document(text)
        if not (found := list(self._entries(document))):
            return text
        _remove(document, found)
        if document.get(()) == {"version": 1, "hooks": {}} and not _has_comments(document.text):
            return None
        return document.text

    def is_installed(self, text: str) -> bool:
        return any(self._entries(Document(text)))

    def runs(self, text: str, command: str) -> bool:
        found, key = list(self._entries(Document(text))), self.command_keys[0]
        return len(found) == len(self._wanted(text)) and all(
            any(
                one.serves(wanted) and one.handler.get(key) == self._spelled(wanted, command)
                for one in found
            )
            for wanted in self._wanted(text)
        )

    def missing_events(self, text: str) -> list[str]:
        found = {entry.event for entry in self._entries(Document(text))}
        return [wanted.event for wanted in self.registrations if wanted.event not in found]

    def not_tolerated(self, text: str) -> list[str]:
        return sorted(Parser(text).liberties.difference(self.tolerates))

    def _wanted(self, text: str) -> list[Registration]:
        return [*self.registrations, *[self.guard] * self.has_guard(text)]

    def _spelled(self, wanted: Registration, command: str) -> str:
        if wanted is not self.guard:
            return command
        return self.guard_ending.join(command.rsplit(_USUAL_ENDING, 1))

    def _entries(self, document: Document) -> Iterator[_Entry]:
        table = document.get(("hooks",))
        for event, handlers in table.items() if isinstance(table, dict) else ():
            for place, handler in enumerate(handlers if isinstance(handlers, list) else ()):
                given = map(handler.get, self.command_keys) if isinstance(handler, dict) else ()
                commands = (one for one in given if isinstance(one, str))
                if any(is_ours(one.replace(self.guard_ending, "")) for one in commands):
                    yield _Entry(event, place, handler)

    def _register(self, document: Document, wanted: Registration, command: str) -> None:
        document.require(("hooks", wanted.event), list)
        handler = {
            "type": "command",
            **({"matcher": wanted.matcher} if wanted.matcher else {}),
            self.command_keys[0]: self._spelled(wanted, command),
            **wanted.options,
        }
        if entry := next((one for one in self._entries(document) if one.serves(wanted)), None):
            for key, value in handler.items():
                document.set(("hooks", entry.event, entry.place, key), value)
        else:
            document.append(("hooks", wanted.event), handler)


def _remove(document: Document, entries: Sequence[_Entry]) -> None:
    for event, place, _ in reversed(entries):
        document.remove(("hooks", event, place))
        if document.is_bare(("hooks", event)):
            document.remove(("hooks", event))


def _has_comments(text: str) -> bool:
    return COMMENTS in Parser(text).liberties
