"""Bring the database up to date with the capture files, which are the truth."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, field

from sqlalchemy import Connection

from oncebitten.core import identity
from oncebitten.core.digest import digest
from oncebitten.core.errors import InputError, NoRoomError
from oncebitten.core.files import home_folder
from oncebitten.core.pattern import Injection
from oncebitten.core.session import Session
from oncebitten.core.skipped import Skipped
from oncebitten.core.text import clean
from oncebitten.core.workers import progress
from oncebitten.ingest.captures import changes as capture_changes
from oncebitten.ingest.captures import deletions, freshness
from oncebitten.ingest.captures.changes import Changes, apply
from oncebitten.ingest.captures.freshness import Differences
from oncebitten.ingest.captures.regroup import Regrouped, upgrade
from oncebitten.ingest.intake import ingest
from oncebitten.lessons import injections
from oncebitten.lessons.erasure import erase_if_owed
from oncebitten.lessons.synthesis import refresh
from oncebitten.store import failures, origins, projects, session_records, sessions, touched
from oncebitten.store.captures import capture_files
from oncebitten.store.captures.folders import Folders, checked_project
from oncebitten.store.database import Database
from oncebitten.store.fast import capture_files as indexed_files
from oncebitten.store.fast import search_index
from oncebitten.store.fast.capture_files import source_stamp
from oncebitten.store.snapshot_copies import catch_up

#: A file's time may be this coarse, so one that changed so shortly before the last look is reread.
_TICK_NS = 2_000_000_000
_NAME = re.compile(r"start|(hint|briefing) (sha256:[0-9a-f]{64})")
_MAX_TOKENS = 100_000


@dataclass(slots=True)
class Indexed:
    #: The patterns and the snapshot are then out of date.
    changed: bool = False
    skipped: list[Skipped] = field(default_factory=list)
    #: What became of the failures whose fingerprints were of an older version.
    upgraded: Regrouped = field(default_factory=Regrouped)


def take_in_captures(
    database: Database, now: float, roots: Sequence[str] = (), *, is_quick: bool = False
) -> Indexed:
    """Index the captures, and refresh. A shared store's other changes are their writers' job."""
    indexed = index_captures(database, now, roots, is_quick=is_quick)
    if indexed.changed or (_was_stopped(database) if database.is_shared else database.exists()):
        refresh(database, now)
    else:
        catch_up(database)
    erase_if_owed(database, now)
    return indexed


def _was_stopped(database: Database) -> bool:
    with database.read() as connection:
        return touched.has(connection, touched.INDEXING)


def index_captures(
    database: Database, now: float, roots: Sequence[str] = (), *, is_quick: bool = False
) -> Indexed:
    """Index the global folder, and the folders of this project and the known ones.

    `roots` are those of projects in which an agent is at work. They come with each turn, so they
    make the look a quick one (see `freshness`), except once an hour. With no capture to index, no
    store is created.
    """
    index_records(database)
    run = _Run(database, now)
    if database.exists():
        # First, or a file that is read again would leave its pattern's correction behind.
        run.indexed.upgraded = upgrade(database)
        run.indexed.changed = bool(run.indexed.upgraded.failures)
    run.look(roots, is_quick or bool(roots))
    run.store()
    run.indexed.skipped += run.indexed.upgraded.skipped
    return run.indexed


class _Run:
    def __init__(self, database: Database, now: float) -> None:
        self.indexed = Indexed()
        self._database, self._now = database, now
        self._host = capture_files.this_host(database)
        self._found: list[Differences] = []
        self._trust: dict[str, bool] = {}
        #: As they were indexed when they were found to differ.
        self._edited: dict[str, indexed_files.IndexedFile] = {}
        self._gone: dict[str, indexed_files.IndexedFile] = {}
        self._deleted_by_hand: set[str] = set()

    def look(self, roots: Sequence[str], is_quick: bool) -> None:
        folders, skipped, advising = Folders(), self.indexed.skipped, {}
        with self._database.read() if self._database.exists() else nullcontext() as connection:
            for folder in folders.followed(connection, roots, skipped):
                known = indexed_files.KnownFolder(connection, self._host, folder.path)
                try:
                    found = freshness.differences(
                        folder, known, is_quick=is_quick, catches_up=bool(roots)
                    )
                except (FileNotFoundError, NotADirectoryError):
                    continue  # perhaps only unmounted
                except OSError as error:
                    skipped.append(Skipped(clean(folder.path), error.strerror or "can't be read"))
                    continue
                self._found.append(found)
                self._edited |= {file.path: file for file in found.edited}
                self._gone |= {file.path: file for file in found.gone}
                if found.gone:
                    indexed = {file.path for file in known.files()}
                    by_hand = deletions.deleted_by_hand(folder.path, found.gone, indexed)
                    self._deleted_by_hand |= by_hand
                advising[folder] = known.advising(found.watched) if folder.project else {}
        for folder, paths in advising.items():
            present = {path: one for path, one in paths.items() if path not in self._gone}
            self._trust |= freshness.trust_changes(folders, folder, present)

    def store(self) -> None:
        """Commit the changes batch by batch.

        Deleted files come last: they may have been renamed.
        """
        total = capture_changes.count_to_read(self._found)
        first, last = Changes(is_housekeeping=True), Changes(trust=self._trust)
        for path, file in self._gone.items():
            (last if path in self._deleted_by_hand else first).gone.append(file)
        # Once new files are indexed beside them, these would look deleted by hand.
        self._apply(first)
        if is_long := total > capture_changes.BATCH:
            with self._database.write() as connection:
                touched.touch(connection, [touched.INDEXING])
        batches, left = capture_changes.read_changed(self._found), total
        with progress("Indexing captures", total) as advance, closing(batches):
            for batch in batches:
                self.indexed.skipped += batch.skipped
                if left := left - batch.size:
                    self._apply(Changes(batch.read))
                    advance(batch.size)
                else:
                    last.read = batch.read
            self._apply(last)
        if self.indexed.upgraded.failures and total:
            self.indexed.upgraded.add(upgrade(self._database))
        self._note_folders()
        if is_long:
            fill_search_index(self._database)

    def _apply(self, changes: Changes) -> None:
        if not changes:
            return
        with self._database.write() as connection, ingest(connection, self._now) as intake:
            # Another process may have indexed a later state of a file while these were read.
            paths = [file.path for file in changes.read] + [file.path for file in changes.gone]
            latest = indexed_files.at_paths(connection, self._host, paths)
            read = changes.read
            changes.read = [f for f in read if latest.get(f.path) == self._edited.get(f.path)]
            changes.gone = [file for file in changes.gone if latest.get(file.path) == file]
            for file in changes.read:
                changes.trust.pop(file.failure.id, None)
            self.indexed.skipped += apply(
                intake, self._host, changes, latest, self._gone, self._now
            )
            if self.indexed.upgraded.failures:
                # What waited to be indexed may have been captured under the old rules too.
                ids = (file.failure.id for file in changes.read)
                failures.update(connection, ids, fingerprint_version=0)
        self.indexed.changed |= bool(changes)

    def _note_folders(self) -> None:
        """Save the folders' stamps.

        One with a skipped file gets none, so its warning is repeated.
        """
        troubled = {os.path.dirname(one.path) for one in self.indexed.skipped}
        notes = {}
        for found in self._found:
            after = found.after
            if after and found.folder.path in troubled:
                after = after._replace(stamp="")
            if after != found.before:
                notes[indexed_files.folder_key(self._host, found.folder.path)] = (
                    after.note if after else ""
                )
        if notes:  # they only save time
            with suppress(NoRoomError), self._database.write() as connection:
                for key, note in notes.items():
                    sessions.mark_read(connection, key, note)


# Keep the search index in step. `learn` leaves that to the first search, so it is not slowed.


def fill_search_index(database: Database) -> None:
    """Index the failures that are not yet indexed, if they are too many to scan."""
    if not database.exists():
        return
    with database.read() as connection:
        if not search_index.waiting(connection):
            return
    with database.write() as connection:
        if search_index.is_mostly_unused(connection):
            search_index.empty(connection)
        left = search_index.waiting(connection)
    with progress("Indexing for search", left) as advance:
        while left > 0:
            with database.write() as connection:
                added = search_index.add_waiting(connection)
            advance(added)
            left -= added or left


# Bring the database up to date with what the hook has noted of sessions.


def index_records(database: Database) -> None:
    """Store the hook's session records that have changed. With none, no store is created."""
    folder = session_records.record_folder(home_folder())
    files = _stamps(folder)
    if not files:
        return
    source = clean(f"{capture_files.this_host(database)}:{folder}")
    with database.read() as connection:
        known = source_stamp(connection, source) or "0"
    latest = max(at for at, _ in files.values())
    stamp = f"{latest} {digest(ascii(sorted(_since(files, latest).items())))}"
    if stamp != known:
        changed = _since(files, min(latest, int(known.partition(" ")[0])))
        lines = [line for path in changed for line in session_records.lines_in(path).items()]
        with database.write() as connection:
            store_lines(connection, lines)
            sessions.mark_read(connection, source, stamp)


def store_lines(connection: Connection, lines: Iterable[tuple[str, Mapping[str, str]]]) -> None:
    project_ids: dict[str, int] = {}
    starts, told, named, came_from = [], [], {}, {}
    for name, given in lines:
        fields = {field: clean(value) for field, value in given.items()}
        try:
            match, key, at = _NAME.fullmatch(name), fields["project"], float(fields["at"])
            if not (match and projects.is_key(key) and 0 < at < 1e11):
                continue
            if key not in project_ids:
                named[key] = checked_project(key, fields["project_name"], fields["project_root"])
                project_ids[key] = projects.ensure(connection, named[key])
            session_id = identity.session_id(Session(fields["client"], fields["session"]))
            who = project_ids[key], fields["agent"], at
            tokens = min(abs(int(fields.get("tokens", 0))), _MAX_TOKENS)
        except (InputError, KeyError, ValueError):
            continue
        if match[1]:
            pattern_id = fields.get("pattern_id", "")
            told.append(Injection(session_id, match[1], match[2], *who, pattern_id, tokens))
            came_from[origins.subject_of("injections", session_id, match[1], match[2])] = named[key]
        else:
            starts.append((session_id, *who))
            came_from[origins.subject_of("session_starts", session_id)] = named[key]
    origins.note(connection, came_from, overwrite=False)
    injections.add_starts(connection, starts)
    injections.add_injections(connection, told)


def _stamps(folder: str) -> dict[str, tuple[int, int]]:
    found = {}
    for entry in os.scandir(folder) if os.path.isdir(folder) else ():
        try:
            if entry.is_file():
                found[entry.path] = entry.stat().st_mtime_ns, entry.stat().st_size
        except OSError:  # dropped meanwhile, for its age
            continue
    return found


def _since(files: Mapping[str, tuple[int, int]], moment_ns: int) -> dict[str, tuple[int, int]]:
    return {path: stamp for path, stamp in files.items() if stamp[0] >= moment_ns - _TICK_NS}
