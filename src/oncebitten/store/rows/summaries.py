"""The optional LLM's summaries of patterns, as rows."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection, and_, select

from oncebitten.store.database import upsert
from oncebitten.store.schema import knowledge_patterns
from oncebitten.store.schema.llm import pattern_summaries
from oncebitten.text.digest import short_id

_PATTERN = knowledge_patterns.c
_IS_ITS_PATTERN = and_(
    _PATTERN.project_id == pattern_summaries.c.project_id,
    _PATTERN.fingerprint == pattern_summaries.c.fingerprint,
)
_GIST = (_PATTERN.symptom, _PATTERN.category, _PATTERN.solution)


@dataclass(frozen=True, slots=True)
class Subject:
    """As much of a pattern as its summary rests on."""

    project_id: int
    fingerprint: str
    symptom: str
    category: str
    solution: str | None

    @property
    def basis(self) -> str:
        return short_id(repr((self.fingerprint, self.symptom, self.category, self.solution)))


def lacking(connection: Connection, project_ids: Iterable[int]) -> list[Subject]:
    """The projects' validated patterns that have no summary, the most pressing first."""
    query = (
        select(_PATTERN.project_id, _PATTERN.fingerprint, *_GIST)
        .outerjoin_from(knowledge_patterns, pattern_summaries, _IS_ITS_PATTERN)
        .where(_PATTERN.status == "validated", pattern_summaries.c.basis.is_(None))
        .where(_PATTERN.project_id.in_(list(project_ids)))
        .order_by(_PATTERN.priority.desc(), _PATTERN.id)
    )
    return [Subject(*row) for row in connection.execute(query)]


def projects_with_validated(connection: Connection) -> list[int]:
    query = select(_PATTERN.project_id).where(_PATTERN.status == "validated").distinct()
    return list(connection.scalars(query))


def outdated(connection: Connection) -> list[tuple[int, str]]:
    """The project and fingerprint of each summary whose pattern has changed or gone."""
    own = pattern_summaries.c
    query = select(own.basis, own.project_id, own.fingerprint, *_GIST).outerjoin_from(
        pattern_summaries, knowledge_patterns, _IS_ITS_PATTERN
    )
    return [
        (row.project_id, row.fingerprint)
        for row in connection.execute(query)
        if Subject(*row[1:]).basis != row.basis
    ]


def save(connection: Connection, subject: Subject, text: str) -> None:
    place = {"project_id": subject.project_id, "fingerprint": subject.fingerprint}
    upsert(connection, pattern_summaries, [place | {"basis": subject.basis, "text": text}])


def remove(connection: Connection, places: Iterable[tuple[int, str]]) -> None:
    for project_id, fingerprint in places:
        own = {"project_id": project_id, "fingerprint": fingerprint}
        connection.execute(pattern_summaries.delete().filter_by(**own))
