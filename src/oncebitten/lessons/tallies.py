"""What the learnings of each pattern add up to. The database does the adding."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any

import msgspec
from sqlalchemy import (
    JSON,
    Connection,
    FromClause,
    Integer,
    Select,
    Text,
    cast,
    func,
    literal_column,
    select,
    true,
)

from oncebitten.core.pattern import LearningSample, Tally
from oncebitten.lessons.patterns import SAMPLE_SIZE
from oncebitten.store.schema import hits, session_learnings, sessions
from oncebitten.store.touched import Scope

#: A project's id and a fingerprint.
Place = tuple[int, str]
_LEARNING = session_learnings.c
_PLACE = (_LEARNING.project_id, _LEARNING.fingerprint)
_ROWS_AT_ONCE = 5000


def tallies_by_pattern(connection: Connection, scope: Scope) -> Iterator[tuple[Place, Tally]]:
    is_sqlite = connection.dialect.name == "sqlite"
    sums = {
        (row[0], row[1]): row[2:]
        for row in connection.execute(_sums(is_sqlite).where(scope.holds(session_learnings)))
    }
    samples = _samples(scope, is_sqlite).execution_options(yield_per=_ROWS_AT_ONCE)
    for place, group in groupby(connection.execute(samples), lambda row: row[:2]):
        occurrences, resolved, agents, first_seen, last_seen, wasted_calls = sums.pop(place)
        sample = tuple(_sampled_learning(*row[2:]) for row in group)
        agents = tuple(sorted(map(sys.intern, agents)))
        yield (
            place,
            Tally(occurrences, resolved, agents, first_seen, last_seen, wasted_calls, sample),
        )


def hit_counts(connection: Connection, scope: Scope) -> dict[Place, int]:
    place = hits.c.project_id, hits.c.fingerprint
    rows = connection.execute(
        select(*place, func.count()).where(scope.holds(hits)).group_by(*place)
    )
    return {(project_id, fingerprint): count for project_id, fingerprint, count in rows}


def _sums(is_sqlite: bool) -> Select[*tuple[Any, ...]]:
    as_list = func.json_group_array if is_sqlite else func.json_agg
    first = session_learnings.alias("first")
    first_waste = (
        select(first.c.wasted_calls)
        .where(*(first.c[column.name] == column for column in _PLACE))
        .order_by(first.c.created_at, first.c.session_id)
        .limit(1)
        .scalar_subquery()
    )
    return select(
        *_PLACE,
        func.sum(_LEARNING.weight),
        func.coalesce(func.sum(_LEARNING.weight).filter(_LEARNING.solution.is_not(None)), 0),
        as_list(_LEARNING.agent_name.distinct(), type_=JSON),
        func.min(_LEARNING.created_at),
        func.max(_LEARNING.last_seen_at),
        func.sum(_LEARNING.wasted_calls * _LEARNING.weight) - first_waste,
    ).group_by(*_PLACE)


def _samples(scope: Scope, is_sqlite: bool) -> Select[*tuple[Any, ...]]:
    """Each pattern's latest learnings, the latest first. An index finds them, with no sorting."""
    places = select(*_PLACE).where(scope.holds(session_learnings)).group_by(*_PLACE).subquery()
    own = session_learnings.alias("own")
    latest = (
        select(own)
        .where(*(own.c[column.name] == column for column in places.c))
        .order_by(own.c.created_at.desc(), own.c.session_id)
        .limit(SAMPLE_SIZE)
        .correlate(places)
    )
    if is_sqlite:  # it has no LATERAL
        found: FromClause = session_learnings.alias("found")
        row_ids = latest.with_only_columns(literal_column("own.rowid", Integer)).select_from(own)
        source = places.join(found, literal_column("found.rowid").in_(row_ids))
    else:
        found = latest.lateral()
        source = places.join(found, true())
    learning = found.c
    shown = learning.symptom, cast(learning.tags, Text), learning.weak, learning.context
    return (
        select(*places.c, *shown, sessions.c.task, sessions.c.work_type)
        .select_from(source.join(sessions, sessions.c.id == learning.session_id))
        .order_by(*places.c, learning.created_at.desc(), learning.session_id)
    )


@lru_cache(maxsize=256)
def _sampled_learning(symptom: str, tags: str, *rest: Any) -> LearningSample:
    return LearningSample(symptom, msgspec.json.decode(tags, type=tuple[str, ...]), *rest)
