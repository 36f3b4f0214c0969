"""Keep scores in step with the clock between one synthesis and the next."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from oncebitten.clients.transcripts import stamp
from oncebitten.learn.patterns import scored_at
from oncebitten.model.pattern import HOUR_S, Pattern
from oncebitten.model.thresholds import Thresholds
from oncebitten.pipeline.lessons.synthesis import synthesize, thresholds_of
from oncebitten.store import snapshot
from oncebitten.store.cycle_notes import Notes
from oncebitten.store.database import Database
from oncebitten.store.home import home_folder
from oncebitten.store.rows import projects


def rescore_if_old(database: Database, now: float) -> None:
    """For a store that no agent has used lately. A shared one has its cycles."""
    if database.is_shared or not database.exists():
        return
    path = snapshot.path_in(home_folder())
    if not os.path.exists(path) or now - os.path.getmtime(path) > HOUR_S:
        synthesize(database, now)


class Freshness:
    """Spares a `learn` that finds nothing new the synthesis, within an hour of its last one."""

    def __init__(self, database: Database) -> None:
        # Other hosts write to a shared store.
        self._is_shared, self._is_spoilt = database.is_shared, False
        #: The time for which a snapshot was made, by that file's stamp.
        self._notes = Notes(database, "learned", float)

    def holds(self, now: float) -> bool:
        at = self._notes.read().get(_snapshot_stamp())
        return not self._is_spoilt and at is not None and 0 <= now - at <= HOUR_S

    def spoil(self) -> None:
        """Before anything is stored, so that a run which is then stopped is made up for."""
        self._is_spoilt = True
        self._note({})

    def renew(self, now: float) -> None:
        self._note({} if self._is_shared else {_snapshot_stamp(): now})

    def _note(self, times: dict[str, float]) -> None:
        with suppress(OSError):
            self._notes.write(times)


def _snapshot_stamp() -> str:
    return stamp(Path(snapshot.path_in(home_folder())))


def as_of(database: Database, patterns: Sequence[Pattern], now: float) -> list[Pattern]:
    """As a synthesis at that moment would score them, the most pressing first. Stores nothing."""
    if not patterns:
        return []
    with database.read() as connection:
        limits = {
            one.name: thresholds_of(one) for one in projects.all_projects(connection).values()
        }
    days = (limits.get(one.project, Thresholds()).unmatched_days for one in patterns)
    found = (scored_at(pattern, now, limit) for pattern, limit in zip(patterns, days, strict=True))
    return sorted(found, key=lambda pattern: -pattern.priority)
