"""What this machine has of each project: its checkout, its settings and its shared files."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from oncebitten import config
from oncebitten.config.lesson_files import LessonFile
from oncebitten.config.origin import project_at
from oncebitten.config.places import holds_a_home
from oncebitten.core.errors import OncebittenError
from oncebitten.core.files import home_folder
from oncebitten.core.project import Project
from oncebitten.core.settings import Settings
from oncebitten.core.text import clean
from oncebitten.curation.init import shared_files
from oncebitten.store.fast.projects import every_project, find_among, heads_of, place_of


@dataclass(frozen=True, slots=True)
class LocalProject:
    project: Project
    #: Its name, with its path or remote where another project has that name too.
    label: str
    #: None unless a command that is run there works on this project.
    checkout: Path | None = None
    #: None if they have a mistake.
    settings: Settings | None = None
    #: Those of `.oncebitten/lessons`, each with whether it is trusted.
    files: list[tuple[LessonFile, bool]] = field(default_factory=list)

    @property
    def untrusted_files(self) -> int:
        return sum(not is_trusted for _, is_trusted in self.files)

    @property
    def in_use(self) -> dict[str, dict[str, Any]]:
        """The lessons and rules of its trusted files, redacted as for agents, by path."""
        entries = (*self.settings.lessons, *self.settings.rules) if self.settings else ()
        return {one["path"]: one for one in entries if "path" in one}


def local_projects(
    connection: Connection, wanted: Collection[int], checkouts: Mapping[int, Path]
) -> dict[int, LocalProject]:
    known, heads, home = every_project(connection), heads_of(connection), home_folder()
    names = Counter(one.name for n, one in known.items() if heads.get(n, n) == n)
    found = {}
    for number in wanted:
        project, checkout, root = known[number], checkouts.get(number), ""
        if checkout and _can_be_typed(checkout):
            there = project_at(str(checkout))
            own = find_among(known, there, heads) or 0
            root = there.root if heads.get(own, own) == number else ""
        if not root or holds_a_home(root, home):
            checkout, root = None, ""
        label = project.name
        if names[label] > 1:
            label += f" ({place_of(project).removesuffix('/.git')})"
        found[number] = _read(project, label, checkout, root)
    return found


def project_in(checkout: Path) -> LocalProject:
    """One that the store need not have, such as a new clone."""
    project = project_at(str(checkout))
    if not _can_be_typed(checkout) or not project.root or holds_a_home(project.root, home_folder()):
        return LocalProject(project, project.name)
    return _read(project, project.name, checkout, project.root)


def _can_be_typed(checkout: Path) -> bool:
    return clean(str(checkout)) == str(checkout) and checkout.is_absolute()


def _read(project: Project, label: str, checkout: Path | None, root: str) -> LocalProject:
    settings, files = None, []
    with suppress(OncebittenError):  # `doctor` tells of it
        files = shared_files(root, str(checkout)) if checkout else []
        settings = config.load_at(str(checkout or ""), root, home_folder())
    return LocalProject(project, label, checkout, settings, files)
