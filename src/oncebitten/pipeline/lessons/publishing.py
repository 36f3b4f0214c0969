"""Keep the wiki's pages and each LEARNINGS.md in step with the patterns.

A committed file may hold other stores' entries, which stay: see `recall.shared_blocks`. This host
notes the files that hold its store's, so that it finds them again when it has nothing left to say.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from oncebitten.config.places import is_inside
from oncebitten.config.publishing_keys import DEFAULT_MAX_LESSONS
from oncebitten.errors import OncebittenError
from oncebitten.model.pattern import Pattern
from oncebitten.model.project import Project
from oncebitten.model.settings import Settings
from oncebitten.pipeline.advising.served import served_patterns
from oncebitten.pipeline.capturing.captures import BY_HAND
from oncebitten.pipeline.capturing.folders import Folders
from oncebitten.pipeline.lessons.destinations import (
    Destination,
    destinations,
    file_names,
    published_folder,
    refusal_in,
)
from oncebitten.recall.inert import LocalPaths
from oncebitten.recall.pages import (
    Pages,
    by_agent,
    in_order,
    may_advise,
    page_name,
)
from oncebitten.recall.shared_blocks import Known, is_signed, merged
from oncebitten.store.cycle_notes import Notes
from oncebitten.store.database import Database
from oncebitten.store.documents import UnreadableError
from oncebitten.store.marked_files import Change, MarkedFile
from oncebitten.store.plain.projects import project_ids
from oncebitten.store.rows import store_notes
from oncebitten.store.rows.published import patterns_by_project, summaries_by_project


@dataclass(frozen=True, slots=True)
class PublishedFile:
    path: str
    change: Change


@dataclass(slots=True)
class Published:
    #: Every file that holds a block, or has just lost one.
    files: list[PublishedFile] = field(default_factory=list)
    #: The folder of each project whose files are under home, since `init` has not run in it.
    in_home: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    #: What the files were written from, by project.
    patterns: Mapping[int, list[Pattern]] = field(default_factory=dict)


def publish(database: Database, now: float, project: Project | None = None) -> Published:
    """Write the files of one project, or of all."""
    notes = Notes(database, "files", list[str])
    return _publish(database, notes, now, project, may_create=True)


def republish(database: Database, now: float) -> list[str]:
    """Bring the files that were published up to date, and create none. Returns warnings.

    It shows the patterns as they are stored, so synthesize first.
    """
    notes = Notes(database, "files", list[str])
    if not (notes.read() and database.exists()):
        return []
    return _publish(database, notes, now, None, may_create=False).warnings


def _publish(
    database: Database,
    notes: Notes[list[str]],
    now: float,
    project: Project | None,
    *,
    may_create: bool,
) -> Published:
    # The store is read under the lock, so that an older state never replaces a newer one.
    with notes.locked():
        ours = {folder: set(paths) for folder, paths in notes.read().items()}
        with database.read() as connection:
            everywhere, chosen = destinations(connection), set(project_ids(connection, project))
            places = [one for one in everywhere if one.project_id in chosen]
            places = [one for one in places if may_create or one.folder in ours]
            found = patterns_by_project(connection, [one.project_id for one in places], now)
            found = {key: served_patterns(connection, some) for key, some in found.items()}
            summaries = summaries_by_project(connection)
        writer = _Writer(ours, store_notes.store_id(database), may_create=may_create)
        writer.published.patterns = found
        try:
            for place in places:
                writer.write(place, found.get(place.project_id, []), summaries[place.project_id])
            # Since these were written, their project ran `init`, or got another name.
            for folder in sorted(ours.keys() - {one.folder for one in everywhere}):
                if is_inside(folder, published_folder()):
                    writer.leave(folder)
            writer.clear_the_rest()
        finally:
            notes.write({folder: sorted(paths) for folder, paths in ours.items() if paths})
    return writer.published


@dataclass(frozen=True, slots=True)
class _Draft:
    path: str
    body: str
    #: Whether it is worth a file that does not have a block yet.
    may_create: bool = True


class _Writer:
    def __init__(self, ours: dict[str, set[str]], store: str, *, may_create: bool) -> None:
        """`ours` holds the files with entries from this store, and is kept up to date."""
        self.published = Published()
        self._ours, self._store, self._may_create = ours, store, may_create
        self._known: dict[str, dict[str, tuple[int, str]]] = {}
        self._folders, self._private = Folders(), published_folder()
        #: What each real path has been given in this run.
        self._bodies: dict[str, str] = {}
        self._left: list[tuple[str, str]] = []

    def write(
        self, place: Destination, patterns: Sequence[Pattern], summaries: Mapping[str, str]
    ) -> None:
        ours = self._ours.setdefault(place.folder, set())
        has_news = any(one.status == "validated" or may_advise(one) for one in patterns)
        if not (ours or has_news or place.is_checkout):
            return
        try:
            settings = self._folders.settings(place.root)
        except OncebittenError as error:
            cause = str(error).partition("\n")[0]
            self._warn(f"the files of {place.project.name} were left alone: {cause}")
            return
        self.published.warnings += [one for one in settings.warnings if "publishing." in one]
        paths = LocalPaths({place.root, place.project.root}, os.path.expanduser("~"))
        pages = Pages(paths, self._folders.redactor(place.root), self._store)
        self._known[place.folder] = pages.known(patterns) if place.is_checkout or ours else {}
        drafts = [
            *_lessons(place, settings, pages, patterns),
            *_wiki(place, settings, pages, patterns, summaries, ours),
        ]
        for draft in drafts:
            if self._may_create or draft.path in ours:
                with self._faults_as_warnings(draft.path):
                    self._put(place, settings, draft)
        self._left += [(place.folder, path) for path in ours - {one.path for one in drafts}]
        if not place.is_checkout and any(is_inside(path, place.folder) for path in ours):
            self.published.in_home[place.folder] = place.project.name

    def leave(self, folder: str) -> None:
        self._left += [(folder, path) for path in self._ours[folder]]

    def clear_the_rest(self) -> None:
        """Last, because a file that one key has given up may be another's now."""
        for folder, path in sorted(self._left):
            with self._faults_as_warnings(path):
                if os.path.realpath(path) not in self._bodies:
                    self._clear(folder, path)
                self._ours[folder].discard(path)

    def _put(self, place: Destination, settings: Settings, draft: _Draft) -> None:
        if refusal := place.refusal(draft.path, settings):
            raise UnreadableError(refusal)
        file = MarkedFile(draft.path, is_private=is_inside(draft.path, self._private))
        if file.body is None and not (draft.may_create and self._may_create):
            self._ours[place.folder].discard(draft.path)
            return
        if (real := file.real) not in self._bodies:
            self._bodies[real] = draft.body
            if change := self._merge(place.folder, draft.path, file, draft.body):
                self.published.files.append(PublishedFile(draft.path, change))
        elif self._bodies[real] != draft.body:
            self._ours[place.folder].discard(draft.path)
            self._warn(
                f"{draft.path} is named twice, and keeps the first block. Each key of "
                "[publishing] needs its own path, with {project} in one that projects share."
            )
        else:
            self._ours[place.folder].add(draft.path)

    def _merge(self, folder: str, path: str, file: MarkedFile, body: str) -> Change | None:
        """Put this store's entries in place of those that it had there. None if neither has any."""
        present, ours = file.body or "", self._ours[folder]
        if not is_inside(path, self._private):
            known = Known(self._known.get(folder, {}), wrote_file=path in ours)
            body = merged(present, body, self._store, known)
        change = "unchanged" if body == present else file.put(body) if body else file.clear()
        ours.discard(path)
        ours.update([path] if is_signed(body, self._store) else [])
        return change if body or present else None

    def _clear(self, folder: str, path: str) -> None:
        if not os.path.exists(path):
            return
        if refusal := refusal_in(folder, path):
            raise UnreadableError(refusal)
        change = self._merge(folder, path, MarkedFile(path), "")
        if change and change != "unchanged":
            self.published.files.append(PublishedFile(path, change))
        with suppress(OSError):
            while is_inside(path := os.path.dirname(path), published_folder()):
                os.rmdir(path)

    @contextmanager
    def _faults_as_warnings(self, path: str) -> Iterator[None]:
        try:
            yield
        except (UnreadableError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            self._warn(f"{path} was left alone: {cause}.")

    def _warn(self, fault: str) -> None:
        self.published.warnings.append(f"{fault}\nMend that, then run `oncebitten synthesize`.")


def _lessons(
    place: Destination, settings: Settings, pages: Pages, patterns: Sequence[Pattern]
) -> Iterator[_Draft]:
    lessons = in_order(filter(may_advise, patterns))
    most = settings.section("publishing").get("max_lessons", DEFAULT_MAX_LESSONS)
    if (path := place.path(settings, "project_file")) and lessons:
        yield _Draft(path, pages.learnings(lessons, most))
    elif path and os.path.exists(path):  # a clone may have come with this store's entries
        yield _Draft(path, "", may_create=False)
    theirs = by_agent(lessons)
    agents = {agent: agent for agent in theirs if agent != BY_HAND}
    for agent, name in sorted(file_names(agents).items()):
        if path := place.path(settings, "agent_file", name):
            yield _Draft(path, pages.learnings(theirs[agent], most, agent))


def _wiki(
    place: Destination,
    settings: Settings,
    pages: Pages,
    patterns: Sequence[Pattern],
    summaries: Mapping[str, str],
    ours: Collection[str],
) -> Iterator[_Draft]:
    folder = place.path(settings, "wiki_dir")
    for pattern in sorted(patterns, key=page_name) if folder else ():
        path, is_validated = os.path.join(folder, page_name(pattern)), pattern.status == "validated"
        if is_validated or path in ours or os.path.exists(path):
            body = pages.page(pattern, summaries.get(pattern.fingerprint))
            yield _Draft(path, body, may_create=is_validated)
