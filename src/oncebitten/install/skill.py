"""Put the skill where clients read skills, and take it away again.

A receipt beside it says what was written and for which clients, since most of them share one
folder. A file that the receipt does not vouch for is the user's, and is never changed.
"""

from __future__ import annotations

import difflib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from oncebitten.clients.settings.protocol import Places, peek, settings_text
from oncebitten.core.digest import digest
from oncebitten.core.durable_files import write_durably
from oncebitten.core.errors import OncebittenError
from oncebitten.install.settings_file import SettingsFile
from oncebitten.install.targets import CLIENTS, places_here

_FILE = Path("skills", "oncebitten", "SKILL.md")
_RECEIPT = ".installed.json"
_MODE = 0o644


@dataclass(frozen=True, slots=True)
class SkillChange:
    path: Path
    #: Those that the command is about, and that read this file.
    clients: list[str]
    #: As for a settings file, or "kept".
    action: str
    before: str | None
    after: str | None
    #: All for which it is installed afterwards. None leaves the file and its receipt alone.
    readers: list[str] | None = None
    next_steps: list[str] = field(default_factory=list)

    def diff(self) -> str:
        before, after = ((text or "").splitlines() for text in (self.before, self.after))
        return "\n".join(list(difflib.unified_diff(before, after, n=1, lineterm=""))[2:])


def plan_install(clients: Sequence[str], *, is_local: bool, is_wanted: bool) -> list[SkillChange]:
    """Unless it `is_wanted`, only a copy that was installed before is brought up to date."""
    changes = []
    for path, names in _files(clients, is_local):
        readers = _readers(path)
        if not is_wanted:
            names = [name for name in names if name in readers and os.path.exists(path)]
        if names:
            with _explaining(path, "Nothing was changed."):
                changes.append(_installing(path, names, readers))
    return changes


def plan_uninstall(clients: Sequence[str], *, is_local: bool) -> list[SkillChange]:
    changes = []
    for path, names in _files(clients, is_local):
        if os.path.lexists(path) or _readers(path):
            with _explaining(path, "Nothing was changed."):
                changes.append(_uninstalling(path, names))
    return changes


def apply(changes: Sequence[SkillChange]) -> None:
    for change in changes:
        if change.readers is not None:
            with _explaining(change.path, "The rest was done only in part."):
                _write(change)


def _installing(path: Path, names: list[str], readers: list[str]) -> SkillChange:
    before, after = _read(path), _shipped()
    if not _is_ours(path, before):
        if before == after:
            return SkillChange(path, names, "unchanged", before, before)
        todo = f"{path} is edited, or not from `install`. To get this version's, move it away "
        return _kept(path, names, before, f"{todo}and run `oncebitten install --skill` again.")
    if before != after:
        SettingsFile(path).check_writable()
    action = "installed" if before is None else "unchanged" if before == after else "updated"
    return SkillChange(path, names, action, before, after, sorted({*readers, *names}))


def _uninstalling(path: Path, names: list[str]) -> SkillChange:
    before = _read(path)
    if not _is_ours(path, before):
        todo = f"{path} is edited, or not from `install`. Delete it if you don't want it."
        return _kept(path, names, before, todo)
    SettingsFile(path).check_writable()
    readers = _readers(path)
    if before is not None and (others := [name for name in readers if name not in names]):
        todo = f"The skill stays for {', '.join(others)}, in the same folder. To remove it, run "
        todo += f"this for {' and '.join(others)} too."
        return SkillChange(path, names, "kept", before, before, others, [todo])
    names = [name for name in names if name in readers] or names
    return SkillChange(path, names, "absent" if before is None else "removed", before, None, [])


def _kept(path: Path, names: list[str], text: str | None, todo: str) -> SkillChange:
    return SkillChange(path, names, "kept", text, text, None, [todo])


def _write(change: SkillChange) -> None:
    """The receipt vouches for both texts while one replaces the other, in case of a crash."""
    file, receipt = SettingsFile(change.path), change.path.with_name(_RECEIPT)

    def vouch_for(*texts: str | None) -> None:
        digests = [digest(text) for text in texts if text is not None]
        content = json.dumps({"digests": digests, "clients": change.readers}) + "\n"
        write_durably(str(receipt), content.encode(), _MODE)

    if change.after is None:
        change.path.unlink(missing_ok=True)
        receipt.unlink(missing_ok=True)
        with suppress(OSError):
            change.path.parent.rmdir()
        file.forget_original()
        return
    if change.before is None:
        file.remember_original(None)
        change.path.parent.mkdir(parents=True, exist_ok=True)
    if change.before != change.after:
        vouch_for(change.before, change.after)
        write_durably(str(change.path), change.after.encode(), _MODE)
    if change.before != change.after or change.readers != _readers(change.path):
        vouch_for(change.after)


def _files(clients: Sequence[str], is_local: bool) -> list[tuple[Path, list[str]]]:
    """Each file once, also where one client's folder is a link to another's."""
    places = places_here()
    found: dict[str, tuple[Path, list[str]]] = {}
    for name in dict.fromkeys(clients):
        path = _folder(name, places, is_local) / _FILE
        real = os.path.realpath(path)
        first, names = found.get(real, (path, []))
        found[real] = (path if _is_linked(first) else first, [*names, name])
    return list(found.values())


def _folder(client: str, places: Places, is_local: bool) -> Path:
    """All but Claude Code read `.agents`. Gemini CLI looks for it beside its own folder."""
    own = CLIENTS[client].file(places, is_local=is_local).parent
    if client == "claude-code":
        return own
    if client == "gemini-cli":
        return own.with_name(".agents")
    return (places.project if is_local else places.user_home) / ".agents"


def _shipped() -> str:
    """A wheel has it in the package, and a checkout at its top."""
    package = Path(__file__).parents[1]
    return _read(package / _FILE) or settings_text(package.parents[1] / _FILE)


def _read(path: Path) -> str | None:
    """Git or an editor may have changed the line ends, which is no edit."""
    try:
        return settings_text(path).replace("\r\n", "\n")
    except FileNotFoundError:
        return None


def _is_linked(path: Path) -> bool:
    return os.path.islink(path) or os.path.islink(path.parent)


def _is_ours(path: Path, text: str | None) -> bool:
    """Whether it may be replaced. What a link leads to is kept by someone else."""
    return not _is_linked(path) and (text is None or digest(text) in _listed(path, "digests"))


def _readers(path: Path) -> list[str]:
    return [name for name in _listed(path, "clients") if name in CLIENTS]


def _listed(path: Path, key: str) -> list[str]:
    found = peek(path.with_name(_RECEIPT), key)
    return list(map(str, found)) if isinstance(found, list) else []


@contextmanager
def _explaining(path: Path, outcome: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OncebittenError(
            f"can't use {error.filename or path}: {error.strerror}.\n"
            f"{outcome} Mend that, then run the command again."
        ) from None
