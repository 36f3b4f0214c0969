"""Keep the wiki's pages and each LEARNINGS.md in step with the patterns.

A committed file may hold other stores' entries, which stay: see `shared_blocks`. This host
notes the files that hold its store's, so that it finds them again when it has nothing left to say.
A file is worded only if it, or what it is worded from, has changed: see `seals`.
"""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from oncebitten.config import schema as keys
from oncebitten.config import trust
from oncebitten.config.origin import project_at
from oncebitten.config.places import Places, is_inside
from oncebitten.config.schema import DEFAULT_MAX_LESSONS
from oncebitten.core.capture import BY_HAND
from oncebitten.core.digest import digest, short_id
from oncebitten.core.documents import UnreadableError
from oncebitten.core.errors import OncebittenError
from oncebitten.core.files import home_folder
from oncebitten.core.pattern import Pattern
from oncebitten.core.project import PROJECT_FOLDER, Project, git_folder_of
from oncebitten.core.settings import Settings
from oncebitten.lessons import llm_texts, patterns
from oncebitten.lessons.publish.marked_files import Change, MarkedFile, stamp_of
from oncebitten.lessons.publish.pages import (
    NAME_CHARS,
    PAGE_NAME,
    LocalPaths,
    Pages,
    Selection,
    basis_of,
    by_agent,
    may_advise,
    page_name,
)
from oncebitten.lessons.publish.seals import Seals
from oncebitten.lessons.publish.shared_blocks import Known, is_signed, merged
from oncebitten.lessons.served import approved_patterns, served_patterns
from oncebitten.store import notes as store_notes
from oncebitten.store import projects
from oncebitten.store.captures.folders import Folders
from oncebitten.store.database import Database, in_batches
from oncebitten.store.fast.projects import project_ids
from oncebitten.store.notes import HostNotes
from oncebitten.store.schema import knowledge_patterns, pattern_summaries

#: In characters, of which one may take four of a name's 255 bytes.
_MAX_NAME_CHARS = 48
_WRITERS = 8
_PATTERN = knowledge_patterns.c


# Where a project's lessons are published, and where they may not be.


@dataclass(frozen=True, slots=True)
class Destination:
    project_id: int
    project: Project
    #: The project's name, as part of a path.
    name: str
    #: What relative paths start from: a checkout in which `init` ran, or a folder under home.
    folder: str
    is_checkout: bool

    @property
    def root(self) -> str:
        """The checkout whose settings hold."""
        return self.folder if self.is_checkout else self.project.root

    def path(self, settings: Settings, key: str, agent: str = "") -> str:
        """What a key of [publishing] names here; empty if it is off. `agent` is a file name."""
        section = settings.section("publishing")
        named: str = section.get(key, keys.DEFAULT_PATHS[key])
        if not (named and section.get("enabled", True)):
            return ""
        if not (self.is_checkout or os.path.isabs(named) or keys.stays_inside(named)):
            named = keys.DEFAULT_PATHS[key]  # it was meant from a checkout, not from home
        named = named.replace(keys.PROJECT, self.name).replace(keys.AGENT, agent)
        return os.path.normpath(os.path.join(self.folder, named))

    def refusal(self, path: str, settings: Settings, real: str) -> str | None:
        """Why this file may not be written, if it may not. `real` is its real path."""
        if not self.is_checkout and real == path and is_inside(path, self.folder):
            return None  # in our own folder, by no link
        root = self.root and os.path.realpath(self.root)
        if refusal := refusal_in(self.folder, path):
            return refusal
        if is_inside(real, published_folder()):
            return None
        home = os.path.realpath(home_folder())
        read_back = [settings.global_dir, settings.project_dir, Places(root, home).project_terms]
        if not (self.is_checkout and is_inside(real, root) and is_inside(root, home)):
            read_back.append(home)
        if any(is_inside(real, os.path.realpath(folder)) for folder in read_back if folder):
            return "it is in a folder that oncebitten keeps its own files in"
        if not self.is_checkout and root and is_inside(real, root) and git_folder_of(root):
            return "it is in a repository in which `oncebitten init` has not run"
        return None


def refusal_in(folder: str, path: str) -> str | None:
    """What holds whatever the settings say. `folder` is a real path."""
    real, git_folder = os.path.realpath(path), git_folder_of(folder)
    if is_inside(path, folder) and not is_inside(real, folder):
        return f"a link leads out of {folder}"
    parts = real.removeprefix(os.path.join(folder, "")).casefold().split("/")
    if ".git" in parts or (git_folder and is_inside(real, git_folder)):
        return "it is among git's own files"
    if not real.lower().endswith(keys.MARKDOWN_SUFFIXES):
        return "it is a link to a file that is not Markdown"
    return None


def published_folder() -> str:
    return os.path.realpath(os.path.join(home_folder(), "published"))


def destinations(connection: Connection) -> list[Destination]:
    """For each project, every checkout in which the user ran `init`, or else a folder in home."""
    known, home = projects.all_projects(connection), home_folder()
    checkouts: dict[int | None, list[str]] = {}
    for root in trust.known_roots(home):
        # The record outlives the checkout, and another may have been cloned in its place.
        is_there = os.path.isdir(os.path.join(root, PROJECT_FOLDER))
        is_initialised = is_there and trust.read_record(root, home).is_initialised
        if is_initialised and (project := project_at(root)).root == root:
            checkouts.setdefault(projects.find(connection, project), []).append(root)
    names, found = file_names({one.key: one.name for one in known.values()}), []
    for project_id, project in known.items():
        name, roots = names[project.key], checkouts.get(project_id)
        for folder in roots or [os.path.join(published_folder(), name)]:
            found.append(Destination(project_id, project, name, folder, bool(roots)))
    return found


def file_names(names: Mapping[str, str]) -> dict[str, str]:
    """For each key, its name as one harmless part of a path, unlike the others in any case."""
    plain = {
        key: re.sub(r"[^\w.-]+", "-", name)[:_MAX_NAME_CHARS].strip(".-")
        for key, name in names.items()
    }
    uses = Counter(name.casefold() for name in names.values())
    return {
        key: name
        if name and name == names[key] and uses[name.casefold()] == 1
        else f"{name or 'unnamed'}-{digest(key)[:8]}"
        for key, name in plain.items()
    }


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


def publish(database: Database, project: Project | None = None) -> Published:
    """Write the files of one project, or of all."""
    notes = HostNotes(database, "files", list[str])
    return _publish(database, notes, project, may_create=True)


def republish(database: Database) -> list[str]:
    """Bring the files that were published up to date, and create none. Returns warnings.

    It shows the patterns as they are stored, so synthesize first.
    """
    notes = HostNotes(database, "files", list[str])
    if not (notes.read() and database.exists()):
        return []
    return _publish(database, notes, None, may_create=False).warnings


def _publish(
    database: Database,
    notes: HostNotes[list[str]],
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
            found = _worth_publishing(connection, [one.project_id for one in places])
            summaries = summaries_by_project(connection)
        seals = Seals(database)
        writer = _Writer(database, ours, seals, may_create=may_create)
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
            seals.save(set[str]().union(*ours.values()))
    return writer.published


@dataclass(frozen=True, slots=True)
class _Draft:
    path: str
    #: Equal for drafts that have the same words.
    basis: str
    word: Callable[[], str]
    #: Whether it is worth a file that does not have a block yet.
    may_create: bool = True


class _Edit(NamedTuple):
    folder: str
    path: str
    file: MarkedFile
    #: The whole block, with other stores' entries.
    body: str
    basis: str = ""


class _Writer:
    def __init__(
        self, database: Database, ours: dict[str, set[str]], seals: Seals, *, may_create: bool
    ) -> None:
        """`ours` holds the files with entries from this store, and is kept up to date."""
        self.published = Published()
        self._database, self._store = database, store_notes.store_id(database)
        self._ours, self._seals, self._may_create = ours, seals, may_create
        self._known: dict[str, Known] = {}
        self._folders, self._private = Folders(), published_folder()
        #: What each real path has been given in this run.
        self._drafts: dict[str, _Draft] = {}
        self._real_paths: dict[str, str] = {}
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
        wiki = place.path(settings, "wiki_dir")
        names = _pages_in(wiki, ours)
        patterns = [*patterns, *self._with_pages(place, names - set(map(page_name, patterns)))]
        if settings.approved_only:
            patterns, summaries = approved_patterns(place.project, patterns), {}
        roots, home = sorted({place.root, place.project.root}), os.path.expanduser("~")
        pages = Pages(LocalPaths(roots, home), self._folders.redactor(place.root), self._store)
        self._known[place.folder] = Known(cache(partial(self._errors, place, settings, pages)))
        drafts = [
            *_lessons(place, settings, pages, patterns),
            *_wiki(wiki, pages, patterns, summaries, names),
        ]
        redaction = settings.custom_patterns, settings.keep_env, settings.keep_harmless_values
        context, edits = ascii((roots, home, redaction, self._store)), []
        for draft in drafts:
            if self._may_create or draft.path in ours:
                with self._faults_as_warnings(draft.path):
                    edits += self._edits(place, settings, draft, context + draft.basis)
        self._carry_out(edits)
        self._left += [(place.folder, path) for path in ours - {one.path for one in drafts}]
        if not place.is_checkout and any(is_inside(path, place.folder) for path in ours):
            self.published.in_home[place.folder] = place.project.name

    def leave(self, folder: str) -> None:
        self._left += [(folder, path) for path in self._ours[folder]]

    def clear_the_rest(self) -> None:
        """Last, because a file that one key has given up may be another's now."""
        for folder, path in sorted(self._left):
            with self._faults_as_warnings(path):
                if os.path.realpath(path) not in self._drafts:
                    self._clear(folder, path)
                self._ours[folder].discard(path)

    def _with_pages(self, place: Destination, names: Collection[str]) -> list[Pattern]:
        """The patterns that have a page, though they are not worth a new one."""
        starts = [f"sha256:{name.removesuffix('.md')}" for name in names]
        if not starts:
            return []
        start = func.substr(_PATTERN.fingerprint, 1, len("sha256:") + NAME_CHARS)
        theirs = _PATTERN.project_id == place.project_id
        with self._database.read() as connection:
            found = (
                patterns.without_windows(connection, theirs & start.in_(b))
                for b in in_batches(starts)
            )
            return served_patterns(connection, [one for some in found for _, one in some])

    def _errors(
        self, place: Destination, settings: Settings, pages: Pages
    ) -> dict[str, tuple[int, str]]:
        with self._database.read() as connection:
            stored = patterns.without_windows(connection, _PATTERN.project_id == place.project_id)
            found = served_patterns(connection, [one for _, one in stored])
        return pages.known(
            approved_patterns(place.project, found) if settings.approved_only else found
        )

    def _edits(
        self, place: Destination, settings: Settings, draft: _Draft, basis: str
    ) -> list[_Edit]:
        """What is to be done to a draft's file: one edit, or none."""
        ours, real = self._ours[place.folder], self._real(draft.path)
        if draft.path in ours and real not in self._drafts and self._seals.holds(draft.path, basis):
            self._drafts[real] = draft
            self.published.files.append(PublishedFile(draft.path, "unchanged"))
            return []
        if refusal := place.refusal(draft.path, settings, real):
            raise UnreadableError(refusal)
        file = MarkedFile(draft.path, is_private=is_inside(draft.path, self._private), real=real)
        if file.body is None and not (draft.may_create and self._may_create):
            ours.discard(draft.path)
        elif (first := self._drafts.setdefault(real, draft)) is draft:
            return [self._merged(place.folder, draft.path, file, draft.word(), basis)]
        elif first.word() != draft.word():
            ours.discard(draft.path)
            self._warn(
                f"{draft.path} is named twice, and keeps the first block. Each key of "
                "[publishing] needs its own path, with {project} in one that projects share."
            )
        else:
            ours.add(draft.path)
        return []

    def _real(self, path: str) -> str:
        """As `os.path.realpath`, but the folders that files share are looked at once."""
        if path not in self._real_paths:
            folder, name = os.path.split(path)
            is_plain = name not in ("", ".", "..") and not os.path.islink(path)
            real = os.path.join(self._real(folder), name) if is_plain else os.path.realpath(path)
            self._real_paths[path] = real
        return self._real_paths[path]

    def _merged(self, folder: str, path: str, file: MarkedFile, body: str, basis: str) -> _Edit:
        """With this store's entries in place of those that it had there."""
        if not is_inside(path, self._private):
            known = replace(self._known.get(folder, Known()), wrote_file=path in self._ours[folder])
            body = merged(file.body or "", body, self._store, known)
        return _Edit(folder, path, file, body, basis)

    def _carry_out(self, edits: Sequence[_Edit]) -> None:
        # Several at once, since most of the time that a file takes is spent waiting for the disk.
        with ThreadPoolExecutor(_WRITERS) as pool:
            for edit, written in [(edit, pool.submit(_written, edit)) for edit in edits]:
                with self._faults_as_warnings(edit.path):
                    self._note(edit, *written.result())

    def _note(self, edit: _Edit, change: Change, stamp: str) -> None:
        self._ours[edit.folder].discard(edit.path)
        if is_signed(edit.body, self._store):
            self._ours[edit.folder].add(edit.path)
            self._seals.set(edit.path, edit.basis, stamp)
        if change != "unchanged" or (edit.body and edit.basis):
            self.published.files.append(PublishedFile(edit.path, change))

    def _clear(self, folder: str, path: str) -> None:
        if not os.path.exists(path):
            return
        if refusal := refusal_in(folder, path):
            raise UnreadableError(refusal)
        edit = self._merged(folder, path, MarkedFile(path), "", "")
        self._note(edit, *_written(edit))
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


def _written(edit: _Edit) -> tuple[Change, str]:
    """What came of an edit, and the file's stamp."""
    if edit.body == (edit.file.body or ""):
        return "unchanged", edit.file.stamp
    return edit.file.put(edit.body) if edit.body else edit.file.clear(), stamp_of(edit.path)


def _lessons(
    place: Destination, settings: Settings, pages: Pages, patterns: Sequence[Pattern]
) -> Iterator[_Draft]:
    lessons, bases = list(filter(may_advise, patterns)), dict[str, str]()

    def draft(path: str, chosen: Selection, agent: str = "") -> _Draft:
        bases.update((p.id, short_id(basis_of(p))) for p in chosen.shown if p.id not in bases)
        basis = " ".join((*(bases[one.id] for one in chosen.shown), f"+{chosen.more}", agent))
        return _Draft(path, basis, partial(pages.learnings, chosen, agent))

    most = settings.section("publishing").get("max_lessons", DEFAULT_MAX_LESSONS)
    if (path := place.path(settings, "project_file")) and lessons:
        yield draft(path, Selection.of(lessons, most))
    elif path and os.path.exists(path):  # a clone may have come with this store's entries
        yield _Draft(path, "", str, may_create=False)
    theirs = by_agent(lessons, most)
    agents = {agent: agent for agent in theirs if agent != BY_HAND}
    for agent, name in sorted(file_names(agents).items()):
        if path := place.path(settings, "agent_file", name):
            yield draft(path, theirs[agent], agent)


def _wiki(
    folder: str,
    pages: Pages,
    patterns: Sequence[Pattern],
    summaries: Mapping[str, str],
    names: Collection[str],
) -> Iterator[_Draft]:
    """`names` are those of the pages that there are."""
    for name, pattern in (
        sorted({page_name(one): one for one in patterns}.items()) if folder else ()
    ):
        if (is_validated := pattern.status == "validated") or name in names:
            summary = summaries.get(pattern.fingerprint)
            basis, word = f"{basis_of(pattern)} {summary!a}", partial(pages.page, pattern, summary)
            yield _Draft(os.path.join(folder, name), basis, word, may_create=is_validated)


def _pages_in(folder: str, ours: Collection[str]) -> set[str]:
    """The names of a wiki's pages, and of those that this host has written there."""
    names = {os.path.basename(path) for path in ours if os.path.dirname(path) == folder}
    with suppress(OSError):
        names.update(os.listdir(folder))
    return set(filter(PAGE_NAME.fullmatch, names))


# What pages are made from.


def _worth_publishing(
    connection: Connection, project_ids: Sequence[int]
) -> dict[int, list[Pattern]]:
    """Each project's patterns that may advise or are validated, and perhaps a few more."""
    may_count = _PATTERN.solution.is_not(None) & _PATTERN.status.not_in(("stale", "invalid"))
    is_wanted = _PATTERN.project_id.in_(project_ids) & (
        may_count | (_PATTERN.status == "validated")
    )
    stored, found = patterns.without_windows(connection, is_wanted), defaultdict(list)
    served = served_patterns(connection, [pattern for _, pattern in stored])
    for (project_id, _), pattern in zip(stored, served, strict=True):
        found[project_id].append(pattern)
    return found


def summaries_by_project(connection: Connection) -> dict[int, dict[str, str]]:
    """Each project's, by fingerprint. One that tells of an earlier fix or symptom is left out."""
    outdated = set(llm_texts.outdated_summaries(connection))
    found: dict[int, dict[str, str]] = defaultdict(dict)
    for row in connection.execute(select(pattern_summaries)):
        if (row.project_id, row.fingerprint) not in outdated:
            found[row.project_id][row.fingerprint] = row.text
    return found
