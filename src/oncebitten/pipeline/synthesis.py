"""Bring the patterns up to date with the learnings and the clock."""

from __future__ import annotations

from itertools import groupby

from oncebitten.learn.identity import pattern_id
from oncebitten.learn.patterns import pattern_of
from oncebitten.recall.memory import Memory
from oncebitten.store import failures, learnings, patterns, projects
from oncebitten.store.database import Database


def synthesize(database: Database, now: float) -> None:
    with database.write() as connection:
        known = projects.all_projects(connection)
        memory = Memory(failures.outcomes(connection))
        found = []
        for (project_id, fingerprint), rows in groupby(
            learnings.by_pattern(connection), key=lambda row: (row[0], row[1].fingerprint)
        ):
            lesson = next(memory.own_lessons(project_id, fingerprint), None)
            solution = lesson.remedy.advice if lesson else None
            occurrences = [learning for _, learning in rows]
            place = pattern_id(project_id, fingerprint), known[project_id].name
            found.append((project_id, pattern_of(*place, occurrences, solution, now)))
        patterns.save(connection, found)
