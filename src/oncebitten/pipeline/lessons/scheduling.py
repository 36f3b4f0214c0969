"""Run the six-hourly cycle and the weekly sweep when they are due, with no cron."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from oncebitten.errors import in_words
from oncebitten.model.pattern import DAY_S, HOUR_S
from oncebitten.pipeline.lessons import cycle, publishing
from oncebitten.pipeline.staleness import sweeping
from oncebitten.store.cycle_notes import Notes
from oncebitten.store.database import Database
from oncebitten.store.rows import jobs

_RETRY_S = HOUR_S


@dataclass(slots=True)
class Scheduled:
    ran: list[str] = field(default_factory=list)
    #: Why a job's last attempt failed, for as long as it has not run since.
    faults: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class _Attempt:
    at: float
    fault: str = ""


def run_due(database: Database, now: float) -> Scheduled:
    """Of the callers on all hosts, one does the work. A job that fails waits an hour."""
    if not database.exists():
        return Scheduled()
    with database.alone("schedule") as is_alone:
        return _run_due(database, now) if is_alone else Scheduled()


def is_anything_due(database: Database, now: float) -> bool:
    with database.read() as connection:
        runs = ((jobs.last_run(connection, job, now), interval_s) for job, interval_s, _ in _JOBS)
        return any(_is_due(last, interval_s, now) for last, interval_s in runs)


def _run_due(database: Database, now: float) -> Scheduled:
    scheduled = Scheduled()
    notes = Notes(database, "attempts", _Attempt)
    attempts = notes.read()
    for job, interval_s, run in _JOBS:
        with database.read() as connection:
            last = jobs.last_run(connection, job, now)
        attempt = attempts.get(job)
        if attempt and (attempt.at > now or (last is not None and last > attempt.at)):
            attempt = None
        is_resting = attempt is not None and now - attempt.at < _RETRY_S
        if _is_due(last, interval_s, now) and not is_resting:
            # Noted first, or a job that outlasts the learner would be begun at every turn.
            attempt = attempts[job] = _Attempt(now, "it was ended before it had finished.")
            notes.write(attempts)
            try:
                scheduled.warnings += run(database, now)
                scheduled.ran.append(job)
                attempt = _Attempt(now)
            except Exception as error:
                attempt = _Attempt(now, in_words(error))
            attempts[job] = attempt
            notes.write(attempts)
        if attempt and attempt.fault:
            scheduled.faults.append(
                f"the scheduled `{job}` failed: {attempt.fault} Run `oncebitten {job} --debug`."
            )
    scheduled.warnings = list(dict.fromkeys(scheduled.warnings))
    return scheduled


def _is_due(last: float | None, interval_s: int, now: float) -> bool:
    return last is None or now - last >= interval_s


def _sweep(database: Database, now: float) -> list[str]:
    sweeping.sweep(database, now)
    return publishing.republish(database, now)


def _cycle(database: Database, now: float) -> list[str]:
    return cycle.run_cycle(database, now).warnings


#: The sweep comes first, so that the cycle does not publish what is about to be retired.
_JOBS: tuple[tuple[jobs.Job, int, Callable[[Database, float], list[str]]], ...] = (
    ("sweep", 7 * DAY_S, _sweep),
    ("synthesize", 6 * HOUR_S, _cycle),
)
