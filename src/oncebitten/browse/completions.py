"""Ids for tab completion."""

from __future__ import annotations

from oncebitten.core.project import Project
from oncebitten.lessons import patterns
from oncebitten.store import failures
from oncebitten.store.database import Database
from oncebitten.store.fast.projects import project_ids


def ids(database: Database, project: Project, begun: str, limit: int, now: float) -> dict[str, str]:
    """Map ids to their errors: those that start with `begun`, else the most pressing patterns'."""
    if not database.exists():
        return {}
    with database.read() as connection:
        if not begun:
            own = project_ids(connection, project) or project_ids(connection, None)
            pressing = patterns.of_projects(connection, own, now, limit=limit)
            return {one.id: one.symptom for one in pressing}
        every = project_ids(connection, None)
        alike = patterns.with_prefix(connection, every, begun, now)[:limit]
        failed = (one.failure for one in failures.with_prefix(connection, every, begun, limit))
    found = {one.id: one.symptom for _, one in alike}
    return found | {one.id: one.problem.headline for one in failed}
