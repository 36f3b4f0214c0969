"""Read the capture files that have changed, and store what they hold."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

from sqlalchemy import Connection

from oncebitten.core import workers
from oncebitten.core.capture import Capture
from oncebitten.core.digest import short_id
from oncebitten.core.documents import UnreadableError
from oncebitten.core.errors import InputError, OncebittenError
from oncebitten.core.failure import (
    MAX_CORRECTION_CHARS,
    Correction,
    Failure,
    StoredFailure,
    is_placeholder,
)
from oncebitten.core.project import Project
from oncebitten.core.skipped import Skipped
from oncebitten.core.text import clean
from oncebitten.core.workers import reading_pool, worker_count
from oncebitten.ingest import deduplicate
from oncebitten.ingest.captures import deletions
from oncebitten.ingest.captures import failures as capture_failures
from oncebitten.ingest.captures.edits import ids_suggesting
from oncebitten.ingest.captures.freshness import Differences
from oncebitten.ingest.future_times import cap_failure, cap_session
from oncebitten.ingest.intake import Intake
from oncebitten.lessons.learnings import remove_failures
from oncebitten.store import failures, origins, projects, pruned, sessions, verdicts
from oncebitten.store.captures import capture_files, terraphim
from oncebitten.store.captures import reader as capture_reader
from oncebitten.store.captures.folders import Folder, Folders, project_of
from oncebitten.store.captures.stamps import stamp_of
from oncebitten.store.fast import capture_files as indexed_files
from oncebitten.store.fast.capture_files import IndexedFile
from oncebitten.store.origins import subject_of
from oncebitten.store.sessions import StoredSession

#: The files that one transaction stores.
BATCH = 1000
#: Below this many files, starting the workers takes longer than they save.
MIN_SHARED = 4000
_Job = list[tuple[Folder, str]]

_TIME_ROUNDING_S = 0.001


# Reading, in batches. This part never opens the database.


@dataclass(slots=True)
class ReadFile:
    """A capture file that is new or has changed. Redacted."""

    path: str
    stamp: str
    modified_at: float
    source: str
    project: Project
    capture: Capture
    failure: Failure
    is_trusted: bool = True


@dataclass(slots=True)
class Batch:
    #: How many files were tried.
    size: int
    read: list[ReadFile] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def count_to_read(found: Sequence[Differences]) -> int:
    return sum(len(one.new) + len(one.edited) for one in found)


def read_changed(found: Sequence[Differences]) -> Generator[Batch, None, None]:
    files = (pair for one in found for pair in _oldest_first(one))
    jobs = iter(lambda: list(islice(files, BATCH)), [])
    if workers.is_interactive() and count_to_read(found) >= MIN_SHARED:
        yield from _in_workers(jobs)
    yield from map(_read_batch, jobs)


def _oldest_first(found: Differences) -> Iterator[tuple[Folder, str]]:
    """Yield the changed files oldest first, so that an original keeps its id, not its copy."""

    def changed_at(name: str) -> float:
        with suppress(OSError):
            return os.path.getmtime(os.path.join(found.folder.path, name))
        return 0

    names = found.new + [os.path.basename(file.path) for file in found.edited]
    if len(names) > BATCH:  # within a batch, they are put in order when they are stored
        names.sort(key=changed_at)
    return ((found.folder, os.path.join(found.folder.path, name)) for name in names)


def _in_workers(jobs: Iterator[_Job]) -> Iterator[Batch]:
    """Read the jobs in worker processes. If none can start, `jobs` is left unconsumed."""
    workers = worker_count()
    with reading_pool(workers, "captures") as pool:
        if pool is None:
            return
        ahead = deque(pool.submit(_read_batch, job) for job in islice(jobs, workers + 1))
        while ahead:
            yield ahead.popleft().result()
            ahead.extend(pool.submit(_read_batch, job) for job in islice(jobs, 1))


def _read_batch(job: _Job) -> Batch:
    folders, batch = Folders(), Batch(len(job))
    advising: dict[Folder, list[ReadFile]] = {}
    for folder, path in job:
        if file := _read(path, folder, folders, batch.skipped):
            batch.read.append(file)
            if file.capture.correction or file.capture.suggestion:
                advising.setdefault(folder, []).append(file)
    for folder, files in advising.items():
        untrusted = folders.untrusted(folder, [file.path for file in files])
        for file in files:
            file.is_trusted = file.path not in untrusted
    return batch


def _read(path: str, folder: Folder, folders: Folders, skipped: list[Skipped]) -> ReadFile | None:
    # Terraphim's configuration may have both tools write to one folder.
    if terraphim.is_theirs(path) or (stamp := stamp_of(path)) is None:
        return None
    try:
        if clean(path) != path:
            raise UnreadableError("its name is not plain text; rename it")
        capture = capture_reader.read(path)
        if capture is None:
            return None
        # A file that came with a repository may not name another project.
        project = folder.project or project_of(capture)
        capture = capture_failures.redacted(capture, folders.redactor(project.root))
        modified_at = capture_reader.modified_at(path)
    except (UnreadableError, OncebittenError) as error:
        skipped.append(Skipped(clean(path), str(error).partition("\n")[0]))
        return None
    if len(capture.correction) > MAX_CORRECTION_CHARS:
        reason = (
            f"its correction may not fit in a hint; cut it to {MAX_CORRECTION_CHARS} characters"
        )
        skipped.append(Skipped(path, reason))
    elif is_placeholder(capture.correction):
        skipped.append(Skipped(path, "its correction names no fix, so it is not served; write one"))
    failure = capture_failures.failure_of(capture)
    return ReadFile(path, stamp, modified_at, folder.source, project, capture, failure)


# Store what was read of capture files, and follow those that are gone.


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
    intake: Intake,
    host: str,
    changes: Changes,
    known: Mapping[str, IndexedFile],
    missing: Collection[str],
    now: float,
) -> list[Skipped]:
    """Store the changes, and remove from `changes` what was not stored.

    `known` has the index rows of the files that were read, and `missing` the paths that are gone,
    in this batch or a later one.
    """
    connection = intake.connection
    skipped: list[Skipped] = []
    said = _corrections_in_force(connection)
    ids = [one for file in changes.read for one in (file.capture.id, _id_as_copy(file))]
    present = indexed_files.of_failures(connection, host, ids)
    _give_copies_own_ids(changes.read, [file for file in present if file.path not in missing])
    changes.read = _not_forgotten(connection, changes.read, skipped)
    project_ids = _project_ids(connection, changes.read, skipped)
    changes.read = [file for file in changes.read if file.project.key in project_ids]
    capture_files.remove(connection, host, (file.path for file in changes.gone))
    files = [IndexedFile(file.path, file.stamp, file.failure.id) for file in changes.read]
    capture_files.save(connection, host, files)
    _store(intake, changes.read, project_ids, now)
    left = changes.gone + [known[file.path] for file in files if file.path in known]
    _relink_or_remove(connection, host, {f.failure_id for f in left}, changes.is_housekeeping)
    for failure_id, is_trusted in changes.trust.items():
        failures.update(connection, [failure_id], is_trusted=is_trusted)
    taken_back = said - _corrections_in_force(connection)
    failures.update(connection, ids_suggesting(connection, taken_back), suggestion="")
    return skipped


def _corrections_in_force(connection: Connection) -> set[str]:
    return {correction.text for _, correction in verdicts.served_corrections(connection)}


def _give_copies_own_ids(read: Sequence[ReadFile], present: Sequence[IndexedFile]) -> None:
    """Give a copy under another file name its own id. One under the same name keeps the id."""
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
    gone = verdicts.forgotten_among(connection, (file.failure.id for file in read))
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
    intake: Intake, read: Sequence[ReadFile], project_ids: Mapping[str, int], now: float
) -> None:
    connection, present = intake.connection, intake.present
    by_id = {file.failure.id: file for file in sorted(read, key=lambda file: file.modified_at)}
    before = failures.with_ids(connection, by_id)
    rows, their_sessions = {}, []
    for failure_id, file in by_id.items():
        capture, project_id = file.capture, project_ids[file.project.key]
        failure = cap_failure(file.failure, present, before.get(failure_id))
        row = replace(
            StoredFailure(failure, project_id, capture_failures.session_of(capture)[0]),
            call_key=deduplicate.call_key(capture),
            file=file.path,
            source=file.source,
            suggestion=capture.suggestion,
            is_trusted=file.is_trusted,
        )
        if old := before.get(failure_id):
            row = _with_history(row, old)
        else:
            session = cap_session(capture_failures.session_of(capture)[1], present)
            agent = capture_failures.agent_of(capture)
            their_sessions.append(StoredSession(row.session_id, session, project_id, agent))
        rows[failure_id] = row
    sessions.add_missing(connection, their_sessions)
    ran_in = {rows[key].session_id: file.project for key, file in reversed(by_id.items())}
    origins.note(connection, ran_in, overwrite=False)
    origins.note(connection, {subject_of("failures", k): one.project for k, one in by_id.items()})
    intake.add_failures(rows.values())
    for old in before.values():  # the file may now tell of another error
        intake.note_change(old)
    pruned.remove(connection, rows)
    verdicts.remove_corrections(connection, before)
    for failure_id, file in by_id.items():
        earlier = before[failure_id].correction if failure_id in before else None
        if correction := _correction(file, earlier, now):
            correction = replace(correction, at=min(correction.at, present))
            verdicts.save_correction(
                connection, rows[failure_id].project_id, failure_id, correction
            )
    new = [(by_id[one].capture, row) for one, row in rows.items() if one not in before]
    intake.touched |= deduplicate.absorb_transcripts(connection, new)


def _with_history(row: StoredFailure, old: StoredFailure) -> StoredFailure:
    """Keep what a transcript has added, which the file does not hold."""
    outcome = {
        name: getattr(old.failure, name) for name in ("fix", "tried", "refuted", "wasted_calls")
    }
    failure = replace(row.failure, **outcome)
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
    return is_older and not earlier.is_from_file and deletions.is_tracked(file.path)


def _relink_or_remove(
    connection: Connection, host: str, failure_ids: set[str], is_housekeeping: bool
) -> None:
    """Point each failure at one of its remaining files.

    One with none is removed or, after housekeeping, kept without a file.
    """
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
