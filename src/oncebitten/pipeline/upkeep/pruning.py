"""Delete old capture files, and keep what was learned from them."""

from __future__ import annotations

from dataclasses import dataclass, field

from oncebitten.model.failure import StoredFailure
from oncebitten.model.project import Project
from oncebitten.pipeline.capturing.indexing import index_captures
from oncebitten.pipeline.lessons.synthesis import synthesize
from oncebitten.pipeline.looking.browsing import project_ids
from oncebitten.store.captures import capture_editor
from oncebitten.store.database import Database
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
    paths = capture_files.paths_here(database, old)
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


def prune(database: Database, pruning: Pruning, now: float) -> None:
    if not pruning.captures:
        return
    with database.write() as connection:
        # A transcript may have shown a fix while the person was being asked.
        planned = failures.with_ids(connection, (stored.failure.id for stored in pruning.captures))
        kept = [failure_id for failure_id, stored in planned.items() if _is_evidence(stored)]
        corrections.remove_of_failures(connection, kept)
        failures.update(connection, kept, file="", source="project", suggestion="")
    # The database goes first, so that no process sees a file gone whose fix was to be kept.
    capture_editor.delete(pruning.files)
    index_captures(database, now)
    synthesize(database, now)


def _is_evidence(stored: StoredFailure) -> bool:
    """Advice is weighed by what worked, and by what did not."""
    return bool(stored.failure.fix or stored.failure.refuted)


def _pattern(stored: StoredFailure) -> tuple[int, str]:
    return stored.project_id, stored.failure.problem.fingerprint
