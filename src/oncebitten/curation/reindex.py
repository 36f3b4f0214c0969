"""Diagnose all that is stored again, at a person's request."""

from __future__ import annotations

from oncebitten.browse.subjects import own_failures
from oncebitten.core.project import Project
from oncebitten.ingest.captures.edits import align_files
from oncebitten.ingest.captures.index import index_captures
from oncebitten.ingest.captures.regroup import Regrouped, regroup, rereadings
from oncebitten.lessons.synthesis import synthesize
from oncebitten.store.database import Database


def reindex(
    database: Database, project: Project | None, now: float, *, dry_run: bool = False
) -> Regrouped:
    """Diagnose one project's failures again or, with no project, the whole store's."""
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
