"""Look at failures without the slow imports, where the store is sure to be up to date."""

from __future__ import annotations

import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext, suppress
from typing import TYPE_CHECKING, NamedTuple

from oncebitten.core.errors import OncebittenError
from oncebitten.core.files import home_folder
from oncebitten.diagnose import fingerprint
from oncebitten.fixes.approval import withheld_remedies, withheld_risk
from oncebitten.ingest.captures import freshness
from oncebitten.lessons.served import served_failures
from oncebitten.store import snapshot
from oncebitten.store.captures.folders import Folder, Folders
from oncebitten.store.fast import failures as fast_failures
from oncebitten.store.fast import projects as fast_projects
from oncebitten.store.fast import search_index
from oncebitten.store.fast.capture_files import KnownFolder
from oncebitten.store.fast.connection import FastConnection, Store

if TYPE_CHECKING:
    from oncebitten.core.failure import Fix, StoredFailure
    from oncebitten.core.project import Project
    from oncebitten.core.skipped import Skipped
    from oncebitten.store.sql import Reader

Find = Callable[[Store], list["StoredFailure"]]


class FailurePage(NamedTuple):
    failures: list[StoredFailure]
    #: Where there are none, the names of the projects that are stored.
    projects: list[str]
    location: str
    skipped: Sequence[Skipped] = ()

    @staticmethod
    def of(
        store: Store, found: list[StoredFailure], skipped: Sequence[Skipped] = ()
    ) -> FailurePage:
        """Build a page from the failures found. Raises OncebittenError if a snapshot is damaged."""
        if not found:
            return FailurePage([], project_names(store), store.location, skipped)
        with store.read() as connection:
            return FailurePage(served_failures(connection, found), [], store.location, skipped)


def fast_page(find: Find, *, is_search: bool = False) -> FailurePage | None:
    """Read a page by the fast path. None if there may be anything to index, migrate or warn of."""
    if store := FastConnection.at_default():
        # The full path meets the same fault, and reports it.
        with suppress(sqlite3.Error, OSError, OncebittenError), closing(store):
            if _is_current(store, is_search) and are_as_indexed(store, "", found := find(store)):
                return FailurePage.of(store, found)
    return None


def list_failures(store: Store, project: Project | None, limit: int) -> list[StoredFailure]:
    """The latest failures of one project, or of all, the latest first."""
    if not store.exists():
        return []
    with store.read() as connection:
        return fast_failures.latest(
            connection, fast_projects.project_ids(connection, project), limit
        )


def latest_failure_at(store: Store) -> float:
    """The time of the latest failure, or 0."""
    if not store.exists():
        return 0
    with store.read() as connection:
        return fast_failures.latest_time(connection)


def namesakes(store: Store, project: Project) -> list[Project]:
    """The stored projects that have this one's name, and are neither it nor joined with it."""
    with store.read() as connection:
        own_id = fast_projects.find(connection, project)
        known = fast_projects.all_projects(connection)
    return [one for number, one in known.items() if one.name == project.name and number != own_id]


def project_names(store: Store) -> list[str]:
    """What `--project` takes for each: its name or, if another has that too, its place."""
    if not store.exists():
        return []
    with store.read() as connection:
        known = fast_projects.all_projects(connection).values()
    names = Counter(one.name for one in known)
    return sorted(
        one.name if names[one.name] == 1 else fast_projects.place_of(one) for one in known
    )


def are_as_indexed(store: Store, host: str, found: Sequence[StoredFailure]) -> bool:
    """Whether these failures' files, and their trust, are unchanged since they were indexed."""
    paths, folders = [stored.file for stored in found if stored.file], Folders()
    if not paths:
        return True
    with store.read() as connection:
        return all(
            freshness.are_as_indexed(folders, one, KnownFolder(connection, host, one.path), paths)
            for one in folders.followed(connection, (), [])
        )


def offered_fix(stored: StoredFailure) -> Fix | None:
    """The failure's fix, unless it waits for approval or was ruled out."""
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


def _is_current(store: FastConnection, is_search: bool) -> bool:
    with store.read() if store.exists() else nullcontext() as connection:
        if connection and not os.path.exists(snapshot.path_in(home_folder())):
            return False
        if connection and fast_failures.has_older_than(connection, fingerprint.VERSION):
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
    """Whether the file is never indexed, such as a README or another tool's file."""
    from oncebitten.core.documents import UnreadableError
    from oncebitten.store.captures import reader as capture_reader
    from oncebitten.store.captures import terraphim

    with suppress(UnreadableError):
        return terraphim.is_theirs(path) or capture_reader.read(path) is None
    return False
