"""Look at what a store holds. Looking never creates a store."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from oncebitten.errors import InputError, OncebittenError
from oncebitten.model.failure import StoredFailure
from oncebitten.model.pattern import Learning, Pattern
from oncebitten.model.project import Project
from oncebitten.model.session import Skipped
from oncebitten.pipeline.advising.served import served_failures, served_patterns
from oncebitten.pipeline.capturing.indexing import refresh
from oncebitten.pipeline.capturing.search_indexing import fill_search_index
from oncebitten.pipeline.looking.glancing import (
    Find,
    Sight,
    are_as_indexed,
    offered_fix,
)
from oncebitten.store.counts import recovery, totals
from oncebitten.store.counts.recovery import Effects as Effects
from oncebitten.store.database import Database as Database
from oncebitten.store.plain.projects import project_ids
from oncebitten.store.rows import capture_files, failures, learnings, merges, patterns
from oncebitten.text.clean import clean

_OCCURRENCES_SHOWN = 5


class UnknownIdError(InputError):
    """No failure or pattern has the id that was given."""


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


#: What a person's or an agent's word is about.
Subject = StoredFailure | PatternDetail


def id_of(subject: Subject) -> str:
    return subject.failure.id if isinstance(subject, StoredFailure) else subject.pattern.id


def latest_of(subject: Subject) -> StoredFailure:
    return subject if isinstance(subject, StoredFailure) else subject.failures[0]


def open_database() -> Database:
    """The database that ONCEBITTEN_DATABASE_URL names, else the one in ONCEBITTEN_HOME."""
    return Database()


def list_patterns(database: Database, project: Project | None, now: float) -> list[Pattern]:
    """The patterns of one project, or of all, the most pressing first."""
    if not database.exists():
        return []
    with database.read() as connection:
        found = patterns.of_projects(connection, project_ids(connection, project), now)
        return served_patterns(connection, found)


def look(database: Database, find: Find, now: float, *, is_search: bool = False) -> Sight:
    """What `glance` gives, the long way: after a quick look at the capture files."""
    host, skipped = capture_files.this_host(database), []
    for is_quick in (True, False):
        skipped += refresh(database, now, is_quick=is_quick).skipped
        if is_search:
            fill_search_index(database)
        found = find(database)
        if not is_quick or are_as_indexed(database, host, found):
            break
    try:
        return Sight.of(database, found, list(dict.fromkeys(skipped)))
    except OncebittenError as damage:  # the hook gives no advice either
        skipped.append(Skipped("the advice", str(damage)))
        return Sight(found, [], database.location, list(dict.fromkeys(skipped)))


def find(database: Database, given: str, now: float, project: Project | None = None) -> Subject:
    """The one failure or pattern, of one project or of any, that a person means.

    `given` is the start of an id or a fingerprint, or the name of a capture's file.
    """
    given = clean(given).strip()
    prefix = given.lower()
    found: list[Subject] = []
    if prefix and database.exists():
        with database.read() as connection:
            ids = project_ids(connection, project)
            name = os.path.basename(given).removesuffix(".md") + ".md"
            by_id = failures.with_prefix(connection, ids, prefix, 2)
            found += _served(connection, by_id or failures.with_file_name(connection, ids, name))
            matches = patterns.with_prefix(connection, ids, prefix, now)
            found += (_detail(connection, *match) for match in matches[:2])
    if len(found) > 1:
        raise InputError(
            f"More than one id starts with {prefix}.\nGive more of the id, or --project."
        )
    if not found:
        raise UnknownIdError(
            f"No failure or pattern has an id that starts with {prefix!r}.\n"
            "`oncebitten list` and `oncebitten patterns` show the ids."
        )
    return found[0]


def _detail(connection: Connection, project_id: int, pattern: Pattern) -> PatternDetail:
    place = project_id, pattern.fingerprint
    learned = learnings.of_pattern(connection, *place, _OCCURRENCES_SHOWN)
    latest = _served(connection, failures.of_pattern(connection, *place, _OCCURRENCES_SHOWN))
    (served,) = served_patterns(connection, [pattern])
    if (
        pattern.withheld
        or served != pattern
        or any(one.is_ruled_out or one.rejected for one in latest)
    ):
        offered = map(offered_fix, _served(connection, failures.of_pattern(connection, *place)))
        allowed = {fix.summary for fix in offered if fix}
        learned = [
            one if one.solution in allowed else replace(one, solution=None) for one in learned
        ]
    group = merges.group_of(connection, *place)
    told = recovery.told_in(connection, [project_id], group)
    return PatternDetail(served, project_id, learned, latest, group, told)


def _served(connection: Connection, found: list[StoredFailure]) -> list[StoredFailure]:
    with suppress(OncebittenError):  # with a damaged snapshot, the hook gives no advice either
        return served_failures(connection, found)
    return found


def failures_of(database: Database, subject: Subject) -> list[StoredFailure]:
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


def own_failures(connection: Connection, project: Project | None) -> list[StoredFailure]:
    """Those of one project, without the global ones that `list` adds; or all. The latest first."""
    ids = project_ids(connection, project)
    return [stored for stored in failures.recent(connection, ids) if stored.project_id in ids]
