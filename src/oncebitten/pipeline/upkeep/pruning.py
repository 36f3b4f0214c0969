"""Delete old capture files, and keep what was learned from them."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import Connection

from oncebitten.errors import NoRoomError
from oncebitten.model.failure import StoredFailure
from oncebitten.model.project import Project
from oncebitten.pipeline.capturing.indexing import index_captures
from oncebitten.pipeline.lessons.publishing import republish
from oncebitten.pipeline.lessons.synthesis import synthesize
from oncebitten.store.captures import capture_editor
from oncebitten.store.captures.listing import stamp_of
from oncebitten.store.database import Database
from oncebitten.store.plain.files import at_paths
from oncebitten.store.plain.projects import project_ids
from oncebitten.store.rows import capture_files, corrections, failures


@dataclass(slots=True)
class Pruning:
    """What pruning would do."""

    #: The captures to delete, and their files.
    captures: list[StoredFailure] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    #: How many are old enough, but stay for a correction's sake.
    spared: int = 0
    corrections_lost: int = 0

    @property
    def fixes_kept(self) -> int:
        return sum(stored.failure.fix is not None for stored in self.captures)


def plan(
    database: Database, project: Project | None, before: float, *, include_corrected: bool
) -> Pruning:
    """For the captures that `list` shows, and whose files are here."""
    pruning = Pruning()
    if not database.exists():
        return pruning
    with database.read() as connection:
        found = failures.recent(connection, project_ids(connection, project))
    old = {stored.failure.id for stored in found if stored.failure.at < before}
    paths = _as_indexed(database, capture_files.paths_here(database, old))
    # A pattern's own correction lasts only while the pattern has a failure.
    held = {
        _pattern(stored)
        for stored in found
        if stored.failure.id not in paths
        or _is_evidence(stored)
        or (stored.correction and not include_corrected)
    }
    for stored in found:
        if stored.failure.id in paths:
            holds_pattern = bool(stored.pattern_correction) and _pattern(stored) not in held
            at_stake = bool(stored.correction) + holds_pattern
            held.add(_pattern(stored))
            if at_stake and not include_corrected:
                pruning.spared += 1
            else:
                pruning.captures.append(stored)
                pruning.files += paths[stored.failure.id]
                pruning.corrections_lost += at_stake
    return pruning


def prune(database: Database, pruning: Pruning, now: float) -> list[str]:
    """Returns warnings. With nothing to delete, it finishes what a killed run left undone."""
    if not database.exists():
        return []
    try:
        _keep_evidence(database, pruning)
    except NoRoomError:  # make some, from the files whose failures go with them
        with database.read() as connection:
            kept = set(_evidence_in(connection, pruning))
        ids = {stored.failure.id for stored in pruning.captures} - kept
        paths = capture_files.paths_here(database, ids).values()
        capture_editor.delete(path for files in paths for path in files)
        _keep_evidence(database, pruning)
    # The database goes first, so that no process sees a file gone whose fix was to be kept.
    capture_editor.delete(pruning.files)
    index_captures(database, now)
    synthesize(database, now)
    warnings = republish(database, now)
    if pruning.captures:
        with suppress(NoRoomError):  # that takes room for a second copy of the database
            database.scrub()
    return warnings


def _as_indexed(database: Database, paths: dict[str, list[str]]) -> dict[str, list[str]]:
    """A file that has changed since, as on a full disk, may hold a correction."""
    host = capture_files.this_host(database)
    with database.read() as connection:
        files = at_paths(connection, host, (path for some in paths.values() for path in some))
    return {
        failure_id: theirs
        for failure_id, theirs in paths.items()
        if all(path in files and files[path].stamp == stamp_of(path) for path in theirs)
    }


def _keep_evidence(database: Database, pruning: Pruning) -> None:
    with database.write() as connection:
        kept = _evidence_in(connection, pruning)
        corrections.remove_of_failures(connection, kept)
        failures.update(connection, kept, file="", source="project", suggestion="")


def _evidence_in(connection: Connection, pruning: Pruning) -> list[str]:
    """A transcript may have shown a fix while the person was being asked."""
    planned = failures.with_ids(connection, (stored.failure.id for stored in pruning.captures))
    return [failure_id for failure_id, stored in planned.items() if _is_evidence(stored)]


def _is_evidence(stored: StoredFailure) -> bool:
    """Advice is weighed by what worked, and by what did not."""
    return bool(stored.failure.fix or stored.failure.refuted)


def _pattern(stored: StoredFailure) -> tuple[int, str]:
    return stored.project_id, stored.failure.problem.fingerprint
