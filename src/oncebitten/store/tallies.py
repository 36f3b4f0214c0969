"""What the learnings of each pattern add up to. The database does the adding."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any

import msgspec
from sqlalchemy import JSON, Connection, Select, Text, cast, func, select

from oncebitten.model.pattern import Sighting, Tally
from oncebitten.store.schema import session_learnings, sessions
from oncebitten.store.schema.knowledge import hits

#: A project's id and a fingerprint.
Place = tuple[int, str]
_LEARNING = session_learnings.c
_PLACE = (_LEARNING.project_id, _LEARNING.fingerprint)
_ROWS_AT_ONCE = 5000


def by_pattern(connection: Connection, sample_size: int) -> Iterator[tuple[Place, Tally]]:
    is_sqlite = connection.dialect.name == "sqlite"
    sums = {(row[0], row[1]): row[2:] for row in connection.execute(_sums(is_sqlite))}
    samples = _samples(sample_size).execution_options(yield_per=_ROWS_AT_ONCE)
    for place, group in groupby(connection.execute(samples), lambda row: row[:2]):
        occurrences, resolved, agents, first_seen, last_seen, wasted_calls = sums.pop(place)
        sample = tuple(Sighting(row[2], _tags(row[3]), *row[4:]) for row in group)
        agents = tuple(sorted(map(sys.intern, agents)))
        yield (
            place,
            Tally(occurrences, resolved, agents, first_seen, last_seen, wasted_calls, sample),
        )


def hit_counts(connection: Connection) -> dict[Place, int]:
    place = hits.c.project_id, hits.c.fingerprint
    rows = connection.execute(select(*place, func.count()).group_by(*place))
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
        func.count(),
        func.count(_LEARNING.solution),
        as_list(_LEARNING.agent_name.distinct(), type_=JSON),
        func.min(_LEARNING.created_at),
        func.max(_LEARNING.last_seen_at),
        func.sum(_LEARNING.wasted_calls) - first_waste,
    ).group_by(*_PLACE)


def _samples(size: int) -> Select[*tuple[Any, ...]]:
    """Each pattern's latest learnings, the latest first."""
    latest_first = _LEARNING.created_at.desc(), _LEARNING.session_id
    rank = func.row_number().over(partition_by=_PLACE, order_by=latest_first).label("rank")
    tags = cast(_LEARNING.tags, Text).label("tags")
    shown = _LEARNING.symptom, tags, _LEARNING.weak, _LEARNING.context
    ranked = select(*_PLACE, *shown, _LEARNING.session_id, rank).subquery()
    return (
        select(*list(ranked.c)[:-2], sessions.c.task, sessions.c.work_type)
        .join_from(ranked, sessions, sessions.c.id == ranked.c.session_id)
        .where(ranked.c.rank <= size)
        .order_by(ranked.c.project_id, ranked.c.fingerprint, ranked.c.rank)
    )


@lru_cache(maxsize=1024)
def _tags(text: str) -> tuple[str, ...]:
    return msgspec.json.decode(text, type=tuple[str, ...])
