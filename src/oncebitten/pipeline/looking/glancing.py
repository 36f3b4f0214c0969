"""Look at failures without the slow imports, where the store is sure to be up to date."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext, suppress
from typing import TYPE_CHECKING, NamedTuple

from oncebitten.diagnose import fingerprint
from oncebitten.errors import OncebittenError
from oncebitten.pipeline.advising.served import served_failures
from oncebitten.pipeline.capturing import freshness
from oncebitten.pipeline.capturing.folders import Folder, Folders
from oncebitten.recall.vetting import withheld_remedies as withheld_remedies
from oncebitten.recall.vetting import withheld_risk as withheld_risk
from oncebitten.store import snapshot
from oncebitten.store.home import home_folder
from oncebitten.store.plain import failures, projects, search_index
from oncebitten.store.plain.files import KnownFolder
from oncebitten.store.plain.glance import Glance
from oncebitten.store.plain.glance import Store as Store

if TYPE_CHECKING:
    from oncebitten.model.failure import Fix, StoredFailure
    from oncebitten.model.project import Project
    from oncebitten.model.session import Skipped
    from oncebitten.store.plain.sql import Reader

Find = Callable[[Store], list["StoredFailure"]]


class Sight(NamedTuple):
    failures: list[StoredFailure]
    #: Where there are none, the names of the projects that are stored.
    projects: list[str]
    location: str
    skipped: Sequence[Skipped] = ()

    @staticmethod
    def of(store: Store, found: list[StoredFailure], skipped: Sequence[Skipped] = ()) -> Sight:
        """Raises OncebittenError if a snapshot is damaged."""
        if not found:
            return Sight([], project_names(store), store.location, skipped)
        with store.read() as connection:
            return Sight(served_failures(connection, found), [], store.location, skipped)


def glance(find: Find, *, is_search: bool = False) -> Sight | None:
    """None if there is anything to index, migrate, or warn of, or any doubt."""
    if store := Glance.at_default():
        # The long way meets the same fault, and has words for it.
        with suppress(sqlite3.Error, OSError, OncebittenError), closing(store):
            if _is_current(store, is_search) and are_as_indexed(store, "", found := find(store)):
                return Sight.of(store, found)
    return None


def list_failures(store: Store, project: Project | None, limit: int) -> list[StoredFailure]:
    """The latest first."""
    if not store.exists():
        return []
    with store.read() as connection:
        return failures.latest(connection, projects.project_ids(connection, project), limit)


def latest_failure_at(store: Store) -> float:
    """0 if there is none."""
    if not store.exists():
        return 0
    with store.read() as connection:
        return failures.latest_time(connection)


def project_names(store: Store) -> list[str]:
    if not store.exists():
        return []
    with store.read() as connection:
        return sorted({project.name for project in projects.all_projects(connection).values()})


def are_as_indexed(store: Store, host: str, found: Sequence[StoredFailure]) -> bool:
    """Whether their files, and the trust in those, are as they were when last read."""
    paths, folders = [stored.file for stored in found if stored.file], Folders()
    if not paths:
        return True
    with store.read() as connection:
        return all(
            freshness.are_as_indexed(folders, one, KnownFolder(connection, host, one.path), paths)
            for one in folders.followed(connection, (), [])
        )


def offered_fix(stored: StoredFailure) -> Fix | None:
    """What its session did about it, unless that waits for approval or was ruled out."""
    fix = stored.failure.fix
    if stored.is_ruled_out:
        return None
    return None if fix and fix.remedy in withheld_remedies(stored) else fix


def withheld_because(stored: StoredFailure) -> str | None:
    """Why this failure's fix is kept from agents, if it is."""
    if stored.is_invalid:
        return "its lesson was marked wrong"
    if not stored.is_trusted:
        return "its file came with the repository; read it, then run `oncebitten trust`"
    if stored.learned_advice in stored.rejected:
        return withheld_risk(stored) or "a person rejected it"
    if stored.is_fix_silenced:
        return withheld_risk(stored) or "its fix was found wrong, or names a file that is gone"
    return withheld_risk(stored)


def _is_current(store: Glance, is_search: bool) -> bool:
    with store.read() if store.exists() else nullcontext() as connection:
        if connection and not os.path.exists(snapshot.path_in(home_folder())):
            return False
        if connection and failures.has_older_than(connection, fingerprint.VERSION):
            return False
        if connection and is_search and search_index.waiting(connection):
            return False
        skipped: list[Skipped] = []
        followed = Folders().followed(connection, (), skipped)
        return not skipped and all(_is_indexed(connection, folder) for folder in followed)


def _is_indexed(connection: Reader | None, folder: Folder) -> bool:
    known = KnownFolder(connection, "", folder.path)
    try:
        if freshness.has_changed_as_a_whole(folder, known):
            return False
        found = freshness.differences(folder, known, is_quick=True)
    except (FileNotFoundError, NotADirectoryError):
        return True
    if found.edited or found.gone or found.after != found.before:
        return False
    return all(_is_no_capture(os.path.join(folder.path, name)) for name in found.new)


def _is_no_capture(path: str) -> bool:
    """Such as a README or another tool's file, which is never indexed."""
    from oncebitten.store.captures import capture_reader, terraphim
    from oncebitten.store.documents import UnreadableError

    with suppress(UnreadableError):
        return terraphim.is_theirs(path) or capture_reader.read(path) is None
    return False
