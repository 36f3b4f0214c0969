"""Keep scores in step with the clock between one synthesis and the next."""

from __future__ import annotations

import os
from collections.abc import Sequence

from oncebitten.learn.patterns import scored_at
from oncebitten.model.pattern import HOUR_S, Pattern
from oncebitten.model.thresholds import Thresholds
from oncebitten.pipeline.lessons.synthesis import synthesize, thresholds_of
from oncebitten.store import snapshot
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
