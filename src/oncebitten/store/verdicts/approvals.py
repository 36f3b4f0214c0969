"""The risky fixes that a person has approved, as rows."""

from __future__ import annotations

from collections.abc import Iterable

from sqlalchemy import Connection

from oncebitten.store.database import in_batches, insert
from oncebitten.store.fast import failures as fast_failures
from oncebitten.store.schema import approvals

by_project = fast_failures.approved_seals


def add(connection: Connection, project_id: int, seals: Iterable[str]) -> None:
    if rows := [{"project_id": project_id, "seal": seal} for seal in set(seals)]:
        connection.execute(insert(connection, approvals).on_conflict_do_nothing(), rows)


def remove(connection: Connection, project_id: int, seals: Iterable[str]) -> None:
    for batch in in_batches(seals):
        theirs = approvals.c.project_id == project_id, approvals.c.seal.in_(batch)
        connection.execute(approvals.delete().where(*theirs))
