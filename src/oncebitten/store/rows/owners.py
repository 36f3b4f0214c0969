"""Whose sessions are whose."""

from __future__ import annotations

from collections.abc import Iterable

from sqlalchemy import Column, Connection, select

from oncebitten.store.database import in_batches
from oncebitten.store.schema import sessions
from oncebitten.store.schema.feedback import session_starts


def of_others(connection: Connection, session_ids: Iterable[str], agent: str) -> set[str]:
    """The ids under which another agent has a session, or has been seen to start one."""
    columns = sessions.c.id, session_starts.c.session_id
    return _of_others(connection, columns, session_ids, agent)


def named_by_others(connection: Connection, names: Iterable[str], agent: str) -> set[str]:
    """The clients' ids that another agent's session has, as its own or as its parent's."""
    columns = sessions.c.client_session_id, sessions.c.parent_session_id
    return _of_others(connection, columns, names, agent)


def _of_others(
    connection: Connection, columns: Iterable[Column[str]], values: Iterable[str], agent: str
) -> set[str]:
    batches = list(in_batches(values))
    queries = (
        select(column).where(column.in_(batch), column.table.c.agent_name != agent)
        for column in columns
        for batch in batches
    )
    return {value for query in queries for value in connection.scalars(query)}
