"""The errors that most deserve a person's time, picked and counted by the database."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, case, exists, func, select, tuple_

from oncebitten.browse import advice_effects
from oncebitten.browse.advice_effects import AdviceCounts
from oncebitten.browse.pattern_rows import PatternRow, check_hints_in
from oncebitten.core.pattern import HOUR_S, INCIDENT_SESSIONS, Pattern
from oncebitten.lessons import patterns
from oncebitten.lessons.served import served_patterns
from oncebitten.report.timeline import seconds
from oncebitten.store import pruned, verdicts
from oncebitten.store.failures import IS_CALL
from oncebitten.store.listed import listed
from oncebitten.store.schema import failures, knowledge_patterns, session_learnings
from oncebitten.store.schema import verdicts as verdict_rows

#: Why a fix is kept from agents. "gone": it names a file that is no longer there.
Hold = Literal["invalid", "gone", "risky", "untrusted"]
Ranking = Literal["fixed", "unfixed", "general", "withheld", "frequent"]
_PATTERN, _VERDICT = knowledge_patterns.c, verdict_rows.c
_IS_REPEAT = (_PATTERN.occurrences > 1) & ~_PATTERN.weak
_IS_GONE = exists().where(
    _VERDICT.kind == "mark",
    _VERDICT.detail == "gone",
    _VERDICT.project_id == _PATTERN.project_id,
    _VERDICT.advice == _PATTERN.solution,
)
HAS_FIX = _PATTERN.solution.is_not(None) & ~_IS_GONE
_IS_UNTRUSTED = tuple_(_PATTERN.project_id, _PATTERN.fingerprint).in_(
    select(failures.c.project_id, failures.c.fingerprint).where(
        failures.c.id.in_(select(_VERDICT.detail).filter_by(kind="correction", is_from_file=True)),
        ~failures.c.is_trusted,
    )
)
_HOLD = case(
    (_PATTERN.status == "invalid", "invalid"),
    (_IS_GONE, "gone"),
    (_PATTERN.withheld.is_not(None), "risky"),
    (_IS_UNTRUSTED, "untrusted"),
)


@dataclass(frozen=True, slots=True)
class Repeats:
    """Errors that came back in a later session. Those too general to have one fix are left out."""

    errors: int = 0
    times: int = 0
    wasted_calls: int = 0


class Ranked(NamedTuple):
    #: Of the first few patterns, in order.
    ids: list[str]
    #: How many there are in all, and what their repeats cost.
    total: int
    wasted_calls: int


def count_repeats(connection: Connection, project_ids: Sequence[int]) -> Repeats:
    sums = (func.sum(one) for one in (_PATTERN.occurrences - 1, _PATTERN.wasted_calls))
    query = select(func.count(), *sums).where(_PATTERN.project_id.in_(project_ids), _IS_REPEAT)
    return Repeats(*(number or 0 for number in connection.execute(query).one()))


def first_ranked(
    connection: Connection,
    project_ids: Sequence[int],
    silenced: Collection[str],
    limits: dict[Ranking, int],
) -> dict[Ranking, Ranked]:
    """Each pattern that came back is in one of the first four rankings at least.

    `silenced` are those that have a solution which the snapshots keep from agents.
    """
    is_held: ColumnElement[bool] = _HOLD.is_not(None)
    is_advised = HAS_FIX
    if silenced:
        ids = listed(connection, [_PATTERN.id], ((one,) for one in silenced))
        is_silenced = _PATTERN.id.in_(select(ids.c.id))
        is_held, is_advised = is_held | is_silenced, is_advised & ~is_silenced
    rankings: dict[Ranking, ColumnElement[bool]] = {
        "fixed": _IS_REPEAT & is_advised,
        "unfixed": _IS_REPEAT & ~is_advised & ~is_held,
        "general": (_PATTERN.occurrences > 1) & _PATTERN.weak,
        "withheld": is_held,
        "frequent": _IS_REPEAT,
    }
    found = {}
    for name, where in rankings.items():
        measure = _PATTERN.occurrences if name == "frequent" else _PATTERN.wasted_calls
        order = measure, _PATTERN.priority, _PATTERN.wasted_calls
        query = (
            select(_PATTERN.id, func.count().over(), func.sum(_PATTERN.wasted_calls).over())
            .where(_PATTERN.project_id.in_(project_ids), where)
            .order_by(*(one.desc() for one in order), _PATTERN.id)
        )
        rows = connection.execute(query.limit(limits[name])).all()
        found[name] = Ranked([row[0] for row in rows], *(rows[0][1:] if rows else (0, 0)))
    return found


def count_risky(connection: Connection, project_ids: Sequence[int]) -> tuple[int, int]:
    """The errors with a risky fix, and those that `review` asks about: it skips general ones."""
    query = select(func.count(), func.count().filter(~_PATTERN.weak))
    query = query.where(_PATTERN.project_id.in_(project_ids), _HOLD == "risky")
    risky, to_review = connection.execute(query.select_from(knowledge_patterns)).one()
    return risky, to_review


def _holds_of(connection: Connection, pattern_ids: Sequence[str]) -> dict[str, Hold | None]:
    rows = connection.execute(select(_PATTERN.id, _HOLD).where(_PATTERN.id.in_(pattern_ids)))
    return {row[0]: row[1] for row in rows}


def latest_command(connection: Connection, project_id: int, fingerprints: Sequence[str]) -> str:
    """The command that last failed with a pattern's error, or empty if there is none.

    The pattern's own fingerprint comes first in `fingerprints`.
    """
    # By way of the learnings, whose index gives the latest without reading the others.
    session = (
        select(session_learnings.c.session_id)
        .filter_by(project_id=project_id, fingerprint=fingerprints[0])
        .order_by(session_learnings.c.created_at.desc())
        .limit(1)
    )
    query = select(failures.c.command).where(
        failures.c.session_id == session.scalar_subquery(),
        failures.c.fingerprint.in_(fingerprints),
        IS_CALL,
    )
    return connection.scalar(query.order_by(failures.c.captured_at.desc()).limit(1)) or ""


def sessions_by_agent(
    connection: Connection, pattern_ids: Sequence[str]
) -> dict[str, dict[str, int]]:
    """For each pattern, in how many sessions each agent met it."""
    group = _PATTERN.id, session_learnings.c.agent_name
    query = select(*group, func.sum(session_learnings.c.weight)).where(
        is_of_pattern(session_learnings.c), _PATTERN.id.in_(pattern_ids)
    )
    found: dict[str, dict[str, int]] = {pattern_id: {} for pattern_id in pattern_ids}
    for pattern_id, agent, sessions in connection.execute(query.group_by(*group).order_by(*group)):
        found[pattern_id][agent] = sessions
    return found


def is_of_pattern(columns: Any) -> ColumnElement[bool]:
    return and_(*(columns[name] == _PATTERN[name] for name in ("project_id", "fingerprint")))


# Errors that came in bursts.


class Burst(NamedTuple):
    pattern_id: str
    #: When it was last an incident, and the most sessions that met it in one hour.
    at: float
    sessions: int


def find_bursts(
    connection: Connection, project_ids: Sequence[int], since: float, now: float
) -> list[Burst]:
    """The patterns that were an incident at some time between the two, the latest first."""
    learning = pruned.every_learning(connection).c
    error = learning.project_id, learning.fingerprint
    hot = func.count().over(
        partition_by=error, order_by=seconds(learning.created_at), range_=(1 - HOUR_S, 0)
    )
    hours = (
        select(*error, learning.created_at, hot.label("hot"))
        .where(learning.project_id.in_(project_ids))
        .where(learning.created_at > since - HOUR_S, learning.created_at <= now)
        .subquery()
    )
    pattern_id, latest = knowledge_patterns.c.id, func.max(hours.c.created_at)
    query = (
        select(pattern_id, latest, func.max(hours.c.hot))
        .where(is_of_pattern(hours.c), hours.c.hot >= INCIDENT_SESSIONS, hours.c.created_at > since)
        .group_by(pattern_id)
        .order_by(latest.desc(), pattern_id)
    )
    return [Burst(*row) for row in connection.execute(query)]


# What a row says of one pattern.


@dataclass(frozen=True, slots=True)
class Entry:
    pattern: Pattern
    project_id: int
    #: The latest command that failed with this error.
    command: str
    hold: Hold | None
    #: How it has fared as a "hint" and in a "briefing".
    told: dict[str, AdviceCounts]
    #: Where the hook says other than its solution.
    hint: PatternRow

    @property
    def is_advised(self) -> bool:
        """Whether agents are given its solution. Another fix may be withheld even so."""
        return self.pattern.solution is not None and self.hold not in ("gone", "invalid")


def entries_of(
    connection: Connection, ids: list[str], drawn: Collection[str], now: float
) -> dict[str, Entry]:
    """Only those that are `drawn` as a row of their own are checked against the hook."""
    holds, groups, entries = _holds_of(connection, ids), verdicts.merged_groups(connection), {}
    found = patterns.with_ids(connection, ids, now)
    served = served_patterns(connection, [pattern for _, pattern in found])
    for (project_id, stored), pattern in zip(found, served, strict=True):
        group = groups.get((project_id, pattern.fingerprint), (pattern.fingerprint,))
        command = latest_command(connection, project_id, group)
        told = advice_effects.told_in(connection, [project_id], group)
        hold = holds[pattern.id] or ("invalid" if pattern != stored else None)
        entries[pattern.id] = Entry(pattern, project_id, command, hold, told, PatternRow(pattern))
    check_hints_in(connection, [entries[one].hint for one in drawn])
    return entries
