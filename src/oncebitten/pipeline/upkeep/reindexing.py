"""Diagnose all that is stored again, at a person's request."""

from __future__ import annotations

from oncebitten.model.project import Project
from oncebitten.pipeline.capturing.indexing import index_captures
from oncebitten.pipeline.capturing.rewriting import align_files
from oncebitten.pipeline.lessons.synthesis import synthesize
from oncebitten.pipeline.looking.browsing import own_failures
from oncebitten.pipeline.upkeep.regrouping import Regrouped, regroup, rereadings
from oncebitten.store.database import Database


def reindex(
    database: Database, project: Project | None, now: float, *, dry_run: bool = False
) -> Regrouped:
    """One project's failures, or with none the whole store's."""
    indexed = None if dry_run else index_captures(database, now)
    if not database.exists():
        return Regrouped()
    with (database.read if dry_run else database.write)() as connection:
        found = rereadings(own_failures(connection, project))
        if not dry_run:
            regroup(connection, found)
    done = Regrouped.of(found)
    if indexed:
        # Those of an older version were done as the files were indexed.
        done.add(indexed.upgraded)
        done.skipped += align_files(database, {stored.failure.id for stored, _ in found})
        done.skipped += index_captures(database, now).skipped
        synthesize(database, now)
    return done
