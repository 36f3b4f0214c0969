"""Bring the database up to date with the capture files, which are the truth."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection

from oncebitten.diagnose import fingerprint
from oncebitten.errors import InputError
from oncebitten.learn.identity import short_id
from oncebitten.model.correction import Correction
from oncebitten.model.failure import StoredFailure
from oncebitten.model.session import Skipped
from oncebitten.pipeline.capturing import captures, sightings
from oncebitten.pipeline.capturing.folder_changes import Changes, ReadFile, find_changes
from oncebitten.pipeline.capturing.records import index_records
from oncebitten.pipeline.capturing.suggestions import ids_suggesting
from oncebitten.pipeline.lessons.occurrences import rebuild_learnings, remove_failures
from oncebitten.pipeline.lessons.synthesis import catch_up, synthesize
from oncebitten.pipeline.upkeep.regrouping import Regrouped, upgrade
from oncebitten.store.database import Database
from oncebitten.store.rows import (
    capture_files,
    corrections,
    failures,
    forgotten,
    projects,
    sessions,
)
from oncebitten.store.rows.capture_files import IndexedFile
from oncebitten.store.rows.sessions import StoredSession


@dataclass(slots=True)
class Indexed:
    #: The patterns and the snapshot are then out of date.
    changed: bool = False
    skipped: list[Skipped] = field(default_factory=list)
    #: What became of the failures whose fingerprints were of an older version.
    upgraded: Regrouped = field(default_factory=Regrouped)


def refresh(database: Database, now: float, roots: Sequence[str] = ()) -> Indexed:
    """Index the captures, and synthesize if that changed anything."""
    indexed = index_captures(database, now, roots)
    if indexed.changed:
        synthesize(database, now)
    else:
        catch_up(database)
    return indexed


def index_captures(database: Database, now: float, roots: Sequence[str] = ()) -> Indexed:
    """Follow the global folder, and the folders of these projects, this one and the known ones.

    With no capture to index, no store is created.
    """
    index_records(database)
    indexed, host = Indexed(), capture_files.this_host(database)
    known, with_advice = {}, {}
    if database.exists():
        # First, or a file that is read again would leave its pattern's correction behind.
        indexed.upgraded = upgrade(database)
        indexed.changed = bool(indexed.upgraded.failures)
        with database.read() as connection:
            known = capture_files.of_host(connection, host)
            with_advice = capture_files.with_advice(connection)
            roots = [*roots, *(one.root for one in projects.all_projects(connection).values())]
    changes = find_changes(roots, known, with_advice, indexed.skipped)
    if changes.read or changes.gone or changes.trust:
        with database.write() as connection:
            # Another process may have indexed a later state of a file while these were read.
            latest = capture_files.of_host(connection, host)
            changes.read = [f for f in changes.read if latest.get(f.path) == known.get(f.path)]
            changes.gone = [file for file in changes.gone if latest.get(file.path) == file]
            _apply(connection, host, changes, latest, now, indexed.skipped)
            # What waited to be indexed may have been captured under the old rules too.
            doubtful = changes.read if indexed.upgraded.failures else []
            failures.update(connection, (one.failure.id for one in doubtful), fingerprint_version=0)
        if doubtful:
            indexed.upgraded.add(upgrade(database))
        indexed.changed |= bool(changes.read or changes.gone or changes.trust)
    indexed.skipped += indexed.upgraded.skipped
    return indexed


def _apply(
    connection: Connection,
    host: str,
    changes: Changes,
    known: Mapping[str, IndexedFile],
    now: float,
    skipped: list[Skipped],
) -> None:
    gone, said = {file.path for file in changes.gone}, _corrections_in_force(connection)
    _set_copies_apart(changes.read, {path: f for path, f in known.items() if path not in gone})
    changes.read = _not_forgotten(connection, changes.read, skipped)
    project_ids = _project_ids(connection, changes.read, skipped)
    changes.read = [file for file in changes.read if file.project.key in project_ids]
    capture_files.remove(connection, host, gone)
    files = [IndexedFile(file.path, file.stamp, file.failure.id) for file in changes.read]
    capture_files.save(connection, host, files)
    _store(connection, changes.read, project_ids, now)
    left = changes.gone + [known[file.path] for file in files if file.path in known]
    _follow_departures(connection, {file.failure_id for file in left})
    for failure_id, is_trusted in changes.trust.items():
        failures.update(connection, [failure_id], is_trusted=is_trusted)
    taken_back = said - _corrections_in_force(connection)
    failures.update(connection, ids_suggesting(connection, taken_back), suggestion="")


def _corrections_in_force(connection: Connection) -> set[str]:
    return {correction.text for _, correction in corrections.all_corrections(connection)}


def _set_copies_apart(read: Sequence[ReadFile], present: Mapping[str, IndexedFile]) -> None:
    """A copy under another name is a capture of its own. One under the same name is not."""
    names = {file.failure_id: os.path.basename(path) for path, file in present.items()}
    for file in sorted(read, key=lambda file: file.modified_at):
        name = os.path.basename(file.path)
        own_id = short_id(file.capture.id, name)
        if own_id in names or names.setdefault(file.capture.id, name) != name:
            file.capture.id = file.failure.id = own_id


def _not_forgotten(
    connection: Connection, read: Sequence[ReadFile], skipped: list[Skipped]
) -> list[ReadFile]:
    gone = forgotten.among(connection, (file.failure.id for file in read))
    reason = "this capture was forgotten; delete the file, or give it a new id"
    skipped += [Skipped(file.path, reason) for file in read if file.failure.id in gone]
    return [file for file in read if file.failure.id not in gone]


def _project_ids(
    connection: Connection, read: Sequence[ReadFile], skipped: list[Skipped]
) -> dict[str, int]:
    found: dict[str, int] = {}
    for file in read:
        if file.project.key not in found:
            try:
                found[file.project.key] = projects.ensure(connection, file.project)
            except InputError:
                skipped.append(Skipped(file.path, "several projects have the name that it gives"))
    return found


def _store(
    connection: Connection, read: Sequence[ReadFile], project_ids: Mapping[str, int], now: float
) -> None:
    by_id = {file.failure.id: file for file in sorted(read, key=lambda file: file.modified_at)}
    before = failures.with_ids(connection, by_id)
    rows, their_sessions = {}, []
    for failure_id, file in by_id.items():
        capture, project_id = file.capture, project_ids[file.project.key]
        row = replace(
            StoredFailure(file.failure, project_id, captures.session_of(capture)[0]),
            call_key=sightings.call_key(capture),
            file=file.path,
            source=file.source,
            suggestion=capture.suggestion,
            is_trusted=file.is_trusted,
        )
        if old := before.get(failure_id):
            row = _with_history(row, old)
        else:
            session, agent = captures.session_of(capture)[1], captures.agent_of(capture)
            their_sessions.append(StoredSession(row.session_id, session, project_id, agent))
        rows[failure_id] = row
    sessions.add_missing(connection, their_sessions)
    failures.save(connection, rows.values(), fingerprint.VERSION)
    corrections.remove_of_failures(connection, before)
    for failure_id, file in by_id.items():
        if file.capture.correction:
            earlier = before[failure_id].correction if failure_id in before else None
            correction = _correction(file, earlier, now)
            corrections.save(connection, rows[failure_id].project_id, failure_id, correction)
    new = [(by_id[one].capture, row) for one, row in rows.items() if one not in before]
    touched = sightings.absorb_transcripts(connection, new)
    rebuild_learnings(connection, touched | {row.session_id for row in rows.values()})


def _with_history(row: StoredFailure, old: StoredFailure) -> StoredFailure:
    """Keep what a transcript has added, which the file does not hold."""
    sequel = {
        name: getattr(old.failure, name) for name in ("fix", "tried", "refuted", "wasted_calls")
    }
    failure = replace(row.failure, **sequel)
    return replace(row, failure=failure, session_id=old.session_id, call_key=old.call_key)


def _correction(file: ReadFile, earlier: Correction | None, now: float) -> Correction:
    capture, edited_at = file.capture, min(file.modified_at, now)
    found = Correction(
        file.failure.problem.fingerprint,
        capture.correction,
        capture.corrected_at or edited_at,
        file.failure.command,
        by_agent=capture.corrected_by == "agent",
        is_global=capture.correction_scope == "global",
        is_from_file=True,
    )
    if earlier is None:
        return found
    if replace(found, at=earlier.at, is_from_file=earlier.is_from_file) == earlier:
        return earlier
    # Whoever edits the text by hand leaves `corrected_at` as it was.
    return found if found.at > earlier.at else replace(found, at=edited_at)


def _follow_departures(connection: Connection, failure_ids: set[str]) -> None:
    """Remove those of the failures that have no file left, and point the rest at one."""
    paths = capture_files.of_failures(connection, failure_ids)
    # One that `prune` kept for its fix has given up its file already.
    stored = {
        key: one for key, one in failures.with_ids(connection, failure_ids).items() if one.file
    }
    remove_failures(connection, [one for key, one in stored.items() if key not in paths])
    moved = [key for key in paths if key in stored and stored[key].file not in paths[key]]
    for failure_id in moved:
        failures.update(connection, [failure_id], file=paths[failure_id][0])
    capture_files.mark_unread(connection, moved)
