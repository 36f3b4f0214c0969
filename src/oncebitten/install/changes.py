"""Plan what `install` and `uninstall` do to each file, and then do it.

Every file is planned before any is written, so one that can't be used stops them all.
"""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from oncebitten.clients.settings.hook_table import HookTable
from oncebitten.clients.settings.jsonc import SettingsError
from oncebitten.clients.settings.protocol import NeedsFolders
from oncebitten.core.environment import how_to_add
from oncebitten.core.errors import InputError, OncebittenError
from oncebitten.core.files import home_folder
from oncebitten.core.text import clean
from oncebitten.install import program
from oncebitten.install.settings_file import SettingsFile
from oncebitten.install.targets import (
    CLIENTS,
    Target,
    hook_targets,
    is_present,
    places_here,
    server_targets,
)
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
            f"Nothing was changed. {how_to_add('mcp')}"
        )
    places = places_here()
    clients = clients or [name for name, client in CLIENTS.items() if is_present(client, places)]
    if not clients:
        raise OncebittenError(
            "no client was found on PATH or in your home folder.\n"
            f"Nothing was changed. Name one to install it anyway: {', '.join(CLIENTS)}."
        )
    plan = _Plan("install")
    for client in map(CLIENTS.__getitem__, dict.fromkeys(clients)):
        usual, *others = hook_targets(client, places, is_local)
        # Where the user has moved the hook, it stays, and is the only one.
        kept = next(filter(plan.has_ours, others), usual)
        spare = [one for one in (usual, *others) if one is not kept and plan.has_ours(one)]
        has_spare_guard = any(one.has_guard(plan.text_of(one) or "") for one in spare)
        plan.add(kept, with_guard=True if with_guard is None and has_spare_guard else with_guard)
        for target in spare:
            plan.remove(target)
        for target in server_targets(client, places, is_local) if with_mcp else ():
            plan.add(target)
    return plan.changes


def plan_uninstall(clients: Sequence[str], *, is_local: bool) -> list[Change]:
    plan, places = _Plan("uninstall"), places_here()
    for client in map(CLIENTS.__getitem__, dict.fromkeys(clients or CLIENTS)):
        # The server goes first, since it came last: one file may hold both.
        servers = server_targets(client, places, is_local)
        for target in (*servers, *hook_targets(client, places, is_local)):
            plan.remove(target)
    return [
        one
        for one in plan.changes
        if one.is_needed or (one.target.PART == "hook" and not one.target.other)
    ]


def apply_install(changes: Sequence[Change]) -> None:
    try:
        program.write(home_folder())
    except OSError as error:
        raise OncebittenError(
            f"can't write the hook into {home_folder()}: {error.strerror}.\n"
            "No settings were changed. Mend that, or set ONCEBITTEN_HOME to another folder."
        ) from None
    apply(changes)
    for target in (change.target for change in changes):
        if isinstance(target.client, NeedsFolders):
            for folder in target.client.needed_folders(target.places, is_local=target.is_local):
                with suppress(OSError):  # the client's obstacles then name it
                    folder.mkdir(exist_ok=True)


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


class _Plan:
    """Each change starts from the text that the earlier ones have left in its file."""

    def __init__(self, verb: str) -> None:
        self._verb = verb
        self.changes: list[Change] = []

    def text_of(self, target: Target) -> str | None:
        for change in reversed(self.changes):
            if change.file.path == target.file:
                return change.after
        return target.settings_file.read()

    def has_ours(self, target: Target) -> bool:
        with _refusing(target, self._verb):
            return target.editor.is_installed(self.text_of(target) or "")

    def add(self, target: Target, *, with_guard: bool | None = None) -> None:
        self._change(target, lambda text: _with_ours(target, text or "", with_guard))

    def remove(self, target: Target) -> None:
        self._change(target, lambda text: text and _without_ours(target, text))

    def _change(self, target: Target, edit: Callable[[str | None], str | None]) -> None:
        file = target.settings_file
        with _refusing(target, self._verb):
            before = self.text_of(target)
            if (after := edit(before)) != before:
                file.check_writable()
        self.changes.append(Change(target, file, before, after))


def _with_ours(target: Target, text: str, with_guard: bool | None) -> str:
    text, hooks = target.editor.add(text, target.command), target.hooks
    if with_guard is None or target.PART != "hook":
        return text
    if with_guard:
        return hooks.add_guard(text, target.command)
    return hooks.remove_guard(text, target.places)


def _without_ours(target: Target, text: str) -> str | None:
    """Remove our entry, restoring the saved original if nothing else has changed.

    The text alone can't tell whether an empty list, or the file itself, was there before.
    """
    editor, original = target.editor, target.settings_file.original()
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
