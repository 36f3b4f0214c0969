"""The evidence that advice is chosen from, with each story told once."""

from __future__ import annotations

from collections.abc import Iterator

from sqlalchemy import Connection, Subquery, and_, func, literal_column, select

from oncebitten.model.failure import Outcome
from oncebitten.store.plain.failures import fix_in, problem_in
from oncebitten.store.schema import failures, merges, session_learnings

#: Of a pattern with more, the commonest and then the latest are heard.
_MAX_STORIES = 50
_ROWS_AT_ONCE = 5000


def all_outcomes(connection: Connection) -> Iterator[tuple[int, Outcome]]:
    """Oldest first, each with its project's id. The latest session of a story stands for it."""
    told, failure = _tellers(), failures.c
    same = (failure.session_id == told.c.session_id) & (failure.project_id == told.c.project_id)
    merged = and_(*(merges.c[name] == failure[name] for name in ("project_id", "fingerprint")))
    names = ("project_id", "session_id", "captured_at", "program", "problem", "fix", "refuted")
    query = (
        select(*(failure[name] for name in names), told.c.sessions)
        .select_from(told.join(failures, same).outerjoin(merges, merged))
        .where(func.coalesce(merges.c.merged_into, failure.fingerprint) == told.c.fingerprint)
        .order_by(failure.captured_at, failure.id)
        .execution_options(yield_per=_ROWS_AT_ONCE)
    )
    for project_id, session_id, at, program, problem, fix, *rest in connection.execute(query):
        read = problem_in(problem), fix_in(fix), tuple(rest[0])
        yield project_id, Outcome(session_id, at, program, *read, rest[1])


def _tellers() -> Subquery:
    learning = session_learnings.c
    place = learning.project_id, learning.fingerprint
    # One that was stored before there were stories is a story of its own.
    story = func.coalesce(func.nullif(learning.story, literal_column("''")), learning.session_id)
    count, latest = func.count(), func.max(learning.created_at)
    rank = func.row_number().over(partition_by=place, order_by=(count.desc(), latest.desc()))
    stories = (
        select(*place, story.label("story"), count.label("sessions"), latest.label("latest"))
        .add_columns(rank.label("rank"))
        .group_by(*place, story)
        .subquery()
    )
    teller = (
        select(func.min(learning.session_id))
        .where(*(column == stories.c[column.name] for column in place))
        .where(learning.created_at == stories.c.latest, story == stories.c.story)
        .scalar_subquery()
    )
    kept = select(stories.c.project_id, stories.c.fingerprint, stories.c.sessions)
    return (
        kept.add_columns(teller.label("session_id"))
        .where(stories.c.rank <= _MAX_STORIES)
        .subquery()
    )
