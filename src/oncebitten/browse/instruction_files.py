"""Which of AGENTS.md, CLAUDE.md and GEMINI.md each client reads, and what they say."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from oncebitten.clients.registry import CLIENTS
from oncebitten.clients.settings.protocol import HasUserInstructions, Places, deciding
from oncebitten.core import bounded
from oncebitten.core.decoding import file_text

_COMMON = "AGENTS.md"
_MAX_FILE_BYTES = 1 << 20
_MAX_IMPORTS = 50
#: A file that is this short, and names AGENTS.md or CLAUDE.md, only points at it.
_POINTER_CHARS = 200
_CODE = re.compile(r"^ *```.*?^ *```|`[^`\n]*`", re.MULTILINE | re.DOTALL)
_IMPORT = re.compile(r"(?<!\S)@(\S{1,300}\.md)\b")


class _Habits(NamedTuple):
    #: It reads the first of these that is there. If none is, `own` is the one to make.
    in_project: tuple[str, ...]
    own: str
    #: The same in its user-wide folder, where the last is the one to make.
    for_user: tuple[str, ...]
    follows_imports: bool = False


_HABITS = {
    # A new CLAUDE.md would stop it from reading AGENTS.md.
    "claude-code": _Habits(
        ("CLAUDE.md", ".claude/CLAUDE.md", _COMMON), "CLAUDE.md", ("CLAUDE.md",), True
    ),
    "codex": _Habits(("AGENTS.override.md", _COMMON), _COMMON, ("AGENTS.override.md", _COMMON)),
    "gemini-cli": _Habits(("GEMINI.md",), "GEMINI.md", ("GEMINI.md",), True),
}
#: Those of any other client.
_USUAL = _Habits((_COMMON, "CLAUDE.md"), _COMMON, (_COMMON,))


class Instructions(NamedTuple):
    #: Where a new line goes. It may not exist yet.
    file: Path
    #: All that the client reads from there.
    text: str


def in_project(client: str, checkout: Path, places: Places) -> Instructions:
    """A client that is not known is taken to read AGENTS.md, or else CLAUDE.md."""
    habits = _HABITS.get(client, _USUAL)
    names = _gemini_names(places, checkout) if client == "gemini-cli" else ()
    files = [checkout / name for name in names or habits.in_project]
    return _read(files, files[0] if names else checkout / habits.own, checkout, habits, places)


def for_user(client: str, places: Places) -> Instructions:
    """For a client that has no user-wide file, the one of the project that we are in."""
    habits, settings = _HABITS.get(client, _USUAL), CLIENTS[client].settings
    folder = places.locate(settings.user_folder)
    names = _gemini_names(places) if client == "gemini-cli" else ()
    if isinstance(settings, HasUserInstructions) and not (names := settings.USER_INSTRUCTIONS):
        return in_project(client, places.project, places)
    files = [folder / name for name in names or habits.for_user]
    new = files[-1]
    if client == "opencode":  # as long as it has none of its own
        files.append(places.user_home / ".claude" / "CLAUDE.md")
    return _read(files, new, folder, habits, places)


def text_of(file: Path) -> str:
    """Empty if it can't be read."""
    try:
        return file_text(bounded.read_file(file, _MAX_FILE_BYTES))
    except (OSError, ValueError):
        return ""


def _read(
    files: Iterable[Path], new: Path, folder: Path, habits: _Habits, places: Places
) -> Instructions:
    first = next(filter(os.path.isfile, files), new)
    texts = {first: text_of(first)}
    waiting = list(_imports(first, texts[first], places)) if habits.follows_imports else []
    while waiting and len(texts) < _MAX_IMPORTS:
        if (file := waiting.pop(0)) not in texts and os.path.isfile(file):
            texts[file] = text_of(file)
            waiting += _imports(file, texts[file], places)
    # Where one file stands for another, the other is the one that people keep up.
    for other in (folder / name for name in (_COMMON, "CLAUDE.md")):
        is_pointed_at = len(texts[first]) < _POINTER_CHARS and other.name in texts[first]
        is_meant = other in texts or is_pointed_at or _is_link(first, other)
        if other != first and is_meant and os.path.isfile(other) and not _is_link(other, first):
            return Instructions(other, "\n".join((texts | {other: text_of(other)}).values()))
    return Instructions(first, "\n".join(texts.values()))


def _is_link(link: Path, file: Path) -> bool:
    return os.path.islink(link) and os.path.realpath(link) == os.path.realpath(file)


def _imports(file: Path, text: str, places: Places) -> Iterator[Path]:
    for name in _IMPORT.findall(_CODE.sub("", text)):
        path = places.user_home / name[2:] if name.startswith("~/") else file.parent / name
        yield Path(os.path.normpath(path))


def _gemini_names(places: Places, checkout: Path | None = None) -> tuple[str, ...]:
    """What its settings have it read in place of GEMINI.md."""
    folders = [checkout / ".gemini"] if checkout else []
    folders.append(places.locate(CLIENTS["gemini-cli"].settings.user_folder))
    _, given = deciding([folder / "settings.json" for folder in folders], "context", "fileName")
    names = given if isinstance(given, list) else [given]
    return tuple(one for one in names if isinstance(one, str) and re.fullmatch(r"\w[\w.-]*", one))
