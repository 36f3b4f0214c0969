"""Store what the optional LLM wrote of learnings and patterns, and remove it with them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import Connection, Select, and_, exists, func, select

from oncebitten.core.digest import short_id
from oncebitten.core.failure import StoredFailure
from oncebitten.core.pattern import Learning
from oncebitten.store import verdicts
from oncebitten.store.database import in_batches, upsert
from oncebitten.store.schema import (
    hits,
    knowledge_patterns,
    llm_analyses,
    pattern_summaries,
    session_learnings,
    sessions,
)

_MARK = "[LLM] "

_CHEAP_USD = 1.0
_FEW_TURNS = 20
#: A learning's session, project and fingerprint.
Place = tuple[str, int, str]

_PATTERN = knowledge_patterns.c
_IS_ITS_PATTERN = and_(
    _PATTERN.project_id == pattern_summaries.c.project_id,
    _PATTERN.fingerprint == pattern_summaries.c.fingerprint,
)
_GIST = (_PATTERN.symptom, _PATTERN.category, _PATTERN.solution)


# Remove what the optional LLM wrote, along with what it was written from.


def remove_orphans(connection: Connection, gone: Sequence[StoredFailure]) -> None:
    """Remove every text that may speak of these failures, and any whose subject is gone.

    An analysis of one error may quote another of its session, so the whole session's go.
    Call this before the merges are dissolved and the learnings rebuilt.
    """
    for batch in in_batches(stored.session_id for stored in gone):
        connection.execute(llm_analyses.delete().where(llm_analyses.c.session_id.in_(batch)))
    same = (session_learnings.c[key.name] == key for key in llm_analyses.primary_key)
    connection.execute(llm_analyses.delete().where(~exists().where(*same)))
    places = {(stored.project_id, stored.failure.problem.fingerprint) for stored in gone}
    groups = verdicts.merged_groups(connection)
    places |= {(place[0], groups[place][0]) for place in places if place in groups}
    written = select(pattern_summaries.c.project_id, pattern_summaries.c.fingerprint)
    theirs = places.intersection(map(tuple, connection.execute(written)))
    remove_summaries(connection, theirs.union(outdated_summaries(connection)))


# What the optional LLM adds to a learning.


@dataclass(frozen=True, slots=True)
class Refinement:
    """Checked and redacted. An empty field leaves the learning's own."""

    context: str = ""
    tried: tuple[str, ...] = ()
    failed_because: str = ""
    solution: str | None = None
    #: In the solution.
    confidence: float = 0.1
    tags: tuple[str, ...] = ()

    def over(self, learning: Learning) -> Learning:
        """What the rules saw stands, and each of the model's texts is marked as such."""
        learning = replace(
            learning,
            # The command stays in front, where briefings and security tags look for it.
            context=f"{learning.context} {_marked(self.context)}".strip(),
            tried=learning.tried or tuple(map(_marked, self.tried)),
            failed_because=_marked(self.failed_because) or learning.failed_because,
            tags=tuple(dict.fromkeys(learning.tags + self.tags)),
        )
        if learning.solution is None and self.solution:
            return replace(learning, solution=_marked(self.solution), confidence=self.confidence)
        return learning


def _marked(text: str) -> str:
    return text and _MARK + text


# What the optional LLM made of learnings, as rows.


def overlay_analyses(
    connection: Connection, found: dict[tuple[str, int], list[Learning]]
) -> dict[tuple[str, int], list[Learning]]:
    """The learnings, by session and project, each refined by its analysis if it has one."""
    known = analyses_of_sessions(connection, (session_id for session_id, _ in found))
    if not known:
        return found
    return {
        place: [
            refinement.over(one) if (refinement := known.get((*place, one.fingerprint))) else one
            for one in learnings
        ]
        for place, learnings in found.items()
    }


def analyses_of_sessions(
    connection: Connection, session_ids: Iterable[str]
) -> dict[Place, Refinement]:
    queries = (
        select(llm_analyses).where(llm_analyses.c.session_id.in_(batch))
        for batch in in_batches(session_ids)
    )
    return {place: one for query in queries for place, one in _read(connection, query)}


def analyses_of_project(connection: Connection, project_id: int) -> dict[Place, Refinement]:
    return dict(_read(connection, select(llm_analyses).filter_by(project_id=project_id)))


def lacking_analyses(connection: Connection, session_ids: Iterable[str]) -> list[Place]:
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


def save_analyses(connection: Connection, place: Place, refinement: Refinement) -> None:
    key = dict(zip(("session_id", "project_id", "fingerprint"), place, strict=True))
    upsert(connection, llm_analyses, [key | asdict(refinement)])


def _read(connection: Connection, query: Select[Any]) -> Iterator[tuple[Place, Refinement]]:
    for row in connection.execute(query):
        values = {name: getattr(row, name) for name in Refinement.__dataclass_fields__}
        values.update(tried=tuple(row.tried), tags=tuple(row.tags))
        yield (row.session_id, row.project_id, row.fingerprint), Refinement(**values)


# The optional LLM's summaries of patterns, as rows.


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


def lacking_summaries(connection: Connection, project_ids: Iterable[int]) -> list[Subject]:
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


def outdated_summaries(connection: Connection) -> list[tuple[int, str]]:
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


def save_summary(connection: Connection, subject: Subject, text: str) -> None:
    place = {"project_id": subject.project_id, "fingerprint": subject.fingerprint}
    upsert(connection, pattern_summaries, [place | {"basis": subject.basis, "text": text}])


def remove_summaries(connection: Connection, places: Iterable[tuple[int, str]]) -> None:
    for project_id, fingerprint in places:
        own = {"project_id": project_id, "fingerprint": fingerprint}
        connection.execute(pattern_summaries.delete().filter_by(**own))
