"""Learnings: one for each error of a session, kept in step with the failures."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Row, bindparam, select, tuple_

from oncebitten.core.failure import REPORT_TOOL, Failure, Fix, StoredFailure
from oncebitten.core.identity import error_key
from oncebitten.core.pattern import Learning
from oncebitten.core.text import shorten
from oncebitten.fixes.approval import agents_remedies
from oncebitten.fixes.gist import is_retry
from oncebitten.lessons import injections, llm_texts
from oncebitten.lessons.evidence import story_of
from oncebitten.lessons.findings import cause_of, is_finding
from oncebitten.lessons.memory import seals_of
from oncebitten.store import claims, failures, joins, notes, sessions, verdicts
from oncebitten.store.database import add_rows, in_batches
from oncebitten.store.listed import listed
from oncebitten.store.schema import hits, knowledge_patterns, session_learnings
from oncebitten.store.sql import rows_among
from oncebitten.store.touched import touch_learnings

_MAX_TRIED = 8
_RETRY_CONFIDENCE = 0.2
_CAUSES = {
    "setup": "something that the command needs was missing or not set up",
    "usage": "the tool was called in a way that it does not accept",
    "code": "the code under work was at fault",
    "transient": "a service or resource was not available at that moment",
    "unknown": "the output does not say",
}
#: What fixed an error says more of its cause than its text does.
_CAUSES_BY_FIX = {
    "directory": "it ran in the wrong folder",
    "reread": "the agent's picture of the file was out of date",
    "retry": "nothing lasting: it passed when run again unchanged",
    "setup": "a step that had to come first was missing",
}

_COLUMNS = {
    "agent": "agent_name",
    "at": "created_at",
    "last_at": "last_seen_at",
}
_FIELDS = {name: _COLUMNS.get(name, name) for name in Learning.__dataclass_fields__}
_KEY = ("session_id", "project_id", "fingerprint")
_Key = tuple[Any, ...]
#: A new learning of a pattern with a solution and this confidence is a hit, which the LLM is not
#: asked about. It is 0.8, less what a sum of floats may lack.
_TRUSTED_FROM = 0.8 - 1e-9
_THEIRS = session_learnings.c.session_id.in_(bindparam("ids", expanding=True))
_KEYS = select(*(session_learnings.c[name] for name in (*_KEY, "created_at"))).where(_THEIRS)
_DELETE = session_learnings.delete().where(_THEIRS)
_DELETE_ONE = session_learnings.delete().where(
    *(session_learnings.c[name] == bindparam(name) for name in _KEY)
)
_ERRORS = "SELECT id, session_id, fingerprint, tool FROM failures WHERE session_id IN :among"
_DROP_HIT = hits.delete().where(*(hits.c[name] == bindparam(name) for name in _KEY))
_PLACE = (knowledge_patterns.c.project_id, knowledge_patterns.c.fingerprint)
_TRUSTED = select(*_PLACE).where(
    knowledge_patterns.c.confidence >= _TRUSTED_FROM,
    knowledge_patterns.c.solution.is_not(None),
)

#: A shorter quotation may stand in the output of another error.
_MIN_QUOTED_CHARS = 16


# Keep the learnings in step with the failures that they are made from.


def rebuild_learnings(
    connection: Connection, session_ids: Collection[str], *, is_regrouped: bool = False
) -> None:
    """`is_regrouped`: no error is new, though some have another fingerprint."""
    if not session_ids:
        return
    claims.require(connection, session_ids)
    failures.expect_changes(connection)
    theirs = without_doubles(connection, failures.of_sessions(connection, session_ids))
    found = _by_session(connection, theirs, verdicts.merged_groups(connection) if theirs else {})
    _replace_learnings(connection, session_ids, found, is_regrouped=is_regrouped)
    sessions.remove_empty(connection, set(session_ids) - {one.session_id for one in theirs})


def rebuild_errors(
    connection: Connection, errors: Mapping[str, Collection[str]], *, is_regrouped: bool = False
) -> None:
    """As `rebuild_learnings`, but of each session only for these fingerprints."""
    claims.require(connection, errors)
    failures.unfold(connection, "session_id", errors)
    merged = verdicts.merged_groups(connection)
    grouped = {fingerprint for _, fingerprint in merged}
    # A merged error's learning is another's too, and a report may tell of any call.
    whole = {key for key, some in errors.items() if not grouped.isdisjoint(some)}
    rows = list(rows_among(connection, _ERRORS, errors))
    whole |= {session_id for _, session_id, _, tool in rows if tool == REPORT_TOOL}
    whole |= errors.keys() - {row[1] for row in rows}
    rebuild_learnings(connection, whole, is_regrouped=is_regrouped)
    only = {(key, one) for key in errors.keys() - whole for one in errors[key]}
    ids = [row[0] for row in rows if (row[1], row[2]) in only]
    found = _by_session(connection, failures.with_ids(connection, ids).values(), merged)
    _replace_learnings(
        connection, errors.keys() - whole, found, is_regrouped=is_regrouped, only=only
    )


def rebuild_patterns_learnings(connection: Connection, project_id: int, fingerprint: str) -> None:
    failures.expect_changes(connection)
    members = failures.of_pattern(connection, project_id, fingerprint)
    rebuild_learnings(connection, {stored.session_id for stored in members}, is_regrouped=True)


def remove_failures(connection: Connection, gone: Sequence[StoredFailure]) -> None:
    """Remove failures and all that was made of them. No transcript brings their calls back."""
    if gone:
        notes.renew_note(connection, "unerased")
        failures.remove(connection, (stored.failure.id for stored in gone))
        verdicts.add_forgotten(connection, (stored.call_key for stored in gone))
        errors = ((one.session_id, one.failure.problem.template) for one in gone)
        verdicts.add_forgotten(connection, (error_key(*error) for error in errors))
        llm_texts.remove_orphans(connection, gone)
        verdicts.remove_orphans(connection, "correction", "mark", "merge")
        # Only of these errors: a host also has rows about the fleet's, which it never met.
        for batch in in_batches(one.failure.problem.fingerprint for one in gone):
            injections.remove_orphan_uses(connection, batch)
            injections.remove_orphan_injections(connection, batch)
        _remove_orphan_approvals(connection, {one.project_id for one in gone if one.approved})
        joins.clear_shelves(connection)
        rebuild_learnings(connection, {stored.session_id for stored in gone})


def _remove_orphan_approvals(connection: Connection, project_ids: set[int]) -> None:
    """An approval that no failure shows could not be revoked."""
    for project_id in project_ids:
        left = failures.recent(connection, [project_id])
        shown = {
            seal for one in left for remedy in agents_remedies(one) for seal in seals_of(remedy)
        }
        given = verdicts.approved_seals(connection).get(project_id, frozenset())
        verdicts.remove_approvals(connection, project_id, given - shown)


def _by_session(
    connection: Connection,
    found: Iterable[StoredFailure],
    merged: Mapping[tuple[int, str], Sequence[str]],
) -> Mapping[tuple[str, int], Sequence[Learning]]:
    """The learnings of these failures by session and project, with what a model has added."""
    groups: dict[tuple[str, int], list[StoredFailure]] = {}
    for stored in found:
        groups.setdefault((stored.session_id, stored.project_id), []).append(stored)
    made = {place: _learnings(group, merged) for place, group in groups.items()}
    return llm_texts.overlay_analyses(connection, made)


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


# One learning for each distinct error of a session.


def learnings_of(failures: Sequence[Failure], agent: str) -> list[Learning]:
    """From one session's failures, oldest first."""
    groups: dict[str, list[Failure]] = {}
    for failure in failures:
        groups.setdefault(failure.problem.fingerprint, []).append(failure)
    return [_learning(group, agent) for group in groups.values()]


def _learning(group: list[Failure], agent: str) -> Learning:
    first, problem = group[0], group[0].problem
    fixes = [failure.fix for failure in group if failure.fix]
    fix = max(reversed(fixes), key=_confidence, default=None)
    tried = dict.fromkeys(attempt for failure in group for attempt in failure.tried)
    kind = _kind(fix, first.command) if fix else ""
    flaky = ("flaky",) if kind == "retry" else ()
    return Learning(
        fingerprint=problem.fingerprint,
        symptom=problem.headline,
        context=shorten(first.command, 200) + (f" (in {first.cwd})" if first.cwd else ""),
        tried=tuple(tried)[:_MAX_TRIED],
        failed_because=cause_of(first) or _CAUSES_BY_FIX.get(kind, _CAUSES[problem.cause]),
        solution=fix.summary if fix else None,
        confidence=_RETRY_CONFIDENCE if flaky else _confidence(fix),
        tags=tuple(dict.fromkeys((problem.category, *problem.tags, *flaky))),
        agent=agent,
        at=first.at,
        last_at=group[-1].at,
        wasted_calls=sum(failure.wasted_calls for failure in group),
        weak=problem.weak,
    )


def _kind(fix: Fix, command: str) -> str:
    is_told_retry = fix.kind == "reported" and not fix.remedy and is_retry(fix.summary, command)
    return "retry" if is_told_retry else fix.kind


def _confidence(fix: Fix | None) -> float:
    """How sure one session can make us of a solution: the fewer calls it took, the surer."""
    if fix is None:
        return 0.1
    if fix.kind == "retry":
        return _RETRY_CONFIDENCE
    if fix.kind == "reported":
        return 0.5 if fix.remedy else 0.3
    return (0.6 if fix.remedy else 0.3) + (0.2 if len(fix.call_ids) == 1 else 0.0)


# Learnings, as rows.


def _replace_learnings(
    connection: Connection,
    session_ids: Iterable[str],
    learnings: Mapping[tuple[str, int], Sequence[Learning]],
    *,
    is_regrouped: bool = False,
    only: Collection[tuple[str, str]] | None = None,
) -> None:
    """Make these, by session and project, all the learnings of the sessions, or of `only` some.

    A new one whose pattern is trusted already is a hit, unless it was only regrouped.
    """
    before: dict[_Key, float] = {}
    for batch in in_batches(session_ids):
        before |= {row[:-1]: row[-1] for row in connection.execute(_KEYS, {"ids": batch})}
        if before and only is None:
            connection.execute(_DELETE, {"ids": batch})
    if only is not None:
        before = {key: at for key, at in before.items() if (key[0], key[2]) in only}
    if only is not None and before:
        connection.execute(_DELETE_ONE, [dict(zip(_KEY, key, strict=True)) for key in before])
    rows = [
        {"session_id": session_id, "project_id": project_id}
        | {column: getattr(learning, name) for name, column in _FIELDS.items()}
        for (session_id, project_id), found in learnings.items()
        for learning in found
    ]
    add_rows(connection, session_learnings, rows)
    after = {(*place, one.fingerprint): one.at for place, some in learnings.items() for one in some}
    touch_learnings(connection, ((key[2], at) for key, at in (*before.items(), *after.items())))
    if gone := [dict(zip(_KEY, key, strict=True)) for key in before.keys() - after]:
        connection.execute(_DROP_HIT, gone)
    if not is_regrouped:
        _add_hits(connection, after.keys() - before)


def _add_hits(connection: Connection, new: Collection[_Key]) -> None:
    if not new:
        return
    places = select(listed(connection, _PLACE, {key[1:] for key in new}))
    trusted = set(map(tuple, connection.execute(_TRUSTED.where(tuple_(*_PLACE).in_(places)))))
    rows = [dict(zip(_KEY, key, strict=True)) for key in new if key[1:] in trusted]
    add_rows(connection, hits, rows, "skip")


def has_more_than(connection: Connection, count: int) -> bool:
    beyond = select(session_learnings.c.project_id).offset(count).limit(1)
    return connection.scalar(beyond) is not None


def of_pattern(
    connection: Connection, project_id: int, fingerprint: str, limit: int
) -> list[Learning]:
    """The latest first."""
    query = (
        select(session_learnings)
        .filter_by(project_id=project_id, fingerprint=fingerprint)
        .order_by(session_learnings.c.created_at.desc())
        .limit(limit)
    )
    return [_learning_in_row(row) for row in connection.execute(query)]


def _learning_in_row(row: Row[Any]) -> Learning:
    values = {name: getattr(row, column) for name, column in _FIELDS.items()}
    values.update(tried=tuple(row.tried), tags=tuple(row.tags))
    return Learning(**values)


# Count an error once where a session's report and its calls both tell of it.


def without_doubles(connection: Connection, found: Sequence[StoredFailure]) -> list[StoredFailure]:
    """Remove the reported errors that a call shows, and give the failures that are left.

    The call takes over the correction, and the solution if no fix was seen.
    """
    reported = [one for one in found if one.failure.tool == REPORT_TOOL]
    if not reported:
        return list(found)
    left = {one.failure.id: one for one in found}
    calls: dict[str, list[str]] = {}
    for one in found:
        if one.failure.tool != REPORT_TOOL and not is_finding(one.failure):
            calls.setdefault(one.session_id, []).append(one.failure.id)
    doubles, solved = [], []
    for claim in reported:
        twins = _twins(claim.failure, [left[one] for one in calls.get(claim.session_id, ())])
        if not twins:
            continue
        doubles.append(left.pop(claim.failure.id).failure.id)
        last = twins[-1]
        if claim.failure.fix and not any(one.failure.fix for one in twins):
            fix = claim.failure.fix
            is_other = last.failure.problem.fingerprint != claim.failure.problem.fingerprint
            if claim.is_ruled_out and is_other:  # the mark stays with its pattern
                fix = replace(fix, remedy=None)
            last = replace(last, failure=replace(last.failure, fix=fix))
            left[last.failure.id] = last
            solved.append(last)
        if given := claim.correction or claim.pattern_correction:
            given = replace(given, fingerprint=last.failure.problem.fingerprint)
            verdicts.add_pattern_correction(connection, last.project_id, given)
    failures.remove(connection, doubles)
    failures.update_outcomes(connection, [one.failure for one in solved])
    return list(left.values())


def _twins(claim: Failure, calls: Sequence[StoredFailure]) -> list[StoredFailure]:
    """A report may quote one line of an error, too little to give the same fingerprint."""
    quoted = " ".join(claim.output.split())
    return (
        [one for one in calls if one.failure.problem.fingerprint == claim.problem.fingerprint]
        or [one for one in calls if one.failure.problem.template == claim.problem.template]
        or [
            one
            for one in calls
            if len(quoted) >= _MIN_QUOTED_CHARS and quoted in " ".join(one.failure.output.split())
        ]
    )
