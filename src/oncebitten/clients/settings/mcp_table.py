"""Our entry among a client's MCP servers, in JSON or in TOML."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from oncebitten.clients.settings.command_line import is_our_server, server_words
from oncebitten.clients.settings.jsonc import BOM, Document, SettingsError
from oncebitten.clients.tool_calls import mapping, nested

SERVER_NAME = "oncebitten"

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


# Our entry among a client's MCP servers, in a JSON file.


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


# Our entry among a client's MCP servers, in a TOML file.
#
# A table of its own is added and removed as lines of text, since tomlkit would drop the comments
# that follow it. tomlkit edits any other spelling. An edit counts only if it parses as intended.


class TomlServerTable(ServerTable):
    """Its route has one key."""

    def _parse(self, text: str) -> Any:
        try:
            return tomllib.loads(text.removeprefix(BOM), parse_float=str)  # nan equals nothing
        except (ValueError, RecursionError) as error:
            place = re.search(r"\(at (line \d+, column \d+|end of document)\)$", str(error))
            raise SettingsError(f"is not valid TOML{f' ({place[1]})' if place else ''}") from None

    def _with(self, text: str, fields: dict[str, object]) -> str:
        (key,) = self.route
        wanted = self._parse(text)
        if not isinstance(wanted.setdefault(key, {}), dict):
            raise SettingsError(f"needs a table for `{key}`")
        wanted[key].setdefault(SERVER_NAME, {}).update(fields)

        def append(body: str) -> str:
            table = f"[{key}.{SERVER_NAME}]\n{tomlkit.dumps(fields)}"
            added = f"\n{table}" if body else table
            return body + added.replace("\n", "\r\n" if "\r\n" in body else "\n")

        def update(body: str) -> str:
            document: Any = tomlkit.parse(body)
            if SERVER_NAME not in document[key]:
                document[key][SERVER_NAME] = tomlkit.inline_table()
            for name, value in fields.items():
                document[key][SERVER_NAME][name] = value
            return tomlkit.dumps(document)

        return self._first_right(text, wanted, append, update)

    def _without(self, text: str) -> str:
        (key,) = self.route
        wanted = self._parse(text)
        del wanted[key][SERVER_NAME]

        def delete(body: str) -> str:
            document: Any = tomlkit.parse(body)
            del document[key][SERVER_NAME]
            return tomlkit.dumps(document)

        return self._first_right(text, wanted, self._cut_tables, delete)

    def _cut_tables(self, body: str) -> str:
        """Without our table and those inside it, but with every line of comment."""
        kept: list[str] = []
        is_ours = False
        for line in _LINE.findall(body):
            if line.lstrip().startswith("["):
                with suppress(SettingsError):
                    is_ours = SERVER_NAME in mapping(self._parse(line), *self.route)
                    if is_ours and kept and not kept[-1].strip():
                        kept.pop()
            if not is_ours or line.lstrip()[:1] in ("", "#"):
                kept.append(line)
        return "".join(kept)

    def _first_right(self, text: str, wanted: dict[str, Any], *edits: Callable[[str], str]) -> str:
        body = text.removeprefix(BOM)
        for edit in edits:
            with suppress(ValueError, KeyError, TOMLKitError):
                edited = edit(body)
                if {self.route[0]: {}} | self._parse(edited) == wanted:
                    return text[: len(text) - len(body)] + edited
        raise SettingsError(f"needs a table of its own for each server, as [{self.route[0]}.NAME]")
