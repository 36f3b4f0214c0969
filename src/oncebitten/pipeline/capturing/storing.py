"""Store what was read of capture files, and follow those that are gone."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection

from oncebitten.diagnose import fingerprint
from oncebitten.errors import InputError
from oncebitten.learn.future_times import cap_failure, cap_session
from oncebitten.model.correction import Correction
from oncebitten.model.failure import StoredFailure
from oncebitten.model.session import Skipped
from oncebitten.pipeline.capturing import captures, housekeeping, sightings
from oncebitten.pipeline.capturing.folder_changes import ReadFile
from oncebitten.pipeline.capturing.suggestions import ids_suggesting
from oncebitten.pipeline.lessons.occurrences import rebuild_learnings, remove_failures
from oncebitten.store import clock
from oncebitten.store.plain import files as plain
from oncebitten.store.plain.files import IndexedFile
from oncebitten.store.rows import (
    capture_files,
    corrections,
    failures,
    forgotten,
    projects,
    pruned,
    sessions,
)
from oncebitten.store.rows.sessions import StoredSession
from oncebitten.text.digest import short_id

_TIME_ROUNDING_S = 0.001


@dataclass(slots=True)
class Changes:
    read: list[ReadFile] = field(default_factory=list)
    gone: list[IndexedFile] = field(default_factory=list)
    #: For each failure whose file has gained or lost trust, whether it now has it.
    trust: dict[str, bool] = field(default_factory=dict)
    #: Nobody deleted the files that are gone on purpose, so their failures stay.
    is_housekeeping: bool = False

    def __bool__(self) -> bool:
        return bool(self.read or self.gone or self.trust)


def apply(
    connection: Connection,
    host: str,
    changes: Changes,
    known: Mapping[str, IndexedFile],
    missing: Collection[str],
    now: float,
) -> list[Skipped]:
    """`known` has what is indexed of the files that were read, and `missing` the paths that are
    gone, in this batch or a later one. What is not stored is taken out of `changes`.
    """
    skipped: list[Skipped] = []
    said = _corrections_in_force(connection)
    ids = [one for file in changes.read for one in (file.capture.id, _id_as_copy(file))]
    present = plain.of_failures(connection, host, ids)
    _set_copies_apart(changes.read, [file for file in present if file.path not in missing])
    changes.read = _not_forgotten(connection, changes.read, skipped)
    project_ids = _project_ids(connection, changes.read, skipped)
    changes.read = [file for file in changes.read if file.project.key in project_ids]
    capture_files.remove(connection, host, (file.path for file in changes.gone))
    files = [IndexedFile(file.path, file.stamp, file.failure.id) for file in changes.read]
    capture_files.save(connection, host, files)
    _store(connection, changes.read, project_ids, now)
    left = changes.gone + [known[file.path] for file in files if file.path in known]
    _follow_departures(connection, host, {f.failure_id for f in left}, changes.is_housekeeping)
    for failure_id, is_trusted in changes.trust.items():
        failures.update(connection, [failure_id], is_trusted=is_trusted)
    taken_back = said - _corrections_in_force(connection)
    failures.update(connection, ids_suggesting(connection, taken_back), suggestion="")
    return skipped


def _corrections_in_force(connection: Connection) -> set[str]:
    return {correction.text for _, correction in corrections.all_corrections(connection)}


def _set_copies_apart(read: Sequence[ReadFile], present: Sequence[IndexedFile]) -> None:
    """A copy under another name is a capture of its own. One under the same name is not."""
    names = {file.failure_id: os.path.basename(file.path) for file in present}
    for file in sorted(read, key=lambda file: file.modified_at):
        name, own_id = os.path.basename(file.path), _id_as_copy(file)
        if own_id in names or names.setdefault(file.capture.id, name) != name:
            file.capture.id = file.failure.id = own_id


def _id_as_copy(file: ReadFile) -> str:
    return short_id(file.capture.id, os.path.basename(file.path))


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
    rows, their_sessions, present = {}, [], clock.present(connection, now)
    for failure_id, file in by_id.items():
        capture, project_id = file.capture, project_ids[file.project.key]
        failure = cap_failure(file.failure, present, before.get(failure_id))
        row = replace(
            StoredFailure(failure, project_id, captures.session_of(capture)[0]),
            call_key=sightings.call_key(capture),
            file=file.path,
            source=file.source,
            suggestion=capture.suggestion,
            is_trusted=file.is_trusted,
        )
        if old := before.get(failure_id):
            row = _with_history(row, old)
        else:
            session = cap_session(captures.session_of(capture)[1], present)
            agent = captures.agent_of(capture)
            their_sessions.append(StoredSession(row.session_id, session, project_id, agent))
        rows[failure_id] = row
    sessions.add_missing(connection, their_sessions)
    failures.save(connection, rows.values(), fingerprint.VERSION)
    pruned.remove(connection, rows)
    corrections.remove_of_failures(connection, before)
    for failure_id, file in by_id.items():
        earlier = before[failure_id].correction if failure_id in before else None
        if correction := _correction(file, earlier, now):
            correction = replace(correction, at=min(correction.at, present))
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


def _correction(file: ReadFile, earlier: Correction | None, now: float) -> Correction | None:
    capture, edited_at = file.capture, min(file.modified_at, now)
    if earlier and _was_reverted(file, earlier):
        return replace(earlier, fingerprint=file.failure.problem.fingerprint)
    if not capture.correction:
        return None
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


def _was_reverted(file: ReadFile, earlier: Correction) -> bool:
    """Whether git has put back the file as it was before `correct`, as a stash or a clone does."""
    is_older = (file.capture.corrected_at or 0) < earlier.at - _TIME_ROUNDING_S
    return is_older and not earlier.is_from_file and housekeeping.is_tracked(file.path)


def _follow_departures(
    connection: Connection, host: str, failure_ids: set[str], is_housekeeping: bool
) -> None:
    """Point each failure at a file that it has left. One with none goes, or lives on without."""
    paths = capture_files.of_failures(connection, failure_ids)
    # One that `prune` kept for its fix has given up its file already.
    stored = {
        key: one for key, one in failures.with_ids(connection, failure_ids).items() if one.file
    }
    fileless = stored.keys() - paths.keys()
    withdrawn = pruned.among(connection, fileless) if is_housekeeping else fileless
    remove_failures(connection, [stored[key] for key in sorted(withdrawn)])
    failures.update(connection, fileless - withdrawn, file="")
    moved = [key for key in paths if key in stored and stored[key].file not in paths[key]]
    for failure_id in moved:
        failures.update(connection, [failure_id], file=paths[failure_id][0])
    if moved:
        capture_files.mark_unread(connection, moved)
        capture_files.forget_folders(connection, host)
