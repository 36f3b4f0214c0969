"""What the optional LLM made of learnings, as rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import asdict

from sqlalchemy import Connection, Select, select

from oncebitten.model.pattern import Learning
from oncebitten.model.refinement import Refinement
from oncebitten.store.database import in_batches, upsert
from oncebitten.store.schema.llm import llm_analyses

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


def save(connection: Connection, place: Place, refinement: Refinement) -> None:
    key = dict(zip(("session_id", "project_id", "fingerprint"), place, strict=True))
    upsert(connection, llm_analyses, [key | asdict(refinement)])


def _read(connection: Connection, query: Select) -> Iterator[tuple[Place, Refinement]]:
    for row in connection.execute(query):
        values = {name: getattr(row, name) for name in Refinement.__dataclass_fields__}
        values.update(tried=tuple(row.tried), tags=tuple(row.tags))
        yield (row.session_id, row.project_id, row.fingerprint), Refinement(**values)
