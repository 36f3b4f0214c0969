"""Our entry among a client's MCP servers, in a JSON file."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from oncebitten.clients.fields import mapping, nested
from oncebitten.clients.wiring.command_line import is_our_server, server_words
from oncebitten.clients.wiring.document import Document
from oncebitten.clients.wiring.jsonc import SettingsError

SERVER_NAME = "oncebitten"


def program_and_arguments(command: str) -> dict[str, object]:
    program, *arguments = server_words(command)
    return {"command": program, "args": arguments}


@dataclass(frozen=True, slots=True)
class ServerTable:
    #: The keys that lead to the client's table of servers.
    route: tuple[str, ...]
    #: The keys of our entry, for a shell command. Any others that it has are the user's.
    fields: Callable[[str], dict[str, object]] = program_and_arguments

    def add(self, text: str, command: str) -> str:
        if self.entry(text) is not None and not self.is_installed(text):
            raise SettingsError(f"has another server named `{SERVER_NAME}`, which needs a new name")
        return text if self.runs(text, command) else self._with(text, self.fields(command))

    def remove(self, text: str) -> str | None:
        return self._without(text) if self.is_installed(text) else text

    def is_installed(self, text: str) -> bool:
        # Without our name in it, a file that can't be parsed is no concern of ours.
        return SERVER_NAME in text and is_our_server(self.entry(text))

    def runs(self, text: str, command: str) -> bool:
        entry = mapping(self.entry(text))
        return all(entry.get(key) == value for key, value in self.fields(command).items())

    def entry(self, text: str) -> object:
        return nested(self._parse(text), *self.route, SERVER_NAME)

    def _parse(self, text: str) -> Any:
        try:
            return json.loads(text)  # much the faster, and Claude Code's file runs to megabytes
        except (ValueError, RecursionError):
            return Document(text).get(())

    def _with(self, text: str, fields: dict[str, object]) -> str:
        document, route = Document(text), (*self.route, SERVER_NAME)
        for depth in range(1, len(route)):
            document.require(route[:depth], dict)
        if document.get(route) is None:
            document.set(route, fields)
        for key, value in fields.items():
            document.set((*route, key), value)
        return document.text

    def _without(self, text: str) -> str:
        document = Document(text)
        document.remove((*self.route, SERVER_NAME))
        for depth in range(len(self.route), 0, -1):
            if document.is_bare(self.route[:depth]):
                document.remove(self.route[:depth])
        return document.text
