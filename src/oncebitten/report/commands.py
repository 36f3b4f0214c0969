"""Commands for a reader to paste. Each runs from any folder, whatever a project is called."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from oncebitten.browse.phrases import ID_CHARS
from oncebitten.core.errors import InputError
from oncebitten.core.pattern import Pattern
from oncebitten.core.project import Project
from oncebitten.core.text import clean, composed
from oncebitten.store.fast.projects import find_among, place_of


class Command(NamedTuple):
    text: str
    #: What follows it, for the reader to replace. Left as it is, the command must refuse it.
    slot: str = ""


def command(*words: str, folder: Path | None = None) -> Command:
    """`folder` is for a command that works on the checkout in which it is run."""
    text = " ".join(map(_quoted, ("oncebitten", *words)))
    return Command(f"cd {_quoted(str(folder))} && {text}" if folder else text)


def about(verb: str, *patterns: Pattern, folder: Path | None = None) -> Command:
    return command(verb, *(one.id[:ID_CHARS] for one in patterns), folder=folder)


def correction_of(pattern: Pattern) -> Command:
    return Command(f"{about('correct', pattern).text} --correction", "'THE FIX'")


def scope_of(
    project_id: int | None, known: dict[int, Project], heads: Mapping[int, int]
) -> tuple[str, ...]:
    """The options that pick this project and no other of its name. `--all` if none can."""
    project = known.get(project_id or 0)
    place = place_of(project) if project else ""
    words = (project.name, place.removesuffix("/.git"), place, project.root) if project else ()
    for word in words:
        with suppress(InputError):  # several projects answer to it
            as_read = composed(clean(word).strip())
            found = find_among(known, Project.named(as_read), heads) if as_read else None
            if found and heads.get(found, found) == project_id:
                return "--project", as_read
    return ("--all",)


def _quoted(word: str) -> str:
    """Quote a word for any shell, including fish, which reads a backslash in quotes.

    It is cleaned first, or removing an escape sequence could take a quote with it.
    """
    return shlex.quote(clean(word)).replace("\\", r"'\\'")
