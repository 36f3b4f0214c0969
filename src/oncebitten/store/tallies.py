"""What the learnings of each pattern add up to. The database does the adding."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, Row, func, select

from oncebitten.model.pattern import Sighting, Tally
from oncebitten.store.schema import session_learnings, sessions
from oncebitten.store.schema.knowledge import hits

#: A project's id and a fingerprint.
Place = tuple[int, str]
_LEARNING = session_learnings.c
_PLACE = (_LEARNING.project_id, _LEARNING.fingerprint)


def by_pattern(connection: Connection, sample_size: int) -> Iterator[tuple[Place, Tally]]:
    by_agent: dict[Place, list[Row[Any]]] = {}
    for row in connection.execute(_sums()):
        by_agent.setdefault((row.project_id, row.fingerprint), []).append(row)
    for place, group in groupby(connection.execute(_samples(sample_size)), lambda row: row[:2]):
        sums, rows = by_agent[place], list(group)
        sample = [
            Sighting(one.symptom, tuple(one.tags), one.weak, one.context, one.task, one.work_type)
            for one in rows[:sample_size]
        ]
        yield (
            place,
            Tally(
                occurrences=sum(one.occurrences for one in sums),
                resolved=sum(one.resolved for one in sums),
                agents=tuple(sorted(one.agent_name for one in sums)),
                first_seen=min(one.first_seen for one in sums),
                last_seen=max(one.last_seen for one in sums),
                wasted_calls=sum(one.wasted_calls for one in sums) - rows[-1].wasted_calls,
                sample=tuple(sample),
            ),
        )


def hit_counts(connection: Connection) -> dict[Place, int]:
    place = hits.c.project_id, hits.c.fingerprint
    rows = connection.execute(select(*place, func.count()).group_by(*place))
    return {(project_id, fingerprint): count for project_id, fingerprint, count in rows}


def _sums() -> Any:
    return select(
        *_PLACE,
        _LEARNING.agent_name,
        func.count().label("occurrences"),
        func.count(_LEARNING.solution).label("resolved"),
        func.min(_LEARNING.created_at).label("first_seen"),
        func.max(_LEARNING.last_seen_at).label("last_seen"),
        func.sum(_LEARNING.wasted_calls).label("wasted_calls"),
    ).group_by(*_PLACE, _LEARNING.agent_name)


def _samples(size: int) -> Any:
    """Each pattern's latest learnings, and then its first."""
    order = (_LEARNING.created_at.desc(), _LEARNING.session_id)
    ranked = select(
        *_PLACE,
        _LEARNING.session_id,
        func.row_number().over(partition_by=_PLACE, order_by=order).label("rank"),
        func.count().over(partition_by=_PLACE).label("total"),
    ).subquery()
    same = [_LEARNING[name] == ranked.c[name] for name in ("project_id", "fingerprint")]
    shown = ("symptom", "tags", "weak", "context", "wasted_calls")
    return (
        select(*_PLACE, *(_LEARNING[name] for name in shown), sessions.c.task, sessions.c.work_type)
        .select_from(ranked)
        .join(session_learnings, (_LEARNING.session_id == ranked.c.session_id) & same[0] & same[1])
        .join(sessions, sessions.c.id == ranked.c.session_id)
        .where((ranked.c.rank <= size) | (ranked.c.rank == ranked.c.total))
        .order_by(*_PLACE, ranked.c.rank)
    )
