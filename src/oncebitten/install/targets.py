"""The files that our hook and our MCP server go into: one for each client and scope."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import ClassVar

from oncebitten.clients import registry
from oncebitten.clients.settings.command_line import command_for, server_command_for
from oncebitten.clients.settings.jsonc import SettingsError
from oncebitten.clients.settings.mcp_table import ServerTable
from oncebitten.clients.settings.protocol import (
    ClientSettings,
    Editor,
    HasOtherFiles,
    HasServers,
    HookEditor,
    Obstacle,
    Places,
    settings_text,
)
from oncebitten.clients.tool_calls import nested
from oncebitten.core.files import home_folder
from oncebitten.core.project import identify
from oncebitten.hook import launcher
from oncebitten.install import program
from oncebitten.install.settings_file import SettingsFile

CLIENTS = {name: client.settings for name, client in registry.CLIENTS.items()}


@dataclass(frozen=True, slots=True)
class Target:
    """The hook's place in one client."""

    PART: ClassVar[str] = "hook"
    NOUN: ClassVar[str] = "hook"

    client: ClientSettings
    places: Places
    is_local: bool
    #: One of the client's other files, with its editor, in place of the usual one.
    other: tuple[Path, HookEditor] | None = None

    @property
    def file(self) -> Path:
        if self.other:
            return self.other[0]
        return self.client.file(self.places, is_local=self.is_local)

    @property
    def hooks(self) -> HookEditor:
        return self.other[1] if self.other else self.client.EDITOR

    @property
    def settings_file(self) -> SettingsFile:
        return SettingsFile(self.file)

    @property
    def editor(self) -> Editor:
        return self.hooks

    @property
    def is_shared(self) -> bool:
        """Whether a team or a dotfiles repository may have the file, so no local path goes in."""
        if self.is_local and self.client.SHARES_PROJECT_FILE:
            return True
        if self.file.is_symlink() or self.file.parent.is_symlink():
            return True
        return not self.is_local and _checkout_of(Path(os.path.realpath(self.file))) is not None

    @property
    def command(self) -> str:
        hook = Path(launcher.path_in(home_folder()))
        return command_for(self.client.NAME, hook, self.places.user_home, is_shared=self.is_shared)

    @property
    def install_command(self) -> str:
        return f"oncebitten install {self.client.NAME}{' --local' if self.is_local else ''}"

    def has_guard(self, text: str) -> bool:
        return self.PART == "hook" and self.hooks.has_guard(text)

    def obstacles(self, text: str) -> list[Obstacle]:
        found = self._client_obstacles(text)
        if "ONCEBITTEN_HOME" in self.command and self.places.environ.get("ONCEBITTEN_HOME"):
            cause = f"{self.file} may be shared, so it finds oncebitten through ONCEBITTEN_HOME."
            found.append(Obstacle(cause, "Start the client with that set.", is_certain=False))
        return found

    def _client_obstacles(self, text: str) -> list[Obstacle]:
        found = self.client.obstacles(self.places, self.file, text)
        if unreadable := self.hooks.not_tolerated(text):
            cause = f"{self.client.NAME} can't read {self.file}: it has {' and '.join(unreadable)}."
            found.insert(0, Obstacle(cause, "Make it plain JSON."))
        return found


class ServerTarget(Target):
    """The MCP server's place in one client."""

    PART = "mcp"
    NOUN = "MCP server"

    @property
    def _servers(self) -> HasServers:
        assert isinstance(self.client, HasServers)
        return self.client

    @property
    def file(self) -> Path:
        return self._servers.server_file(self.places, is_local=self.is_local)

    @property
    def settings_file(self) -> SettingsFile:
        return SettingsFile(self.file, self.editor.route)

    @property
    def editor(self) -> ServerTable:
        return self._servers.server_table(self.places, is_local=self.is_local)

    @property
    def command(self) -> str:
        server, user_home = program.server_in(home_folder()), self.places.user_home
        return server_command_for(self.client.NAME, server, user_home, is_shared=self.is_shared)

    @property
    def install_command(self) -> str:
        return f"{super().install_command} --mcp"

    def _client_obstacles(self, text: str) -> list[Obstacle]:
        found = self._servers.server_obstacles(self.places, self.file)
        if nested(self.editor.entry(text), "enabled") is False:
            found.append(Obstacle(f"{self.file} turns our MCP server off.", "Remove `enabled`."))
        return found


def hook_targets(client: ClientSettings, places: Places, is_local: bool) -> list[Target]:
    """The usual file, and then each of the client's other files that mentions oncebitten."""
    targets = [Target(client, places, is_local)]
    if isinstance(client, HasOtherFiles):
        for other in client.other_files(places, is_local=is_local):
            with suppress(OSError):
                if other[0] != targets[0].file and "oncebitten" in settings_text(other[0]):
                    targets.append(Target(client, places, is_local, other))
    return targets


def installed_hooks(places: Places) -> list[tuple[Target, bool]]:
    """Each hook that runs here, user-wide ones first, and whether it has the guard."""
    found: dict[Path, tuple[Target, bool]] = {}
    for is_local, client in product((False, True), CLIENTS.values()):
        for target in hook_targets(client, places, is_local):
            with suppress(SettingsError, OSError):  # `doctor` tells of it
                text = target.settings_file.read() or ""
                if target.editor.is_installed(text):
                    found.setdefault(target.file, (target, target.has_guard(text)))
    return list(found.values())


def guard_state(places: Places) -> str:
    """A sentence on whether the guard is on here, and what turns it on where the hook is."""
    hooks = installed_hooks(places)
    guarded = dict.fromkeys(target.client.NAME for target, has_guard in hooks if has_guard)
    rest = [target for target, _ in hooks if target.client.NAME not in guarded]
    if guarded:
        state = f"The guard is on in {', '.join(guarded)}."
        if not rest:
            return state
        return f"{state} `{rest[0].install_command} --guard` turns it on there too."
    command = rest[0].install_command if rest and rest[0].is_local else "oncebitten install"
    return f"The guard is off: `{command} --guard` turns it on."


def server_targets(client: ClientSettings, places: Places, is_local: bool) -> list[ServerTarget]:
    """Empty for a client without MCP."""
    return [ServerTarget(client, places, is_local)] if isinstance(client, HasServers) else []


def places_here() -> Places:
    here = Path.cwd()
    checkout = _checkout_of(here)
    main_checkout = checkout and Path(identify(str(checkout)).root or checkout)
    return Places(Path.home(), os.environ, checkout or here, main_checkout or here, here)


def is_present(client: ClientSettings, places: Places) -> bool:
    return os.path.isdir(places.locate(client.user_folder)) or bool(shutil.which(client.PROGRAM))


def history_of(client: str, places: Places) -> list[Path]:
    folders = CLIENTS[client].history_folders(places.user_home, places.environ)
    return [folder for folder in folders if os.path.exists(folder)]


def _checkout_of(path: Path) -> Path | None:
    """The top of the checkout or worktree that holds the path: where its client looks."""
    return next((top for top in (path, *path.parents) if os.path.exists(top / ".git")), None)
