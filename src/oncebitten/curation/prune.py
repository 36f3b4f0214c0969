"""Delete old capture files, and keep what was learned from them. A fleet loses nothing."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import Connection

from oncebitten.core.errors import NoRoomError
from oncebitten.core.failure import StoredFailure
from oncebitten.core.project import Project
from oncebitten.curation.retention import look_again
from oncebitten.ingest.captures.index import index_captures
from oncebitten.lessons.erasure import erase
from oncebitten.store import failures, notes, outbox, pruned, verdicts
from oncebitten.store.captures import capture_files
from oncebitten.store.captures import editor as capture_editor
from oncebitten.store.captures.stamps import stamp_of
from oncebitten.store.database import Database
from oncebitten.store.fast.capture_files import at_paths
from oncebitten.store.fast.projects import project_ids


@dataclass(slots=True)
class Pruning:
    """What pruning would do."""

    #: The captures to delete, and their files.
    captures: list[StoredFailure] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    #: How many are old enough, but are kept because a correction would be lost.
    spared: int = 0
    corrections_lost: int = 0

    @property
    def fixes_kept(self) -> int:
        return sum(stored.failure.fix is not None for stored in self.captures)


def plan(
    database: Database, project: Project | None, before: float, *, include_corrected: bool
) -> Pruning:
    """Plan the pruning of the captures that `list` shows and whose files are on this host."""
    pruning = Pruning()
    if not database.exists():
        return pruning
    with database.read() as connection:
        found = failures.captured_before(connection, project_ids(connection, project), before)
        old = {stored.failure.id for stored in found}
        corrected = {_pattern(stored) for stored in found if stored.pattern_correction}
        members = (one for place in corrected for one in failures.of_pattern(connection, *place))
        found += {one.failure.id: one for one in members if one.failure.id not in old}.values()
        fleets = _needed_by_fleet(database, connection, found)
    paths = _as_indexed(database, capture_files.paths_here(database, old))
    # A pattern's own correction lasts only while the pattern has a failure.
    held = {
        _pattern(stored)
        for stored in found
        if stored.failure.id not in paths
        or stored.failure.id in fleets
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
                pruning.corrections_lost += 0 if stored.failure.id in fleets else at_stake
    return pruning


def prune(database: Database, pruning: Pruning, now: float) -> list[str]:
    """Carry out a plan, and return warnings. An empty plan finishes a killed run's work."""
    if not database.exists():
        return []
    try:
        _record(database, pruning)
    except NoRoomError:  # make some, from the files whose failures go with them
        with database.read() as connection:
            ids = [stored.failure.id for stored in _partition(database, connection, pruning)[2]]
        paths = capture_files.paths_here(database, ids).values()
        capture_editor.delete(path for files in paths for path in files)
        _record(database, pruning)
    # The database goes first, so that no process sees a file gone whose failure was to be kept.
    capture_editor.delete(pruning.files)
    index_captures(database, now)
    look_again(database)
    warnings: list[str] = []
    with suppress(NoRoomError):  # that takes room for a second copy of the database
        erase(database, now, warnings)
    return warnings


def _as_indexed(database: Database, paths: dict[str, list[str]]) -> dict[str, list[str]]:
    """Keep the captures whose files are unchanged since they were indexed.

    A change that is not indexed, as on a full disk, may be a correction.
    """
    host = capture_files.this_host(database)
    with database.read() as connection:
        files = at_paths(connection, host, (path for some in paths.values() for path in some))
    return {
        failure_id: theirs
        for failure_id, theirs in paths.items()
        if all(path in files and files[path].stamp == stamp_of(path) for path in theirs)
    }


def _record(database: Database, pruning: Pruning) -> None:
    with database.write() as connection:
        whole, evidence, leaving = _partition(database, connection, pruning)
        verdicts.remove_corrections(connection, evidence)
        failures.update(connection, whole, file="")
        failures.update(connection, evidence, file="", source="project", suggestion="")
        pruned.add(connection, leaving)
        if evidence:
            notes.renew_note(connection, "unerased")


def _partition(
    database: Database, connection: Connection, pruning: Pruning
) -> tuple[set[str], set[str], list[StoredFailure]]:
    """Split the captures: the ids to keep whole, the ids to keep as evidence, and the rest.

    They are read again: a transcript may have shown a fix while the person was being asked.
    """
    ids = (stored.failure.id for stored in pruning.captures)
    planned = list(failures.with_ids(connection, ids).values())
    whole = _needed_by_fleet(database, connection, planned)
    rest = [stored for stored in planned if stored.failure.id not in whole]
    evidence = {stored.failure.id for stored in rest if _is_evidence(stored)}
    return whole, evidence, [stored for stored in rest if stored.failure.id not in evidence]


def _needed_by_fleet(
    database: Database, connection: Connection, found: Sequence[StoredFailure]
) -> set[str]:
    """The ids of the failures whose rows a fleet still needs.

    A shared database is the fleet's record. A server has its own copy, but not of what is yet to be
    sent, and it keeps a host's verdict on an error only for as long as the host repeats it.
    """
    if database.is_shared:
        return {stored.failure.id for stored in found}
    if not outbox.link_of(connection):
        return set()
    unsent = outbox.unsent_sessions(connection)
    ruled_on = {one.place for one in verdicts.about(connection, set(map(_pattern, found))).values()}
    return {
        stored.failure.id
        for stored in found
        if stored.session_id in unsent or _pattern(stored) in ruled_on
    }


def _is_evidence(stored: StoredFailure) -> bool:
    """Whether the failure shows what worked or what did not, by which advice is weighed."""
    return bool(stored.failure.fix or stored.failure.refuted)


def _pattern(stored: StoredFailure) -> tuple[int, str]:
    return stored.project_id, stored.failure.problem.fingerprint
