"""Each pattern's sums, with its first learning and its latest few."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import groupby
from typing import Any

import msgspec
from sqlalchemy import Connection, Text, cast, func, select

from oncebitten.core.pattern import LearningSample, Tally
from oncebitten.lessons.patterns import SAMPLE_SIZE
from oncebitten.lessons.running_sums import Sums
from oncebitten.store.fast.failures import Place
from oncebitten.store.listed import first_of_each, listed
from oncebitten.store.schema import hits, session_learnings, sessions
from oncebitten.store.touched import Scope

_PLACE = (session_learnings.c.project_id, session_learnings.c.fingerprint)


def tallies_by_pattern(
    connection: Connection, sums: Mapping[Place, Sums]
) -> Iterator[tuple[Place, Tally]]:
    places = listed(connection, _PLACE, sums)
    source, first = first_of_each(
        connection, places, session_learnings, lambda c: (c.created_at, c.session_id), 1
    )
    query = select(first.project_id, first.fingerprint, first.created_at, first.wasted_calls)
    firsts = {(row[0], row[1]): row[2:] for row in connection.execute(query.select_from(source))}
    source, latest = first_of_each(
        connection,
        places,
        session_learnings,
        lambda c: (c.created_at.desc(), c.session_id),
        SAMPLE_SIZE,
    )
    shown = latest.symptom, cast(latest.tags, Text), latest.weak, latest.context
    samples = (
        select(latest.project_id, latest.fingerprint, *shown, sessions.c.task, sessions.c.work_type)
        .select_from(source.join(sessions, sessions.c.id == latest.session_id))
        .order_by(
            latest.project_id, latest.fingerprint, latest.created_at.desc(), latest.session_id
        )
    )
    for place, group in groupby(connection.execute(samples).all(), lambda row: (row[0], row[1])):
        one, (first_seen, first_waste) = sums[place], firsts[place]
        sample = tuple(_sampled_learning(*row[2:]) for row in group)
        counts = one.occurrences, one.resolved, tuple(one.agents)
        yield (
            place,
            Tally(*counts, first_seen, one.last_seen, one.wasted_calls - first_waste, sample),
        )


def hit_counts(connection: Connection, scope: Scope) -> dict[Place, int]:
    place = hits.c.project_id, hits.c.fingerprint
    rows = connection.execute(
        select(*place, func.count()).where(scope.holds(hits)).group_by(*place)
    )
    return {(project_id, fingerprint): count for project_id, fingerprint, count in rows}


@lru_cache(maxsize=256)
def _sampled_learning(symptom: str, tags: str, *rest: Any) -> LearningSample:
    return LearningSample(symptom, msgspec.json.decode(tags, type=tuple[str, ...]), *rest)
