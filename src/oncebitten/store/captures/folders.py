"""The folders in which this host's captures may be, and the project of each capture."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING

from oncebitten import config
from oncebitten.config import trust
from oncebitten.config.origin import project_at
from oncebitten.core.capture import Capture
from oncebitten.core.errors import OncebittenError
from oncebitten.core.files import home_folder
from oncebitten.core.project import Project, identify
from oncebitten.core.settings import Settings
from oncebitten.core.skipped import Skipped
from oncebitten.core.text import clean, composed
from oncebitten.redact import DEFAULT, Redactor
from oncebitten.store.captures import writer as capture_writer
from oncebitten.store.fast import projects as fast_projects

if TYPE_CHECKING:
    from oncebitten.store.database import Database
    from oncebitten.store.sql import Reader

_MAX_KEY_CHARS = 610


@dataclass(frozen=True, slots=True)
class Folder:
    path: str
    #: None for a global folder, in which each capture names its own.
    project: Project | None = None

    @property
    def source(self) -> str:
        return "project" if self.project else "global"


def project_named(name: str | None) -> Project:
    """The project with this name or, given None, the working directory's."""
    if name is not None:
        name = composed(clean(name))
        return Project.named(name)
    try:
        return project_at(os.getcwd())
    except FileNotFoundError:
        return identify("")


def resolved(database: Database, project: Project) -> Project:
    """The project that a name stands for: a stored one, else one on this machine."""
    if database.exists():
        with database.read() as connection:
            project_id = fast_projects.find_own(connection, project)
            if project_id is not None:
                return fast_projects.every_project(connection)[project_id]
    return on_this_machine(project, project_named(None))


def on_this_machine(project: Project, here: Project) -> Project:
    """For a name that the store lacks: `here` if it is called so, or the folder at that path."""
    if project.key == f"name:{here.name}":
        return here
    is_folder = project.key.startswith("name:/") and os.path.isdir(project.name)
    return project_at(project.name.removesuffix("/.git")) if is_folder else project


def project_of(capture: Capture) -> Project:
    """The project that a capture names, or else that of the folder in which it ran."""
    if fast_projects.is_key(capture.project):
        return checked_project(capture.project, capture.project_name, capture.project_root)
    if name := capture.project or capture.project_name:
        return project_named(DEFAULT.text(name)[:_MAX_KEY_CHARS])
    return project_at(DEFAULT.text(capture.project_root or capture.working_dir))


def checked_project(key: str, name: str, root: str) -> Project:
    """A project as a file gives it, with no credential left in its remote."""
    kind, _, place = clean(key)[:_MAX_KEY_CHARS].partition(":")
    if kind == "remote":
        place = place.rpartition("@")[2]
    name = clean(name)[:_MAX_KEY_CHARS] or place.rpartition("/")[2] or "unknown"
    return Project(f"{kind}:{place}", name, clean(root)[:_MAX_KEY_CHARS])


class Folders:
    """Each project's settings, read once."""

    def __init__(self) -> None:
        self._home = home_folder()
        self._settings: dict[str, Settings] = {}
        self._redactors: dict[str, Redactor] = {}

    def settings(self, root: str) -> Settings:
        """A checkout's settings, or the user's own if it is not on this host."""
        if root not in self._settings:
            is_here = os.path.isabs(root) and os.path.isdir(root)
            self._settings[root] = config.load(root if is_here else "", self._home)
        return self._settings[root]

    def redactor(self, root: str) -> Redactor:
        if root not in self._redactors:
            settings = self.settings(root)
            self._redactors[root] = Redactor.of(settings)
        return self._redactors[root]

    def advice_redactor(self, connection: Reader, project_id: int) -> Redactor:
        """For a text that is served in each of some joined projects, and so must suit them all."""
        roots = [one.root for one in fast_projects.joined_with(connection, project_id)]
        return Redactor.of(self.redaction_of(roots, all))

    def redaction_of(
        self, roots: Sequence[str], keeps: Callable[[Iterable[bool]], bool]
    ) -> Settings:
        """With the patterns of each checkout. It keeps a value if `any` or `all` of them do."""
        found = list(map(self.settings, roots))
        names = dict.fromkeys(name for one in found for name in one.keep_env)
        return Settings(
            global_dir=found[0].global_dir,
            custom_patterns=tuple(dict.fromkeys(p for one in found for p in one.custom_patterns)),
            keep_env=tuple(name for name in names if keeps(name in one.keep_env for one in found)),
            keep_harmless_values=keeps(one.keep_harmless_values for one in found),
        )

    def find(self, roots: Iterable[str], skipped: list[Skipped]) -> list[Folder]:
        """The global folders, and those of these projects, this one and all that ran `init`.

        A mistake in this project's configuration raises. One in another's only skips that project.
        """
        here = project_named(None).root
        shared, own = [self.settings("").global_dir], {}
        for root in dict.fromkeys((here, *roots, *trust.known_roots(self._home))):
            try:
                settings = self.settings(root)
            except OncebittenError as error:
                if root == here:
                    raise
                skipped.append(Skipped(root, str(error).partition("\n")[0]))
                continue
            shared.append(settings.global_dir)
            if settings.project_dir:
                project = project_at(root)
                own[settings.project_dir] = Project(project.key, project.name, root)
        found: dict[str, Folder] = {}
        for folder in (*map(Folder, dict.fromkeys(shared)), *map(Folder, own, own.values())):
            path = os.path.abspath(folder.path)
            found.setdefault(os.path.realpath(path), Folder(path, folder.project))
        return list(found.values())

    def followed(
        self, connection: Reader | None, roots: Iterable[str], skipped: list[Skipped]
    ) -> list[Folder]:
        """As `find`, with the folders of every project that the store knows."""
        known = fast_projects.every_project(connection).values() if connection else ()
        return self.find([*roots, *(project.root for project in known)], skipped)

    def write(self, capture: Capture, project: Project, *, is_global: bool = False) -> None:
        """Store a redacted capture from elsewhere where this host would have put it."""
        settings, capture = self.settings(project.root), copy(capture)
        capture.project, capture.project_name = project.key, project.name
        capture.project_root = project.root
        # Another project may now be checked out at the same path.
        has_folder = settings.project_dir and project_at(project.root).key == project.key
        # In a project where `init` has not run, its corrections would wait to be trusted.
        is_global = is_global or not trust.read_record(project.root, self._home).is_initialised
        folder = (
            settings.project_dir if has_folder and not is_global else self.settings("").global_dir
        )
        capture_writer.write(folder, capture)

    def untrusted(self, folder: Folder, paths: list[str]) -> set[str]:
        if not folder.project or not paths:
            return set()
        return trust.untrusted(folder.project.root, self._home, paths)
