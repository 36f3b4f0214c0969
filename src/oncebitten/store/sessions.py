"""What has been read: transcript files, their sessions, and their calls."""

from __future__ import annotations

from collections.abc import Sequence

from sqlalchemy import Connection, select

from oncebitten.model.session import Session
from oncebitten.store.database import insert, upsert
from oncebitten.store.schema import calls, sessions, sources

_IDS_PER_QUERY = 5000


def stamps(connection: Connection) -> dict[str, str]:
    return {row.path: row.stamp for row in connection.execute(select(sources))}


def mark_read(connection: Connection, path: str, stamp: str) -> None:
    upsert(connection, sources, [{"path": path, "stamp": stamp}])


def save(
    connection: Connection,
    session_id: str,
    session: Session,
    project_id: int,
    agent: str,
    path: str,
) -> bool:
    """Store a redacted session and say whether it is new. It stays in its first project."""
    progress = {
        "path": path,
        "task": session.task,
        "model": session.model,
        "ended_at": session.ended_at,
        "turns": session.turns,
        "input_tokens": session.input_tokens,
        "cache_read_tokens": session.cache_read_tokens,
        "cache_write_tokens": session.cache_write_tokens,
        "output_tokens": session.output_tokens,
        "cost": session.cost_usd,
        "hit_turn_limit": session.hit_turn_limit,
    }
    identity = {
        "id": session_id,
        "project_id": project_id,
        "client": session.client,
        "client_session_id": session.id,
        "parent_session_id": session.parent_id,
        "agent_name": agent,
        "cwd": session.cwd,
        "started_at": session.started_at,
    }
    statement = insert(connection, sessions).on_conflict_do_nothing().returning(sessions.c.id)
    if connection.execute(statement, identity | progress).first():
        return True
    # An older, shorter copy of the transcript must not wind the totals back.
    is_behind = sessions.c.turns <= session.turns
    connection.execute(sessions.update().where(sessions.c.id == session_id, is_behind), progress)
    return False


def project_of(connection: Connection, session_id: str) -> int | None:
    query = select(sessions.c.project_id).where(sessions.c.id == session_id)
    project_id: int | None = connection.scalar(query)
    return project_id


def add_calls(connection: Connection, identities: Sequence[Sequence[str]]) -> set[str]:
    """Store calls, each under all of its ids, and return the ids that were there already."""
    # An id is 64 bits in hex, and the column is signed.
    ids = {int(one, 16) - (1 << 63): one for identity in identities for one in identity}
    numbers, known = sorted(ids), set[int]()
    for start in range(0, len(numbers), _IDS_PER_QUERY):
        batch = numbers[start : start + _IDS_PER_QUERY]
        known.update(connection.scalars(select(calls.c.id).where(calls.c.id.in_(batch))))
    if rows := [{"id": number} for number in numbers if number not in known]:
        connection.execute(insert(connection, calls).on_conflict_do_nothing(), rows)
    return {ids[number] for number in known}
