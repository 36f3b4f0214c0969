"""Look at what a store holds. Looking never creates a store."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from oncebitten.errors import InputError
from oncebitten.model.failure import StoredFailure
from oncebitten.model.pattern import Learning, Pattern
from oncebitten.model.project import Project
from oncebitten.pipeline.capturing.folders import project_named as project_named
from oncebitten.pipeline.capturing.indexing import refresh as refresh
from oncebitten.recall.vetting import advice_for as advice_for
from oncebitten.recall.vetting import offered_correction as offered_correction
from oncebitten.recall.vetting import withheld_remedies as withheld_remedies
from oncebitten.recall.vetting import withheld_risk as withheld_risk
from oncebitten.store.counts import recovery, totals
from oncebitten.store.counts.recovery import Effects as Effects
from oncebitten.store.counts.recovery import Told as Told
from oncebitten.store.database import Database as Database
from oncebitten.store.rows import failures, learnings, merges, patterns, projects
from oncebitten.text.clean import clean

_OCCURRENCES_SHOWN = 5


@dataclass(frozen=True, slots=True)
class PatternDetail:
    pattern: Pattern
    project_id: int
    #: The latest first.
    learnings: list[Learning]
    failures: list[StoredFailure]
    #: More than one if it was merged.
    fingerprints: tuple[str, ...]
    #: How it has fared as a "hint" and in a "briefing".
    told: dict[str, recovery.Told]


def open_database() -> Database:
    """The database that ONCEBITTEN_DATABASE_URL names, else the one in ONCEBITTEN_HOME."""
    return Database()


def project_names(database: Database) -> list[str]:
    if not database.exists():
        return []
    with database.read() as connection:
        return sorted({project.name for project in projects.all_projects(connection).values()})


def list_patterns(database: Database, project: Project | None, now: float) -> list[Pattern]:
    """The patterns of one project, or of all, the most pressing first."""
    if not database.exists():
        return []
    with database.read() as connection:
        return patterns.of_projects(connection, project_ids(connection, project), now)


def list_failures(database: Database, project: Project | None, limit: int) -> list[StoredFailure]:
    """The latest first."""
    if not database.exists():
        return []
    with database.read() as connection:
        return failures.recent(connection, project_ids(connection, project), limit)


def search(
    database: Database,
    project: Project | None,
    groups: Sequence[Sequence[str]],
    limit: int,
    now: float,
) -> list[StoredFailure]:
    """Failures that hold a phrase of every group, once the index has caught up with the files."""
    refresh(database, now)
    if not database.exists():
        return []
    groups = [[clean(phrase) for phrase in group] for group in groups]
    with database.read() as connection:
        return failures.search(connection, project_ids(connection, project), groups, limit)


def find(
    database: Database, given: str, now: float, project: Project | None = None
) -> StoredFailure | PatternDetail:
    """The one failure or pattern, of one project or of any, that a person means.

    `given` is the start of an id or a fingerprint, or the name of a capture's file.
    """
    given = clean(given).strip()
    prefix = given.lower()
    found: list[StoredFailure | PatternDetail] = []
    if prefix and database.exists():
        with database.read() as connection:
            ids = project_ids(connection, project)
            name = os.path.basename(given).removesuffix(".md") + ".md"
            found += failures.with_prefix(connection, ids, prefix, 2) or failures.with_file_name(
                connection, ids, name
            )
            matches = patterns.with_prefix(connection, ids, prefix, now)
            for project_id, pattern in matches[:2]:
                where = project_id, pattern.fingerprint, _OCCURRENCES_SHOWN
                group = merges.group_of(connection, project_id, pattern.fingerprint)
                found.append(
                    PatternDetail(
                        pattern,
                        project_id,
                        learnings.of_pattern(connection, *where),
                        failures.of_pattern(connection, *where),
                        group,
                        recovery.told_in(connection, [project_id], group),
                    )
                )
    if len(found) > 1:
        raise InputError(
            f"More than one id starts with {prefix}.\nGive more of the id, or --project."
        )
    if not found:
        raise InputError(
            f"No failure or pattern has an id that starts with {prefix!r}.\n"
            "`oncebitten list` and `oncebitten patterns` show the ids."
        )
    return found[0]


def failures_of(database: Database, subject: StoredFailure | PatternDetail) -> list[StoredFailure]:
    """The failure itself, or all of a pattern's, the latest first."""
    if isinstance(subject, StoredFailure):
        return [subject]
    with database.read() as connection:
        return failures.of_pattern(connection, subject.project_id, subject.pattern.fingerprint)


def totals_of(database: Database, project: Project | None) -> totals.Totals:
    if not database.exists():
        return totals.Totals()
    with database.read() as connection:
        return totals.of_projects(connection, project_ids(connection, project))


def effects_in(database: Database, project: Project | None) -> recovery.Effects:
    if not database.exists():
        return recovery.Effects()
    with database.read() as connection:
        return recovery.of_projects(connection, project_ids(connection, project))


def withheld_because(stored: StoredFailure) -> str | None:
    """Why this failure's fix is kept from agents, if it is."""
    if stored.is_invalid:
        return "its lesson was marked wrong"
    if not stored.is_trusted:
        return "its file came with the repository; read it, then run `oncebitten trust`"
    if stored.learned_advice in stored.rejected:
        return withheld_risk(stored) or "a person rejected it"
    return withheld_risk(stored)


def own_failures(connection: Connection, project: Project | None) -> list[StoredFailure]:
    """Those of one project, without the global ones that `list` adds; or all. The latest first."""
    ids = project_ids(connection, project)
    return [stored for stored in failures.recent(connection, ids) if stored.project_id in ids]


def project_ids(connection: Connection, project: Project | None) -> list[int]:
    """The id of one project, if it is stored, or those of all."""
    if project is None:
        return list(projects.all_projects(connection))
    project_id = projects.find(connection, project)
    return [] if project_id is None else [project_id]
