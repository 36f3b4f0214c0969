"""Read patterns, failures and totals. Reading never creates a store."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy import Connection, func, select

from oncebitten.browse import advice_effects
from oncebitten.browse.fast_list import FailurePage, Find, are_as_indexed, offered_fix
from oncebitten.core.errors import InputError, OncebittenError
from oncebitten.core.failure import StoredFailure
from oncebitten.core.pattern import Learning, Pattern
from oncebitten.core.project import Project
from oncebitten.core.skipped import Skipped
from oncebitten.core.text import clean, shorten
from oncebitten.ingest.captures.index import fill_search_index, take_in_captures
from oncebitten.lessons import learnings, patterns
from oncebitten.lessons.served import served_failures, served_patterns
from oncebitten.store import failures as store_failures
from oncebitten.store import pruned, verdicts
from oncebitten.store.captures import capture_files
from oncebitten.store.database import Database
from oncebitten.store.failures import IS_CALL, of_pattern, visible_in, with_file_name, with_prefix
from oncebitten.store.fast.projects import project_ids
from oncebitten.store.schema import knowledge_patterns, sessions
from oncebitten.store.schema import verdicts as verdict_rows

_OCCURRENCES_SHOWN = 5


# Counts of what is stored.


@dataclass(frozen=True, slots=True)
class Totals:
    failures: int = 0
    #: Those with a file, and how many of them are in each kind of folder.
    captures: int = 0
    project_captures: int = 0
    global_captures: int = 0
    fixes: int = 0
    sessions: int = 0
    first_at: float | None = None
    last_at: float | None = None
    corrections: int = 0
    patterns: int = 0
    patterns_with_fix: int = 0
    #: Failures, the most first.
    by_program: dict[str, int] = field(default_factory=dict)
    by_agent: dict[str, int] = field(default_factory=dict)


def _totals_in(connection: Connection, project_ids: Sequence[int]) -> Totals:
    """The totals over the failures that `list` shows."""
    failures, count = pruned.every_failure(connection), func.count()
    visible, has_file = visible_in(project_ids) & IS_CALL, failures.c.file != ""
    counts = select(
        count.label("failures"),
        count.filter(has_file).label("captures"),
        count.filter(has_file & (failures.c.source == "project")).label("project_captures"),
        count.filter(has_file & (failures.c.source == "global")).label("global_captures"),
        func.count(failures.c.solution).label("fixes"),
        func.count(failures.c.session_id.distinct()).label("sessions"),
        func.min(failures.c.captured_at).label("first_at"),
        func.max(failures.c.captured_at).label("last_at"),
    ).where(visible)
    patterns = select(
        count.label("patterns"),
        func.count(knowledge_patterns.c.solution).label("patterns_with_fix"),
    ).where(knowledge_patterns.c.project_id.in_(project_ids))
    corrected = select(count.label("corrections")).where(
        verdict_rows.c.kind == "correction",
        verdict_rows.c.project_id.in_(project_ids)
        | verdict_rows.c.detail.in_(select(failures.c.id).where(visible)),
    )
    values: dict[str, Any] = {}
    for query in (counts, patterns, corrected):
        values |= dict(connection.execute(query).mappings().one())
    with_sessions = failures.join(sessions, sessions.c.id == failures.c.session_id)
    for name, column in (("by_program", failures.c.program), ("by_agent", sessions.c.agent_name)):
        grouped = select(column, count).select_from(with_sessions).group_by(column)
        rows = connection.execute(
            grouped.where(visible, column != "").order_by(count.desc(), column)
        )
        values[name] = {row[0]: row[1] for row in rows}
    return Totals(**values)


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
    told: dict[str, advice_effects.AdviceCounts]


#: What a correction or another verdict is about.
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


def look(database: Database, find: Find, now: float, *, is_search: bool = False) -> FailurePage:
    """The full path behind `fast_list.fast_page`: it first indexes the changed captures."""
    host, skipped = capture_files.this_host(database), []
    for is_quick in (True, False):
        skipped += take_in_captures(database, now, is_quick=is_quick).skipped
        if is_search:
            fill_search_index(database)
        found = find(database)
        if not is_quick or are_as_indexed(database, host, found):
            break
    return page_of(database, found, skipped)


def page_of(database: Database, found: list[StoredFailure], skipped: list[Skipped]) -> FailurePage:
    try:
        return FailurePage.of(database, found, list(dict.fromkeys(skipped)))
    except OncebittenError as damage:  # the hook gives no advice either
        skipped.append(Skipped("the advice", str(damage)))
        return FailurePage(found, [], database.location, list(dict.fromkeys(skipped)))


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
            by_id = with_prefix(connection, ids, prefix, 2)
            matches = patterns.with_prefix(connection, ids, prefix, now)
            if not (by_id or matches):  # that reads every failure
                name = os.path.basename(given).removesuffix(".md") + ".md"
                by_id = with_file_name(connection, ids, name)
            found += _served(connection, by_id)
            found += (_detail(connection, *match) for match in matches[:2])
    if len(found) > 1:
        choices = "".join(f"\n  {_in_a_line(one)}" for one in found)
        raise InputError(
            f"More than one id starts with {prefix}.\n"
            f"Give more of the id, or --project. Among them are:{choices}"
        )
    if not found:
        where = f" of the project {project.name}" if project else ""
        raise UnknownIdError(
            f"No failure or pattern{where} has an id that starts with {prefix!r}.\n"
            "`oncebitten patterns --all` and `oncebitten list --all` show the ids."
        )
    return found[0]


def _in_a_line(subject: Subject) -> str:
    if isinstance(subject, StoredFailure):
        project, error = subject.project, subject.failure.problem.headline
    else:
        project, error = subject.pattern.project, subject.pattern.symptom
    return f"{id_of(subject)}  {project}  {shorten(error, 60)}"


def _detail(connection: Connection, project_id: int, pattern: Pattern) -> PatternDetail:
    place = project_id, pattern.fingerprint
    learned = learnings.of_pattern(connection, *place, _OCCURRENCES_SHOWN)
    latest = _served(connection, of_pattern(connection, *place, _OCCURRENCES_SHOWN))
    (served,) = served_patterns(connection, [pattern])
    if (
        pattern.withheld
        or served != pattern
        or any(one.is_ruled_out or one.rejected for one in latest)
    ):
        offered = map(offered_fix, _served(connection, of_pattern(connection, *place)))
        allowed = {fix.summary for fix in offered if fix}
        learned = [
            one if one.solution in allowed else replace(one, solution=None) for one in learned
        ]
    group = verdicts.group_of(connection, *place)
    told = advice_effects.told_in(connection, [project_id], group)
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
        return of_pattern(connection, subject.project_id, subject.pattern.fingerprint)


def totals_of(database: Database, project: Project | None) -> Totals:
    if not database.exists():
        return Totals()
    with database.read() as connection:
        return _totals_in(connection, project_ids(connection, project))


def effects_in(database: Database, project: Project | None) -> advice_effects.Effects:
    if not database.exists():
        return advice_effects.Effects()
    with database.read() as connection:
        return advice_effects.of_projects(connection, project_ids(connection, project))


def own_failures(connection: Connection, project: Project | None) -> list[StoredFailure]:
    """A project's failures without the global ones that `list` adds, or all; the latest first."""
    ids = project_ids(connection, project)
    return [stored for stored in store_failures.recent(connection, ids) if stored.project_id in ids]
