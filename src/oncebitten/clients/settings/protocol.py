"""What each client's `settings` module provides."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, runtime_checkable

from oncebitten.clients.settings.jsonc import Document, SettingsError
from oncebitten.clients.settings.mcp_table import ServerTable
from oncebitten.core import bounded
from oncebitten.core.decoding import decoded

#: Older versions of Claude Code kept every pasted image in `~/.claude.json`.
MAX_SETTINGS_BYTES = 128 << 20
#: Every shell call waits for the guard, and runs if this passes with no answer.
GUARD_TIMEOUT_S = 3


@dataclass(frozen=True, slots=True)
class Places:
    user_home: Path
    environ: Mapping[str, str]
    #: The top of the checkout that the command runs in, or else its working directory.
    project: Path
    #: The same, unless that is a worktree.
    main_checkout: Path
    #: The folder in which the command runs.
    here: Path = field(default_factory=Path.cwd)

    def locate(self, user_folder: Callable[[Path, Mapping[str, str]], Path]) -> Path:
        return user_folder(self.user_home, self.environ).absolute()


@dataclass(frozen=True, slots=True)
class Obstacle:
    """Why a client would not run a hook or a server that is installed, and what the user can do."""

    cause: str
    advice: str
    #: False where the files can't tell whether it applies.
    is_certain: bool = True


class Editor(Protocol):
    """Works on a file's text. Raises `SettingsError` for one that it can't understand."""

    def add(self, text: str, command: str) -> str: ...

    def remove(self, text: str) -> str | None:
        """The text without ours, or None if the whole file is ours."""

    def is_installed(self, text: str) -> bool:
        """Whether it has anything of ours, from any version."""

    def runs(self, text: str, command: str) -> bool:
        """Whether it runs this command, once, on each event that this version needs."""


class HookEditor(Editor, Protocol):
    """`add` leaves the guard on or off, as it finds it."""

    def has_guard(self, text: str) -> bool: ...

    def add_guard(self, text: str, command: str) -> str:
        """To a text that has the hook."""

    def remove_guard(self, text: str, places: Places) -> str: ...

    def missing_events(self, text: str) -> list[str]:
        """Those that this version needs, and on which it runs nothing of ours."""

    def not_tolerated(self, text: str) -> list[str]:
        """What it has that we can read and the client can't."""


class ClientSettings(Protocol):
    NAME: str
    PROGRAM: str
    #: Whether a team commits the file that `--local` writes.
    SHARES_PROJECT_FILE: bool
    #: The names of what it keeps among its transcripts that is no transcript.
    SIDE_FILES: tuple[str, ...]

    @property
    def TESTED_VERSIONS(self) -> tuple[str, ...]:
        """In full. Empty for a client that has never been run."""

    @property
    def EDITOR(self) -> HookEditor: ...

    def user_folder(self, home: Path, environ: Mapping[str, str]) -> Path:
        """The folder of its user-wide settings, whether or not that exists."""

    def history_folders(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        """Where it keeps its transcripts, whether or not they exist."""

    def file(self, places: Places, *, is_local: bool) -> Path: ...

    def failure_event(self, command: str, output: str, cwd: str) -> dict[str, object]:
        """What the client sends when a shell command fails."""

    def before_event(self, command: str, cwd: str) -> dict[str, object]:
        """What it sends when a shell command is about to run."""

    def obstacles(self, places: Places, file: Path, text: str) -> list[Obstacle]: ...


# What a `settings` module may provide as well. `isinstance` tells whether it does.


@runtime_checkable
class HasOtherFiles(Protocol):
    def other_files(self, places: Places, *, is_local: bool) -> Sequence[tuple[Path, HookEditor]]:
        """Those to which a user may have moved our hook. `install` keeps it there."""


@runtime_checkable
class NeedsFolders(Protocol):
    def needed_folders(self, places: Places, *, is_local: bool) -> list[Path]:
        """Those without which it would not look for the hook. `install` makes them."""


@runtime_checkable
class HasUserInstructions(Protocol):
    #: What it reads in its user-wide folder, if that is not AGENTS.md. Empty if it reads nothing.
    USER_INSTRUCTIONS: tuple[str, ...]


@runtime_checkable
class HasServers(Protocol):
    """A client that can use MCP."""

    def server_file(self, places: Places, *, is_local: bool) -> Path:
        """Where the client keeps its MCP servers."""

    def server_table(self, places: Places, *, is_local: bool) -> ServerTable: ...

    def server_obstacles(self, places: Places, file: Path) -> list[Obstacle]: ...


def settings_text(file: Path) -> str:
    """Raises OSError."""
    return decoded(bounded.read_file(file, MAX_SETTINGS_BYTES))


def peek(file: Path, *route: str) -> object:
    """One value from a JSON file; None if it is not there or the file can't be read."""
    try:
        return Document(settings_text(file)).get(route)
    except (OSError, SettingsError):
        return None


def deciding(files: list[Path], *route: str) -> tuple[Path | None, object]:
    """The first of the files that sets a value, and that value."""
    found = ((file, peek(file, *route)) for file in files)
    return next((pair for pair in found if pair[1] is not None), (None, None))
