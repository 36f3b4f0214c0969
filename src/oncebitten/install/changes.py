"""Plan what `install` and `uninstall` do to each file, and then do it.

Every file is planned before any is written, so one that can't be used stops them all.
"""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from oncebitten.clients.settings.hook_table import HookTable
from oncebitten.clients.settings.jsonc import SettingsError
from oncebitten.clients.settings.protocol import Places
from oncebitten.core.errors import InputError, OncebittenError
from oncebitten.core.files import home_folder
from oncebitten.core.text import clean
from oncebitten.install import program
from oncebitten.install.settings_file import SettingsFile
from oncebitten.install.targets import CLIENTS, ServerTarget, Target, is_present, places_here
from oncebitten.redact import DEFAULT


@dataclass(frozen=True, slots=True)
class Change:
    target: Target
    file: SettingsFile
    before: str | None
    after: str | None

    @property
    def action(self) -> str:
        was_in, is_in = map(self._has_ours, (self.before, self.after))
        if self.before == self.after:
            return "unchanged" if is_in else "absent"
        return "removed" if not is_in else "updated" if was_in else "installed"

    @property
    def is_needed(self) -> bool:
        return self.before != self.after

    @property
    def has_guard(self) -> bool:
        return self.target.has_guard(self.after or "")

    def diff(self) -> str:
        """A unified diff, redacted if it may show the user's own lines: settings hold keys."""
        before, after = (clean(text or "").splitlines() for text in (self.before, self.after))
        lines = difflib.unified_diff(before, after, n=1, lineterm="")
        is_all_ours = self.before is None or self.after is None
        return "\n".join(
            line if is_all_ours else line[0] + DEFAULT.text(line[1:]) for line in list(lines)[2:]
        )

    def next_steps(self) -> list[str]:
        obstacles = self.target.obstacles(self.after or "") if self._has_ours(self.after) else []
        return [f"{obstacle.cause} {obstacle.advice}" for obstacle in obstacles]

    def _has_ours(self, text: str | None) -> bool:
        return self.target.editor.is_installed(text or "")


def plan_install(
    clients: Sequence[str], *, is_local: bool, with_mcp: bool, with_guard: bool | None
) -> list[Change]:
    """Plan the changes for the clients named, or else for those on this machine.

    With `with_guard` None, each guard stays on or off.
    """
    if with_mcp and not program.has_mcp_extra():
        raise OncebittenError(
            "--mcp needs version 2 of the `mcp` package, which is not installed.\n"
            f"Nothing was changed. {program.MCP_EXTRA_ADVICE}"
        )
    places = places_here()
    clients = clients or [name for name, client in CLIENTS.items() if is_present(client, places)]
    if not clients:
        raise OncebittenError(
            "no client was found on PATH or in your home folder.\n"
            f"Nothing was changed. Name one to install it anyway: {', '.join(CLIENTS)}."
        )
    kinds = (Target, ServerTarget) if with_mcp else (Target,)
    return _plan(_targets(clients, kinds, places, is_local), is_install=True, with_guard=with_guard)


def plan_uninstall(clients: Sequence[str], *, is_local: bool) -> list[Change]:
    # The server goes first, since it came last: one file may hold both.
    targets = _targets(clients or list(CLIENTS), (ServerTarget, Target), places_here(), is_local)
    changes = _plan(targets, is_install=False)
    return [one for one in changes if one.is_needed or not isinstance(one.target, ServerTarget)]


def apply_install(changes: Sequence[Change]) -> None:
    try:
        program.write(home_folder())
    except OSError as error:
        raise OncebittenError(
            f"can't write the hook into {home_folder()}: {error.strerror}.\n"
            "No settings were changed. Mend that, or set ONCEBITTEN_HOME to another folder."
        ) from None
    apply(changes)


def apply(changes: Sequence[Change]) -> None:
    for change in changes:
        if not change.is_needed:
            if change.action == "absent":  # a run that was killed may have got only so far
                change.file.forget_original()
            continue
        try:
            if change.action == "installed":
                change.file.remember_original(change.before)
            change.file.replace(change.before, change.after)
        except OSError as error:
            raise OncebittenError(
                f"can't change {change.file.path}: {error.strerror} ({error.filename}).\n"
                "That file is as it was. Mend the cause, then run the command again."
            ) from None
        if change.action == "removed":
            change.file.forget_original()


def _targets(
    clients: Sequence[str], kinds: Sequence[type[Target]], places: Places, is_local: bool
) -> list[Target]:
    return [
        kind(CLIENTS[name], places, is_local) for name in dict.fromkeys(clients) for kind in kinds
    ]


def _plan(
    targets: Sequence[Target], *, is_install: bool, with_guard: bool | None = None
) -> list[Change]:
    changes = []
    planned: dict[Path, str | None] = {}
    for target in targets:
        file = target.settings_file
        with _refusing(target, "install" if is_install else "uninstall"):
            before = planned[file.path] if file.path in planned else file.read()
            if is_install:
                after: str | None = _with_ours(target, before or "", with_guard)
            else:
                after = before and _without_ours(target, file, before)
            if after != before:
                file.check_writable()
        planned[file.path] = after
        changes.append(Change(target, file, before, after))
    return changes


def _with_ours(target: Target, text: str, with_guard: bool | None) -> str:
    text, hooks = target.editor.add(text, target.command), target.client.EDITOR
    if with_guard is None or target.PART != "hook":
        return text
    if with_guard:
        return hooks.add_guard(text, target.command)
    return hooks.remove_guard(text, target.places)


def _without_ours(target: Target, file: SettingsFile, text: str) -> str | None:
    """Remove our entry, restoring the saved original if nothing else has changed.

    The text alone can't tell whether an empty list, or the file itself, was there before.
    """
    editor, original = target.editor, file.original()
    stripped = editor.remove(text)
    if isinstance(editor, HookTable) and editor.has_approvals(target.places):
        stripped = editor.remove_in_place(text)
    if original is None or stripped == text:
        return stripped
    for with_guard in (None, True):
        with suppress(SettingsError):  # a file that the guard can't go into never had it
            if stripped == editor.remove(_with_ours(target, original.text or "", with_guard)):
                return original.text
    return stripped


@contextmanager
def _refusing(target: Target, verb: str) -> Iterator[None]:
    again = f"then run `oncebitten {verb}` again"
    try:
        yield
    except SettingsError as error:
        raise InputError(
            f"{target.file} {error}.\nNothing was changed. Correct the file, {again}."
        ) from None
    except OSError as error:
        raise OncebittenError(
            f"can't use {target.file}: {error.strerror}.\nNothing was changed. Mend that, {again}."
        ) from None
