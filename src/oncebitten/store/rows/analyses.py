"""What the optional LLM made of learnings, as rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection, Select, and_, exists, func, select

from oncebitten.model.pattern import Learning
from oncebitten.model.refinement import Refinement
from oncebitten.store.database import in_batches, upsert
from oncebitten.store.schema import session_learnings, sessions
from oncebitten.store.schema.knowledge import hits
from oncebitten.store.schema.llm import llm_analyses

_CHEAP_USD = 1.0
_FEW_TURNS = 20
#: A learning's session, project and fingerprint.
Place = tuple[str, int, str]


def overlay(
    connection: Connection, found: dict[tuple[str, int], list[Learning]]
) -> dict[tuple[str, int], list[Learning]]:
    """The learnings, by session and project, each refined by its analysis if it has one."""
    known = of_sessions(connection, (session_id for session_id, _ in found))
    if not known:
        return found
    return {
        place: [
            refinement.over(one) if (refinement := known.get((*place, one.fingerprint))) else one
            for one in learnings
        ]
        for place, learnings in found.items()
    }


def of_sessions(connection: Connection, session_ids: Iterable[str]) -> dict[Place, Refinement]:
    queries = (
        select(llm_analyses).where(llm_analyses.c.session_id.in_(batch))
        for batch in in_batches(session_ids)
    )
    return {place: one for query in queries for place, one in _read(connection, query)}


def of_project(connection: Connection, project_id: int) -> dict[Place, Refinement]:
    return dict(_read(connection, select(llm_analyses).filter_by(project_id=project_id)))


def wanted(connection: Connection, session_ids: Iterable[str]) -> list[Place]:
    """The learnings that are worth a model's time: of each session, the unsolved first.

    Left out are those of a known pattern, and all of a session that went well, cheaply and
    quickly. A cost that is not known counts as low.
    """
    own = session_learnings.c
    key = (own.session_id, own.project_id, own.fingerprint)
    went_well = and_(
        sessions.c.outcome == "success",
        func.coalesce(sessions.c.cost, 0.0) < _CHEAP_USD,
        sessions.c.turns < _FEW_TURNS,
    )
    is_hit = exists().where(*(hits.c[column.name] == column for column in key))
    query = (
        select(*key)
        .join_from(session_learnings, sessions)
        .where(~went_well, ~is_hit)
        .order_by(own.solution.is_not(None), own.wasted_calls.desc(), own.created_at, *key)
    )
    return [
        (row.session_id, row.project_id, row.fingerprint)
        for batch in in_batches(session_ids)
        for row in connection.execute(query.where(own.session_id.in_(batch)))
    ]


def save(connection: Connection, place: Place, refinement: Refinement) -> None:
    key = dict(zip(("session_id", "project_id", "fingerprint"), place, strict=True))
    upsert(connection, llm_analyses, [key | asdict(refinement)])


def _read(connection: Connection, query: Select[Any]) -> Iterator[tuple[Place, Refinement]]:
    for row in connection.execute(query):
        values = {name: getattr(row, name) for name in Refinement.__dataclass_fields__}
        values.update(tried=tuple(row.tried), tags=tuple(row.tags))
        yield (row.session_id, row.project_id, row.fingerprint), Refinement(**values)
