"""The ids of failures that `prune` took. A host tells its server to keep those."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection

from oncebitten.core.failure import StoredFailure
from oncebitten.store.database import in_batches, upsert
from oncebitten.store.schema import pruned
from oncebitten.store.sql import rows_among


def add(connection: Connection, found: Iterable[StoredFailure]) -> None:
    rows = [
        {
            "failure_id": stored.failure.id,
            "session_id": stored.session_id,
            "project_id": stored.project_id,
            "fingerprint": stored.failure.problem.fingerprint,
        }
        for stored in found
    ]
    upsert(connection, pruned, rows)


def among(connection: Connection, failure_ids: Iterable[str]) -> set[str]:
    query = "SELECT failure_id FROM pruned WHERE failure_id IN :among"
    return {row[0] for row in rows_among(connection, query, failure_ids)}


def of_sessions(connection: Connection, session_ids: Iterable[str]) -> list[tuple[str, str]]:
    """Pairs of a session's id and a failure's."""
    query = "SELECT session_id, failure_id FROM pruned WHERE session_id IN :among"
    return sorted((row[0], row[1]) for row in rows_among(connection, query, session_ids))


def remove(connection: Connection, failure_ids: Iterable[str]) -> None:
    for batch in in_batches(failure_ids):
        connection.execute(pruned.delete().where(pruned.c.failure_id.in_(batch)))


def remove_of_pattern(connection: Connection, project_id: int, fingerprints: Sequence[str]) -> None:
    theirs = pruned.c.project_id == project_id, pruned.c.fingerprint.in_(fingerprints)
    connection.execute(pruned.delete().where(*theirs))
