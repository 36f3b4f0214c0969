"""Our plugin for OpenCode, which has no command hooks. The whole file is ours."""

from __future__ import annotations

import json
from importlib.resources import files
from pathlib import Path

from oncebitten.clients.wiring.jsonc import SettingsError
from oncebitten.clients.wiring.protocol import Obstacle, Places

NAME = "opencode"
PROGRAM = "opencode"
SHARES_PROJECT_FILE = True

#: Every version of the plugin starts with this.
_MARK = "// Written by `oncebitten install`"


class _Plugin:
    def add(self, text: str, command: str) -> str:
        if text.strip() and not self.is_installed(text):
            raise SettingsError("is a plugin that oncebitten did not write, and needs another name")
        source = files("oncebitten.clients.opencode").joinpath("plugin.js").read_text("utf-8")
        return source.replace('"@COMMAND@"', json.dumps(command))

    def remove(self, text: str) -> str | None:
        return None if self.is_installed(text) else text

    def is_installed(self, text: str) -> bool:
        return _MARK in text.partition("\n")[0]

    def runs(self, text: str, command: str) -> bool:
        return text.splitlines() == self.add("", command).splitlines()

    def not_tolerated(self, text: str) -> list[str]:
        return []


EDITOR = _Plugin()


def file(places: Places, *, is_local: bool) -> Path:
    folder = places.project / ".opencode" if is_local else places.folder_of(NAME)
    return folder / "plugins" / "oncebitten.js"


def failure_event(command: str, output: str, cwd: str) -> dict[str, object]:
    return {
        "input": {"tool": "bash", "args": {"command": command}},
        "output": {"output": output, "metadata": {"exit": 1}},
        "directory": cwd,
    }


def obstacles(places: Places, _file: Path, _text: str) -> list[Obstacle]:
    if places.environ.get("OPENCODE_PURE", "").lower() in ("1", "true"):
        return [Obstacle("OPENCODE_PURE turns all plugins off.", "Unset it.")]
    return []
