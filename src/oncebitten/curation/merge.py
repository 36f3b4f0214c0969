"""Join two patterns that a person knows are one, or take them apart again."""

from __future__ import annotations

from sqlalchemy import Connection

from oncebitten.browse.subjects import Subject, latest_of
from oncebitten.core.errors import InputError
from oncebitten.core.failure import StoredFailure
from oncebitten.core.identity import pattern_id
from oncebitten.lessons.learnings import rebuild_patterns_learnings
from oncebitten.lessons.synthesis import refresh
from oncebitten.store import failures, verdicts
from oncebitten.store.database import Database


def merge(database: Database, first: Subject, second: Subject, now: float) -> str:
    """Merge two patterns, and return the id of the result, which is the first's.

    A failure stands for its pattern.
    """
    one, other = latest_of(first), latest_of(second)
    if one.project_id != other.project_id:
        raise InputError(
            f"one pattern is in {one.project}, and the other in {other.project}.\n"
            "Nothing was changed. To share a fix between projects, use `correct --global`."
        )
    for problem in (one.failure.problem, other.failure.problem):
        if problem.weak:
            raise InputError(
                f'"{problem.headline}" says too little to stand for one cause.\n'
                "Nothing was changed. Use `oncebitten correct` to advise on its command."
            )
    with database.write() as connection:
        groups = _group(connection, one), _group(connection, other)
        if groups[0] == groups[1]:
            raise InputError(
                "both ids are of one pattern already.\n"
                "Nothing was changed. `oncebitten patterns` shows the ids."
            )
        verdicts.merge(connection, one.project_id, [group[0] for group in groups])
        rebuild_patterns_learnings(connection, one.project_id, groups[0][0])
    refresh(database, now)
    return pattern_id(one.project_id, groups[0][0])


def unmerge(database: Database, subject: Subject, now: float) -> list[str]:
    """Split a merged pattern, and return the ids of its parts."""
    stored = latest_of(subject)
    project_id = stored.project_id
    with database.write() as connection:
        group = _group(connection, stored)
        if len(group) == 1:
            raise InputError(
                "this pattern is not a merged one.\n"
                "Nothing was changed. `oncebitten show ID` says whether one is."
            )
        verdicts.unmerge(connection, project_id, group[0])
        left = [one for one in group if failures.of_pattern(connection, project_id, one, 1)]
        for fingerprint in left:
            rebuild_patterns_learnings(connection, project_id, fingerprint)
    refresh(database, now)
    return [pattern_id(project_id, fingerprint) for fingerprint in left]


def _group(connection: Connection, stored: StoredFailure) -> tuple[str, ...]:
    return verdicts.group_of(connection, stored.project_id, stored.failure.problem.fingerprint)
