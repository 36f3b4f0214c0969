"""Keep the learnings in step with the failures that they are made from."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from sqlalchemy import Connection

from oncebitten.learn.learnings import learnings_of
from oncebitten.model.failure import StoredFailure
from oncebitten.store import corrections, failures, forgotten, learnings, sessions


def rebuild_learnings(connection: Connection, session_ids: Collection[str]) -> None:
    groups: dict[tuple[str, int], list[StoredFailure]] = {}
    for stored in failures.of_sessions(connection, session_ids):
        groups.setdefault((stored.session_id, stored.project_id), []).append(stored)
    found = {
        place: learnings_of([stored.failure for stored in group], group[0].agent)
        for place, group in groups.items()
    }
    learnings.replace(connection, session_ids, found)
    sessions.remove_empty(connection, set(session_ids) - {session_id for session_id, _ in groups})


def remove_failures(connection: Connection, gone: Sequence[StoredFailure]) -> None:
    """Remove failures and all that was made of them. No transcript brings their calls back."""
    if gone:
        failures.remove(connection, (stored.failure.id for stored in gone))
        forgotten.add(connection, (stored.call_key for stored in gone))
        corrections.remove_orphans(connection)
        rebuild_learnings(connection, {stored.session_id for stored in gone})
