"""Bring the patterns, and the hook's snapshot, up to date with what is stored and the clock."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from itertools import groupby

from sqlalchemy import Connection

from oncebitten.learn.identity import pattern_id
from oncebitten.learn.patterns import pattern_of
from oncebitten.model.project import Project
from oncebitten.recall.lookup import project_key
from oncebitten.recall.memory import Memory
from oncebitten.store import (
    approvals,
    corrections,
    failures,
    learnings,
    merges,
    patterns,
    projects,
    snapshot,
)
from oncebitten.store.database import Database
from oncebitten.store.home import home_folder


def synthesize(database: Database, now: float) -> None:
    with database.write() as connection:
        known = projects.all_projects(connection)
        memory = memory_of(connection)
        found = []
        for (project_id, fingerprint), rows in groupby(
            learnings.by_pattern(connection), key=lambda row: (row[0], row[1].fingerprint)
        ):
            lesson = memory.best_lesson(project_id, fingerprint)
            pattern = pattern_of(
                pattern_id(project_id, fingerprint),
                known[project_id].name,
                [learning for _, learning in rows],
                lesson.remedy.advice if lesson else None,
                now,
                is_corrected=lesson is not None and lesson.scope == "person",
            )
            risk = memory.withheld_risk(project_id, fingerprint)
            found.append((project_id, replace(pattern, withheld=risk)))
        patterns.save(connection, found)
        # Under the database's lock, so that an older snapshot never replaces a newer one.
        lessons = {key: [one.as_plain() for one in some] for key, some in memory.all_lessons()}
        snapshot.write(home_folder(), lessons | _aliases(known))


def memory_of(connection: Connection) -> Memory:
    memory = Memory(
        failures.outcomes(connection), approvals.by_project(connection), merges.groups(connection)
    )
    for project_id, correction in corrections.all_corrections(connection):
        memory.correct(project_id, correction)
    return memory


def _aliases(known: dict[int, Project]) -> dict[str, int]:
    """Each way in which the hook may know a project, where it is unambiguous."""
    pairs = [
        (alias, project_id)
        for project_id, project in known.items()
        for alias in {project.key, project.root, f"alias:{project.name}"}
    ]
    uses = Counter(alias for alias, _ in pairs)
    return {project_key(alias): number for alias, number in pairs if alias and uses[alias] == 1}
