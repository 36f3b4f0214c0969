"""Which of this machine's clients have the hook, and the guard. Only reads their settings."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from oncebitten.clients.settings.jsonc import SettingsError
from oncebitten.clients.settings.protocol import Places
from oncebitten.install.plugins import enabled_plugin
from oncebitten.install.targets import CLIENTS, hook_targets, is_present
from oncebitten.report.commands import Command, command


@dataclass(slots=True)
class Hooks:
    #: The names of clients.
    present: list[str] = field(default_factory=list)
    hooked: list[str] = field(default_factory=list)
    guarded: list[str] = field(default_factory=list)
    #: The clients that have the hook in each checkout, and under None for the user.
    by_place: dict[Path | None, list[str]] = field(default_factory=dict)
    guarded_places: set[Path | None] = field(default_factory=set)

    def guards(self, checkouts: Iterable[Path | None]) -> bool:
        return not self.guarded_places.isdisjoint((None, *checkouts))

    def install(self, *options: str) -> Command:
        """With no client here, `install` needs the name of one."""
        return command("install", *options)._replace(slot="" if self.present else "CLIENT")

    def install_guard(self) -> Command:
        """Where the hook is, since a second hook in another file would run as well."""
        for folder, clients in self.by_place.items():
            scope = ["--local"] if folder else []
            return command("install", *clients, *scope, "--guard", folder=folder)
        return self.install("--guard")


def hooks_in(places: Places, checkouts: Iterable[Path]) -> Hooks:
    hooks = Hooks([name for name, client in CLIENTS.items() if is_present(client, places)])
    for top in (None, *checkouts):
        there = replace(places, project=top, main_checkout=top, here=top) if top else places
        for name, client in CLIENTS.items():
            is_hooked = not top and bool(enabled_plugin(name, there))
            for target in hook_targets(client, there, is_local=bool(top)):
                with suppress(SettingsError, OSError):  # `doctor` tells of it
                    text = target.settings_file.read()
                    if text and target.editor.is_installed(text):
                        is_hooked = True
                        if target.has_guard(text):
                            hooks.guarded += [name] * (name not in hooks.guarded)
                            hooks.guarded_places.add(top)
            if is_hooked:
                hooks.by_place.setdefault(top, []).append(name)
                hooks.hooked += [name] * (name not in hooks.hooked)
    return hooks
