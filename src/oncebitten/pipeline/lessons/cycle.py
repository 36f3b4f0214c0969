"""One whole Tier 3 cycle: index, score, sum up, publish, and say what has changed."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import get_args

from oncebitten.model.pattern import Pattern, PatternStatus
from oncebitten.model.project import Project
from oncebitten.model.session import Skipped
from oncebitten.pipeline.advising.served import served_patterns
from oncebitten.pipeline.capturing.indexing import index_captures
from oncebitten.pipeline.lessons.publishing import Published, publish
from oncebitten.pipeline.lessons.synthesis import synthesize
from oncebitten.pipeline.llm.summarising import summarise
from oncebitten.store.cycle_notes import Notes
from oncebitten.store.database import Database
from oncebitten.store.plain.projects import project_ids
from oncebitten.store.rows import jobs
from oncebitten.store.rows.published import patterns_by_project

_NEWSWORTHY = ("validated", "stale")


@dataclass(slots=True)
class Cycle:
    #: The most pressing of each project first.
    patterns: list[Pattern] = field(default_factory=list)
    #: Those that have become validated or stale since the previous cycle.
    news: list[Pattern] = field(default_factory=list)
    published: Published = field(default_factory=Published)
    skipped: list[Skipped] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def by_status(self) -> dict[str, int]:
        counts = Counter(pattern.status for pattern in self.patterns)
        return {status: counts[status] for status in get_args(PatternStatus)}

    @property
    def incidents(self) -> list[Pattern]:
        return [pattern for pattern in self.patterns if pattern.windows.is_incident]

    def newly(self, status: PatternStatus) -> list[Pattern]:
        return [pattern for pattern in self.news if pattern.status == status]


def run_cycle(database: Database, now: float, project: Project | None = None) -> Cycle:
    """Every project is scored; `project` narrows what is published and reported.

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
            synthesize(database, now)
            job: jobs.Job = "synthesize one project" if project else "synthesize"
            with database.write() as connection:
                run_id = jobs.record(connection, job, now)
            warnings = summarise(database, run_id, now)
            cycle.published = publish(database, now, project)
            cycle.warnings = list(dict.fromkeys(warnings + cycle.published.warnings))
        else:
            cycle.warnings = ["Another cycle is running on this store, so this one did nothing."]
    _compare(database, chosen, now, cycle)
    return cycle


def _compare(database: Database, chosen: list[int], now: float, cycle: Cycle) -> None:
    """The table won't do as the earlier state: every command that learns also synthesizes."""
    notes = Notes(database, "statuses", dict[str, str])
    with notes.locked():
        statuses = notes.read()
        found = dict(cycle.published.patterns)
        with database.read() as connection:
            unread = [project_id for project_id in chosen if project_id not in found]
            for project_id, some in patterns_by_project(connection, unread, now).items():
                found[project_id] = served_patterns(connection, some)
        for project_id in chosen:
            before = statuses.get(str(project_id), {})
            notable = [one for one in found.get(project_id, ()) if one.status in _NEWSWORTHY]
            cycle.patterns += found.get(project_id, ())
            cycle.news += [one for one in notable if before.get(one.id) != one.status]
            statuses[str(project_id)] = {one.id: one.status for one in notable}
        notes.write(statuses)
