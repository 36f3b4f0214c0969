"""A JavaScript file, all ours, for a client that loads scripts and has no command hooks."""

from __future__ import annotations

import json
from dataclasses import dataclass
from importlib.resources import files

from oncebitten.clients.settings.jsonc import SettingsError
from oncebitten.clients.settings.protocol import Places

#: Every version of the file starts with this.
_MARK = "// Written by `oncebitten install`"
_GUARD_ON, _GUARD_OFF = "\nconst HAS_GUARD = true;", "\nconst HAS_GUARD = false;"


@dataclass(frozen=True, slots=True)
class ScriptFile:
    """The file is `script_head.js`, and then the client's own part. It imports nothing of ours."""

    #: The client's part, as a path in the package `clients`.
    part: str
    #: The client's names for the events on which that part runs the hook.
    events: tuple[str, ...]

    def add(self, text: str, command: str) -> str:
        if text.strip() and not self.is_installed(text):
            raise SettingsError("is a script that oncebitten did not write, and needs another name")
        parts = (
            files("oncebitten.clients") / one for one in ("settings/script_head.js", self.part)
        )
        source = "\n".join(part.read_text("utf-8") for part in parts)
        source = self.add_guard(source, command) if self.has_guard(text) else source
        return source.replace('"@COMMAND@"', json.dumps(command))

    def has_guard(self, text: str) -> bool:
        return _GUARD_ON in text

    def add_guard(self, text: str, command: str) -> str:
        return text.replace(_GUARD_OFF, _GUARD_ON)

    def remove_guard(self, text: str, places: Places) -> str:
        return text.replace(_GUARD_ON, _GUARD_OFF)

    def remove(self, text: str) -> str | None:
        return None if self.is_installed(text) else text

    def is_installed(self, text: str) -> bool:
        return _MARK in text.partition("\n")[0]

    def runs(self, text: str, command: str) -> bool:
        return text.splitlines() == self.add(text, command).splitlines()

    def missing_events(self, text: str) -> list[str]:
        return [event for event in self.events if f'"{event}"' not in text]

    def not_tolerated(self, text: str) -> list[str]:
        return []
