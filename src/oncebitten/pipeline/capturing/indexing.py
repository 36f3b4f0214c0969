"""Bring the database up to date with the capture files, which are the truth."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass, field

from oncebitten.errors import NoRoomError
from oncebitten.model.session import Skipped
from oncebitten.pipeline.capturing import folder_changes, freshness, housekeeping
from oncebitten.pipeline.capturing.attending import progress
from oncebitten.pipeline.capturing.folders import Folders
from oncebitten.pipeline.capturing.freshness import Differences
from oncebitten.pipeline.capturing.records import index_records
from oncebitten.pipeline.capturing.search_indexing import fill_search_index
from oncebitten.pipeline.capturing.storing import Changes, apply
from oncebitten.pipeline.lessons.synthesis import catch_up, lacks_snapshot, synthesize
from oncebitten.pipeline.upkeep.erasing import erase_if_owed
from oncebitten.pipeline.upkeep.regrouping import Regrouped, upgrade
from oncebitten.store.database import Database
from oncebitten.store.plain import files
from oncebitten.store.rows import capture_files, failures, sessions, store_notes
from oncebitten.text.clean import clean


@dataclass(slots=True)
class Indexed:
    #: The patterns and the snapshot are then out of date.
    changed: bool = False
    skipped: list[Skipped] = field(default_factory=list)
    #: What became of the failures whose fingerprints were of an older version.
    upgraded: Regrouped = field(default_factory=Regrouped)


def refresh(
    database: Database, now: float, roots: Sequence[str] = (), *, is_quick: bool = False
) -> Indexed:
    """Index the captures, and synthesize if that changed anything."""
    indexed = index_captures(database, now, roots, is_quick=is_quick)
    owed = store_notes.read(database, "unsynthesized")
    if indexed.changed or owed or lacks_snapshot(database):
        synthesize(database, now)
    else:
        catch_up(database)
    store_notes.settle(database, "unsynthesized", owed)
    erase_if_owed(database, now)
    return indexed


def index_captures(
    database: Database, now: float, roots: Sequence[str] = (), *, is_quick: bool = False
) -> Indexed:
    """Follow the global folder, and the folders of this project and the known ones.

    `roots` are those of projects in which an agent is at work. That comes with each turn, so the
    look is then a quick one too (see `freshness`), but for once an hour.
    With no capture to index, no store is created.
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
        self._edited: dict[str, files.IndexedFile] = {}
        self._gone: dict[str, files.IndexedFile] = {}
        self._deleted_by_hand: set[str] = set()

    def look(self, roots: Sequence[str], is_quick: bool) -> None:
        folders, skipped, advising = Folders(), self.indexed.skipped, {}
        with self._database.read() if self._database.exists() else nullcontext() as connection:
            for folder in folders.followed(connection, roots, skipped):
                known = files.KnownFolder(connection, self._host, folder.path)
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
                    by_hand = housekeeping.deleted_by_hand(folder.path, found.gone, indexed)
                    self._deleted_by_hand |= by_hand
                advising[folder] = known.advising(found.watched) if folder.project else {}
        for folder, paths in advising.items():
            present = {path: one for path, one in paths.items() if path not in self._gone}
            self._trust |= freshness.trust_changes(folders, folder, present)

    def store(self) -> None:
        """Each batch is stored for good. Deleted files come last: they may have been renamed."""
        total = folder_changes.count_to_read(self._found)
        first, last = Changes(is_housekeeping=True), Changes(trust=self._trust)
        for path, file in self._gone.items():
            (last if path in self._deleted_by_hand else first).gone.append(file)
        # Once new files are indexed beside them, these would look deleted by hand.
        self._apply(first)
        if is_long := total > folder_changes.BATCH:
            with self._database.write() as connection:
                store_notes.renew(connection, "unsynthesized")
        batches, left = folder_changes.read_changed(self._found), total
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
        with self._database.write() as connection:
            # Another process may have indexed a later state of a file while these were read.
            paths = [file.path for file in changes.read] + [file.path for file in changes.gone]
            latest = files.at_paths(connection, self._host, paths)
            read = changes.read
            changes.read = [f for f in read if latest.get(f.path) == self._edited.get(f.path)]
            changes.gone = [file for file in changes.gone if latest.get(file.path) == file]
            for file in changes.read:
                changes.trust.pop(file.failure.id, None)
            self.indexed.skipped += apply(
                connection, self._host, changes, latest, self._gone, self._now
            )
            if self.indexed.upgraded.failures:
                # What waited to be indexed may have been captured under the old rules too.
                ids = (file.failure.id for file in changes.read)
                failures.update(connection, ids, fingerprint_version=0)
        self.indexed.changed |= bool(changes)

    def _note_folders(self) -> None:
        """One with a file that was skipped is listed again, so that the warning comes again."""
        troubled = {os.path.dirname(one.path) for one in self.indexed.skipped}
        notes = {}
        for found in self._found:
            after = found.after
            if after and found.folder.path in troubled:
                after = after._replace(stamp="")
            if after != found.before:
                notes[files.folder_key(self._host, found.folder.path)] = after.note if after else ""
        if notes:  # they only save time
            with suppress(NoRoomError), self._database.write() as connection:
                for key, note in notes.items():
                    sessions.mark_read(connection, key, note)
