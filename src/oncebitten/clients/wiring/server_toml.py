"""Our entry among a client's MCP servers, in a TOML file.

A table of its own is added and removed as lines of text, since tomlkit would drop the comments
that follow it. tomlkit edits any other spelling. An edit counts only if it parses as intended.
"""

from __future__ import annotations

import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from oncebitten.clients.fields import mapping
from oncebitten.clients.wiring.jsonc import BOM, SettingsError
from oncebitten.clients.wiring.server_table import SERVER_NAME, ServerTable

_LINE = re.compile(r"[^\n]*\n|[^\n]+")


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
