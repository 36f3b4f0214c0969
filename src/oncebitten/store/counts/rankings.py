"""The patterns that most deserve a person's time, picked and counted by the database."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, case, exists, func, select, tuple_

from oncebitten.store.rows.failures import IS_CALL
from oncebitten.store.schema import corrections, failures, knowledge_patterns, session_learnings
from oncebitten.store.schema.knowledge import pattern_marks

#: Why a fix is kept from agents. "gone": it names a file that is no longer there.
Hold = Literal["invalid", "gone", "risky", "untrusted"]
Ranking = Literal["fixed", "unfixed", "withheld", "frequent"]

_PATTERN, _MARK = knowledge_patterns.c, pattern_marks.c
_IS_REPEAT = (_PATTERN.occurrences > 1) & ~_PATTERN.weak
_IS_GONE = exists().where(
    _MARK.project_id == _PATTERN.project_id, _MARK.kind == "gone", _MARK.advice == _PATTERN.solution
)
_IS_UNTRUSTED = tuple_(_PATTERN.project_id, _PATTERN.fingerprint).in_(
    select(failures.c.project_id, failures.c.fingerprint).where(
        failures.c.id.in_(select(corrections.c.failure_id).where(corrections.c.is_from_file)),
        ~failures.c.is_trusted,
    )
)
_HOLD = case(
    (_PATTERN.status == "invalid", "invalid"),
    (_IS_GONE, "gone"),
    (_PATTERN.withheld.is_not(None), "risky"),
    (_IS_UNTRUSTED, "untrusted"),
)
_RANKINGS: dict[Ranking, tuple[ColumnElement[bool], ColumnElement[Any]]] = {
    "fixed": (_IS_REPEAT & _PATTERN.solution.is_not(None) & ~_IS_GONE, _PATTERN.wasted_calls),
    "unfixed": (_IS_REPEAT & _PATTERN.solution.is_(None) & _HOLD.is_(None), _PATTERN.occurrences),
    "withheld": (_HOLD.is_not(None), _PATTERN.wasted_calls),
    "frequent": (_IS_REPEAT, _PATTERN.occurrences),
}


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


def repeats(connection: Connection, project_ids: Sequence[int]) -> Repeats:
    sums = (func.sum(one) for one in (_PATTERN.occurrences - 1, _PATTERN.wasted_calls))
    query = select(func.count(), *sums).where(_PATTERN.project_id.in_(project_ids), _IS_REPEAT)
    return Repeats(*(number or 0 for number in connection.execute(query).one()))


def first(
    connection: Connection, project_ids: Sequence[int], ranking: Ranking, limit: int
) -> Ranked:
    where, measure = _RANKINGS[ranking]
    query = (
        select(_PATTERN.id, func.count().over(), func.sum(_PATTERN.wasted_calls).over())
        .where(_PATTERN.project_id.in_(project_ids), where)
        .order_by(
            measure.desc(), _PATTERN.priority.desc(), _PATTERN.wasted_calls.desc(), _PATTERN.id
        )
    )
    rows = connection.execute(query.limit(limit)).all()
    return Ranked([row[0] for row in rows], *(rows[0][1:] if rows else (0, 0)))


def awaiting_approval(connection: Connection, project_ids: Sequence[int]) -> int:
    query = select(func.count()).where(_PATTERN.project_id.in_(project_ids), _HOLD == "risky")
    return connection.execute(query.select_from(knowledge_patterns)).scalar_one()


def holds(connection: Connection, pattern_ids: Sequence[str]) -> dict[str, Hold | None]:
    rows = connection.execute(select(_PATTERN.id, _HOLD).where(_PATTERN.id.in_(pattern_ids)))
    return {row[0]: row[1] for row in rows}


def latest_command(connection: Connection, project_id: int, fingerprints: Sequence[str]) -> str:
    """Of a pattern, whose own fingerprint is first. Empty if it is about no one command."""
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
    query = select(*group, func.count()).where(
        is_of_pattern(session_learnings.c), _PATTERN.id.in_(pattern_ids)
    )
    found: dict[str, dict[str, int]] = {pattern_id: {} for pattern_id in pattern_ids}
    for pattern_id, agent, sessions in connection.execute(query.group_by(*group).order_by(*group)):
        found[pattern_id][agent] = sessions
    return found


def is_of_pattern(columns: Any) -> ColumnElement[bool]:
    return and_(*(columns[name] == _PATTERN[name] for name in ("project_id", "fingerprint")))
