"""The Tier 3 cycle, and the schedule on which it and the sweep run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import get_args

from oncebitten.core.errors import in_words
from oncebitten.core.pattern import DAY_S, HOUR_S, Pattern, PatternStatus
from oncebitten.core.project import Project
from oncebitten.core.skipped import Skipped
from oncebitten.curation.retention import fold_old
from oncebitten.ingest.captures.index import index_captures
from oncebitten.lessons import statuses
from oncebitten.lessons.erasure import erase_for_hosts
from oncebitten.lessons.publish import files
from oncebitten.lessons.publish.files import Published, publish
from oncebitten.lessons.synthesis import refresh
from oncebitten.llm.summaries import summarise
from oncebitten.staleness import sweep
from oncebitten.store import jobs
from oncebitten.store.database import Database
from oncebitten.store.fast.projects import project_ids
from oncebitten.store.notes import HostNotes

_NEWSWORTHY: tuple[PatternStatus, ...] = ("validated", "stale")

_RETRY_S = HOUR_S


# One whole Tier 3 cycle: index, score, sum up, publish, and say what has changed.


@dataclass(slots=True)
class Cycle:
    #: How many patterns have each status.
    counts: Counter[str] = field(default_factory=Counter)
    #: The most pressing of each project first.
    incidents: list[Pattern] = field(default_factory=list)
    #: Those that have become validated or stale since the previous cycle.
    news: list[Pattern] = field(default_factory=list)
    published: Published = field(default_factory=Published)
    #: How many learnings were folded into sums.
    folded: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def by_status(self) -> dict[str, int]:
        return {status: self.counts[status] for status in get_args(PatternStatus)}

    def newly(self, status: PatternStatus) -> list[Pattern]:
        return [pattern for pattern in self.news if pattern.status == status]


def run_cycle(database: Database, now: float, project: Project | None = None) -> Cycle:
    """Run one cycle. Every project is scored; `project` narrows what is published and reported.

    With nothing to index, no store is created.
    """
    cycle = Cycle(skipped=index_captures(database, now).skipped)
    if not database.exists():
        return cycle
    with database.read() as connection:
        chosen = project_ids(connection, project)
    if project and not chosen:
        return cycle
    with database.alone("cycle") as is_alone:
        if is_alone:
            refresh(database, now, rereads_settings=True)
            erase_for_hosts(database)
            job: jobs.Job = "synthesize one project" if project else "synthesize"
            with database.write() as connection:
                run_id = jobs.record(connection, job, now)
            warnings = summarise(database, run_id, now)
            cycle.published = publish(database, project)
            cycle.warnings = list(dict.fromkeys(warnings + cycle.published.warnings))
            cycle.folded = fold_old(database, chosen, now)
        else:
            cycle.warnings = ["Another cycle is running on this store, so this one did nothing."]
    _compare(database, chosen, now, cycle)
    return cycle


def _compare(database: Database, chosen: list[int], now: float, cycle: Cycle) -> None:
    """Fill in how the patterns stand, and which have changed status since the last cycle.

    The earlier statuses are kept in a file, because every command that learns updates the table.
    """
    notes = HostNotes(database, "statuses", dict[str, str])
    with notes.locked(), database.read() as connection:
        noted, news = notes.read(), set[str]()
        for project_id, notable in statuses.having(connection, chosen, _NEWSWORTHY).items():
            before, noted[str(project_id)] = noted.get(str(project_id), {}), notable
            news.update(key for key, status in notable.items() if before.get(key) != status)
        incidents = statuses.incident_ids(connection, chosen, now)
        named = statuses.served(connection, news | incidents, now)
        cycle.counts = statuses.counts(connection, chosen)
        cycle.incidents = [one for one in named if one.id in incidents]
        cycle.news = [one for one in named if one.id in news]
        notes.write(noted)


# Run the six-hourly cycle and the weekly sweep when they are due, with no cron.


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
    """Run the jobs that are due, in one process of all hosts. A failed job waits an hour."""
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
    notes = HostNotes(database, "attempts", _Attempt)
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
    sweep.sweep(database, now)
    return files.republish(database)


def _cycle(database: Database, now: float) -> list[str]:
    return run_cycle(database, now).warnings


#: The sweep comes first, so that the cycle does not publish what is about to be retired.
_JOBS: tuple[tuple[jobs.Job, int, Callable[[Database, float], list[str]]], ...] = (
    ("sweep", 7 * DAY_S, _sweep),
    ("synthesize", 6 * HOUR_S, _cycle),
)
