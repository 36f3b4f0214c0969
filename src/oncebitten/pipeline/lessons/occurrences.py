"""Keep the learnings in step with the failures that they are made from."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace

from sqlalchemy import Connection

from oncebitten.learn.identity import error_key
from oncebitten.learn.learnings import learnings_of
from oncebitten.model.failure import Failure, StoredFailure
from oncebitten.model.pattern import Learning
from oncebitten.pipeline.reports.doubles import without_doubles
from oncebitten.recall.evidence import story_of
from oncebitten.recall.vetting import agents_remedies, seal_of
from oncebitten.store.database import in_batches
from oncebitten.store.rows import (
    analyses,
    approvals,
    corrections,
    failures,
    forgotten,
    injections,
    learnings,
    llm_texts,
    marks,
    merges,
    sessions,
    store_notes,
    uses,
)


def rebuild_learnings(
    connection: Connection, session_ids: Collection[str], *, is_regrouped: bool = False
) -> None:
    """`is_regrouped`: no error is new, though some have another fingerprint."""
    if not session_ids:
        return
    groups: dict[tuple[str, int], list[StoredFailure]] = {}
    for stored in without_doubles(connection, failures.of_sessions(connection, session_ids)):
        groups.setdefault((stored.session_id, stored.project_id), []).append(stored)
    merged = merges.groups(connection) if groups else {}
    found = {place: _learnings(group, merged) for place, group in groups.items()}
    found = analyses.overlay(connection, found)
    learnings.replace(connection, session_ids, found, is_regrouped=is_regrouped)
    sessions.remove_empty(connection, set(session_ids) - {session_id for session_id, _ in groups})


def rebuild_patterns_learnings(connection: Connection, project_id: int, fingerprint: str) -> None:
    members = failures.of_pattern(connection, project_id, fingerprint)
    rebuild_learnings(connection, {stored.session_id for stored in members}, is_regrouped=True)


def remove_failures(connection: Connection, gone: Sequence[StoredFailure]) -> None:
    """Remove failures and all that was made of them. No transcript brings their calls back."""
    if gone:
        store_notes.renew(connection, "unerased")
        failures.remove(connection, (stored.failure.id for stored in gone))
        forgotten.add(connection, (stored.call_key for stored in gone))
        errors = ((one.session_id, one.failure.problem.template) for one in gone)
        forgotten.add(connection, (error_key(*error) for error in errors))
        llm_texts.remove_orphans(connection, gone)
        for table in (corrections, marks, merges):
            table.remove_orphans(connection)
        # Only of these errors: a host also has rows about the fleet's, which it never met.
        for batch in in_batches(one.failure.problem.fingerprint for one in gone):
            uses.remove_orphans(connection, batch)
            injections.remove_orphans(connection, batch)
        _remove_orphan_approvals(connection, {one.project_id for one in gone if one.approved})
        rebuild_learnings(connection, {stored.session_id for stored in gone})


def _remove_orphan_approvals(connection: Connection, project_ids: set[int]) -> None:
    """An approval that no failure shows could not be revoked."""
    for project_id in project_ids:
        left = failures.recent(connection, [project_id])
        shown = {seal_of(remedy) for stored in left for remedy in agents_remedies(stored)}
        given = approvals.by_project(connection).get(project_id, frozenset())
        approvals.remove(connection, project_id, given - shown)


def _learnings(
    group: Sequence[StoredFailure], merged: Mapping[tuple[int, str], Sequence[str]]
) -> list[Learning]:
    counted = [_in_pattern(stored, merged) for stored in group]
    members: dict[str, list[Failure]] = {}
    for failure, stored in zip(counted, group, strict=True):
        members.setdefault(failure.problem.fingerprint, []).append(stored.failure)
    found = learnings_of(counted, group[0].agent)
    return [replace(one, story=story_of(members[one.fingerprint])) for one in found]


def _in_pattern(stored: StoredFailure, merged: Mapping[tuple[int, str], Sequence[str]]) -> Failure:
    """The failure, under the fingerprint of the pattern that it counts towards."""
    group = merged.get((stored.project_id, stored.failure.problem.fingerprint))
    if not group:
        return stored.failure
    problem = copy(stored.failure.problem)
    problem.fingerprint = group[0]
    return replace(stored.failure, problem=problem)
