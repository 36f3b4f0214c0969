"""Find who gives a piece of advice."""

from __future__ import annotations

from sqlalchemy import Connection, case, select

from oncebitten.store.schema import knowledge_patterns


def giver_of(connection: Connection, project_id: int, solution: str, first: str) -> str | None:
    """The id of a pattern with this solution: fingerprint `first`'s, else the most trusted."""
    columns = knowledge_patterns.c
    query = select(columns.id).filter_by(project_id=project_id, solution=solution)
    order = case((columns.fingerprint == first, 0), else_=1), columns.confidence.desc(), columns.id
    found: str | None = connection.scalar(query.order_by(*order).limit(1))
    return found
