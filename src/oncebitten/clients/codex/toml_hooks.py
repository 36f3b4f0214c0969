"""Our entries in the `hooks` table of config.toml, which has the shape of hooks.json.

`HookTable` decides each change on a JSON copy of the table, and the difference is then made here.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tomlkit.exceptions import TOMLKitError

from oncebitten.clients.codex.toml_document import Route, TomlDocument
from oncebitten.clients.settings.hook_table import HookTable
from oncebitten.clients.settings.jsonc import BOM, SettingsError
from oncebitten.clients.settings.mcp_table import TomlServerTable
from oncebitten.clients.settings.protocol import Places

#: Marks each table of a list with its index, by which it is known after the change.
_WAS_AT = "\0"
_parse = TomlServerTable(())._parse


class TomlHookTable(HookTable):
    def add(self, text: str, command: str) -> str:
        return _changed(text, lambda copy: self._of_json.add(copy, command))

    def add_guard(self, text: str, command: str) -> str:
        return _changed(text, lambda copy: self._of_json.add_guard(copy, command))

    def remove_guard(self, text: str, places: Places) -> str:
        return _changed(text, lambda copy: self._of_json.remove_guard(copy, places))

    def remove(self, text: str) -> str:
        return _changed(text, self._of_json.remove) if self.is_installed(text) else text

    def remove_in_place(self, text: str) -> str:
        return _changed(text, self._of_json.remove_in_place) if self.is_installed(text) else text

    def is_installed(self, text: str) -> bool:
        try:
            return self._of_json.is_installed(as_json(text))
        except SettingsError:
            if "hook codex" in text:
                raise
            return False  # a file that can't be parsed is then no concern of ours

    def has_guard(self, text: str) -> bool:
        return self.is_installed(text) and self._of_json.has_guard(as_json(text))

    def runs(self, text: str, command: str) -> bool:
        return self._of_json.runs(as_json(text), command)

    def missing_events(self, text: str) -> list[str]:
        return self._of_json.missing_events(as_json(text))

    def not_tolerated(self, text: str) -> list[str]:
        return []

    @property
    def _of_json(self) -> HookTable:
        return HookTable(self.registrations, self.guard, has_approvals=self.has_approvals)


def as_json(text: str) -> str:
    return json.dumps({"hooks": _parse(text).get("hooks", {})}, default=str)


def _changed(text: str, change: Callable[[str], str | None]) -> str:
    old = _marked(json.loads(as_json(text)))
    new = {"hooks": {}} | json.loads(change(json.dumps(old)) or "{}")
    if new == old:
        return text
    body = text.removeprefix(BOM)
    document = TomlDocument(body)
    with suppress(ValueError, LookupError, StopIteration, TOMLKitError):
        _follow(document, ("hooks",), old["hooks"], new["hooks"])
        is_rest_kept = _parse(document.text) | {"hooks": 0} == _parse(text) | {"hooks": 0}
        if is_rest_kept and _essence(json.loads(as_json(document.text))) == _essence(new):
            return text[: len(text) - len(body)] + document.text
    raise SettingsError("needs a table of its own for each hook, as [[hooks.EVENT.hooks]]")


def _marked(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _marked(part) for key, part in value.items()}
    if isinstance(value, list):
        items = enumerate(map(_marked, value))
        return [item | {_WAS_AT: at} if isinstance(item, dict) else item for at, item in items]
    return value


def _essence(value: Any) -> Any:
    """Without the marks, and without keys that hold nothing."""
    if isinstance(value, dict):
        parts = ((key, _essence(part)) for key, part in value.items() if key != _WAS_AT)
        return {key: part for key, part in parts if part not in ({}, [])}
    return list(map(_essence, value)) if isinstance(value, list) else value


def _follow(document: TomlDocument, route: Route, old: Any, new: Any) -> None:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() - new.keys():
            document.remove((*route, key))
        for key, value in new.items():
            _follow(document, (*route, key), old.get(key), value)
    elif isinstance(old, list) and isinstance(new, list):
        tables = [item for item in new if isinstance(item, dict)]
        kept = {table[_WAS_AT]: table for table in tables if _WAS_AT in table}
        for at, item in reversed(list(enumerate(old))):
            if at in kept:
                _follow(document, (*route, at), item, kept[at])
            elif isinstance(item, dict):
                document.remove((*route, at))
        for table in (table for table in tables if _WAS_AT not in table):
            document.append(route, table)
        if not new:  # a group that is left to hold its place
            document.set(route, [])
    else:
        document.set(route, new)
