"""The staleness sweep."""

from __future__ import annotations

from oncebitten.model.project import Project
from oncebitten.store.database import Database


def sweep(database: Database, now: float, project: Project | None = None) -> object:
    """Look at each checkout, mark what it has outgrown, synthesize, and record the run."""
    return None
