"""Counts of what agents were told, and of how they fared with and without it.

They are no measure of savings: the repeats with a hint and those without are different sessions.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, and_, exists, func, select

from oncebitten.store.pruned import every_learning
from oncebitten.store.schema import injections, knowledge_patterns, sessions


@dataclass(frozen=True, slots=True)
class AdviceCounts:
    """Lessons given in one way. Only one that was judged can be counted as more than given."""

    given: int = 0
    sessions: int = 0
    tokens: int = 0
    judged: int = 0
    matched: int = 0
    followed: int = 0
    worked: int = 0
    failed: int = 0


@dataclass(frozen=True, slots=True)
class Recoveries:
    """Repeats that were got past, and the calls from the failure to the call that worked."""

    repeats: int = 0
    calls: int = 0


@dataclass(frozen=True, slots=True)
class Effects:
    #: Occurrences of an error after its first, and those of them that were given a hint.
    repeats: int = 0
    repeats_answered: int = 0
    #: Over the errors that have advice, so that like is compared with like.
    with_hint: Recoveries = Recoveries()
    without_hint: Recoveries = Recoveries()
    hints: AdviceCounts = field(default_factory=AdviceCounts)
    briefings: AdviceCounts = field(default_factory=AdviceCounts)


def of_projects(connection: Connection, project_ids: Sequence[int]) -> Effects:
    learnings = every_learning(connection)
    learning, pattern, count = learnings.c, knowledge_patterns.c, func.count()
    is_hinted = exists().where(
        injections.c.session_id == learning.session_id,
        injections.c.kind == "hint",
        injections.c.fingerprint == learning.fingerprint,
    )
    # A report does not say how many calls an error took.
    is_told_only = exists().where(sessions.c.id == learning.session_id, sessions.c.is_report_only)
    is_compared = learning.solution.is_not(None) & pattern.solution.is_not(None) & ~is_told_only
    repeats = (
        select(is_hinted.label("hinted"), is_compared.label("compared"), learning.wasted_calls)
        .join_from(
            learnings,
            knowledge_patterns,
            and_(*(learning[name] == pattern[name] for name in ("project_id", "fingerprint"))),
        )
        .where(learning.project_id.in_(project_ids), ~pattern.weak)
        .where(learning.created_at > pattern.first_seen)
        .subquery()
    )
    calls = func.coalesce(func.sum(repeats.c.wasted_calls).filter(repeats.c.compared), 0)
    query = select(repeats.c.hinted, count, count.filter(repeats.c.compared), calls)
    rows = {bool(row[0]): row[1:] for row in connection.execute(query.group_by(repeats.c.hinted))}
    hinted, unhinted = (rows.get(is_given, (0, 0, 0)) for is_given in (True, False))
    told = told_in(connection, project_ids)
    return Effects(
        hinted[0] + unhinted[0],
        hinted[0],
        Recoveries(*hinted[1:]),
        Recoveries(*unhinted[1:]),
        told.get("hint", AdviceCounts()),
        told.get("briefing", AdviceCounts()),
    )


def told_in(
    connection: Connection, project_ids: Sequence[int], fingerprints: Sequence[str] = ()
) -> dict[str, AdviceCounts]:
    """Count the hints and the briefings that were given, for some errors or for all."""
    told, count = injections.c, func.count()
    query = select(
        told.kind,
        count,
        func.count(told.session_id.distinct()),
        func.sum(told.tokens),
        func.count(told.followed),
        *(count.filter(flag) for flag in (told.matched, told.followed, told.worked, ~told.worked)),
    ).where(told.project_id.in_(project_ids))
    if fingerprints:
        query = query.where(told.fingerprint.in_(fingerprints))
    return {row[0]: AdviceCounts(*row[1:]) for row in connection.execute(query.group_by(told.kind))}
