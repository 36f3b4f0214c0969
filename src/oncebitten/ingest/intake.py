"""The one way in: every source stores its failures through `ingest`, which keeps the learnings."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

from sqlalchemy import Connection

from oncebitten.core.failure import StoredFailure
from oncebitten.core.files import home_folder
from oncebitten.diagnose import fingerprint
from oncebitten.ingest.costs.audit import Entry, HourlySpend, save_sessions
from oncebitten.ingest.costs.prices import Prices
from oncebitten.ingest.deduplicate import withdraw
from oncebitten.ingest.future_times import cap_failure
from oncebitten.lessons.findings import is_finding
from oncebitten.lessons.learnings import rebuild_errors, rebuild_learnings
from oncebitten.store import database, failures, verdicts
from oncebitten.store.sql import in_lists

#: Their failures are in memory together.
_SESSIONS_AT_ONCE = 500


@contextmanager
def ingest(
    connection: Connection,
    now: float = 0,
    *,
    is_regrouped: bool = False,
    prices: Prices | None = None,
) -> Iterator[Intake]:
    """Yield an Intake within a write transaction, then rebuild the touched sessions' learnings.

    `is_regrouped`: no error is new, so none counts as a hit on a pattern that is trusted. The
    lessons that it touches are noted in `store.touched`, and the caller then runs `refresh`. With
    its own `prices`, nothing is written outside the database.
    """
    failures.expect_changes(connection)
    intake = Intake(connection, now, is_regrouped, prices or Prices(home_folder()))
    yield intake
    if prices is None:
        intake.prices.keep()
    intake.renew_failures(intake.hours.settle(connection))
    intake.rebuild_learnings()


class Intake:
    """Stores what a source gives it, and notes the sessions that this has touched."""

    def __init__(
        self, connection: Connection, now: float, is_regrouped: bool, prices: Prices
    ) -> None:
        self.connection, self._now, self._is_regrouped = connection, now, is_regrouped
        self.prices, self.hours = prices, HourlySpend()
        #: Session ids. A source adds those whose failures it has changed in place, or removed.
        self.touched: set[str] = set()
        #: By session, the errors that have changed, where the rest of it has not.
        self._errors: dict[str, set[str]] = {}

    @cached_property
    def present(self) -> float:
        """The current time by the store's clock. No later time is stored."""
        return database.present(self.connection, self._now)

    def rebuild_learnings(self) -> None:
        """Rebuild the sessions touched so far. A reported error is merged into a matching call."""
        for some in in_lists(sorted(self.touched), _SESSIONS_AT_ONCE):
            rebuild_learnings(self.connection, some, is_regrouped=self._is_regrouped)
        errors = {key: some for key, some in self._errors.items() if key not in self.touched}
        for some in in_lists(sorted(errors), _SESSIONS_AT_ONCE):
            only = {key: errors[key] for key in some}
            rebuild_errors(self.connection, only, is_regrouped=self._is_regrouped)
        self.touched.clear()
        self._errors.clear()

    def note_change(self, stored: StoredFailure) -> None:
        """Have the learning of this failure's error rebuilt, and no other of its session."""
        self._errors.setdefault(stored.session_id, set()).add(stored.failure.problem.fingerprint)

    def save_sessions(self, entries: Sequence[Entry]) -> None:
        """Store sessions with their spending, loops and burns. Updates the entries."""
        self.renew_failures(save_sessions(self.connection, entries, self.present, self.hours))

    def save_failures(self, found: Collection[StoredFailure]) -> None:
        """Upsert failures by id."""
        failures.save(self.connection, found, fingerprint.VERSION)
        self.touched.update(one.session_id for one in found)

    def add_failures(self, found: Collection[StoredFailure]) -> None:
        """As `save_failures`, for those of sessions that are otherwise as they were."""
        failures.save(self.connection, found, fingerprint.VERSION)
        for one in found:
            self.note_change(one)

    def renew_failures(self, wanted: Mapping[str, StoredFailure | None]) -> None:
        """Upsert each failure under its id, or remove it where the value is None.

        This is for failures that are made again whenever their source changes: findings and
        reported errors. What was forgotten stays out, and no correction is lost.
        """
        if not wanted:
            return
        connection = self.connection
        before = failures.with_ids(connection, wanted)
        rows = {
            key: replace(one, failure=cap_failure(one.failure, self.present, before.get(key)))
            for key, one in wanted.items()
            if one
        }
        gone = verdicts.forgotten_among(
            connection, [*rows, *(one.call_key for one in rows.values())]
        )
        changed = [
            one
            for key, one in rows.items()
            if gone.isdisjoint((key, one.call_key)) and not _is_same(before.get(key), one)
        ]
        failures.save(connection, changed, fingerprint.VERSION)
        replaced = [(before[one.failure.id], one) for one in changed if one.failure.id in before]
        _carry_corrections(connection, [(old, new.project_id) for old, new in replaced])
        dropped = [one for key, one in before.items() if key not in rows]
        _drop(connection, dropped)
        for one in (*changed, *dropped, *(old for old, _ in replaced)):
            if is_finding(one.failure):  # a session's cost changes with each turn
                self.note_change(one)
            else:
                self.touched.add(one.session_id)

    def move_failures(self, project_ids: Mapping[str, int]) -> None:
        """Move these sessions' failures to these projects. One with a capture file stays put."""
        moving = [
            (one, project_ids[one.session_id])
            for one in failures.of_sessions(self.connection, project_ids)
            if not one.file and one.project_id != project_ids[one.session_id]
        ]
        for project_id in {project_id for _, project_id in moving}:
            ids = (one.failure.id for one, target in moving if target == project_id)
            failures.update(self.connection, ids, project_id=project_id)
        _carry_corrections(self.connection, moving)


def _is_same(old: StoredFailure | None, new: StoredFailure) -> bool:
    return (
        old is not None
        and (old.project_id, old.session_id) == (new.project_id, new.session_id)
        and vars(old.failure.problem) == vars(new.failure.problem)
        and replace(old.failure, problem=new.failure.problem) == new.failure
    )


def _carry_corrections(connection: Connection, moved: Iterable[tuple[StoredFailure, int]]) -> None:
    for old, project_id in moved:
        if old.project_id == project_id:
            continue
        if old.correction:
            verdicts.remove_corrections(connection, [old.failure.id])
            verdicts.save_correction(connection, project_id, old.failure.id, old.correction)
        if shared := old.pattern_correction:
            verdicts.add_pattern_correction(connection, project_id, shared)
            if not failures.has_others(connection, old):
                taken_back = replace(shared, text="")
                verdicts.save_correction(
                    connection, old.project_id, verdicts.WHOLE_PATTERN, taken_back
                )


def _drop(connection: Connection, dropped: Sequence[StoredFailure]) -> None:
    """Remove failures, but keep a corrected pattern's last, or its correction would be lost."""
    corrected = [one for one in dropped if one.correction or one.pattern_correction]
    failures.remove(connection, (one.failure.id for one in dropped if one not in corrected))
    for stored in corrected:
        if failures.has_others(connection, stored):
            withdraw(connection, stored)
