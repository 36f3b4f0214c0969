"""The risky fixes that a person has approved, as rows."""

from __future__ import annotations

from collections.abc import Iterable

from sqlalchemy import Connection, select

from oncebitten.store.database import in_batches, insert
from oncebitten.store.schema import approvals


def by_project(connection: Connection) -> dict[int, frozenset[str]]:
    found: dict[int, set[str]] = {}
    for project_id, seal in connection.execute(select(approvals)):
        found.setdefault(project_id, set()).add(seal)
    return {project_id: frozenset(seals) for project_id, seals in found.items()}


def add(connection: Connection, project_id: int, seals: Iterable[str]) -> None:
    if rows := [{"project_id": project_id, "seal": seal} for seal in set(seals)]:
        connection.execute(insert(connection, approvals).on_conflict_do_nothing(), rows)


def remove(connection: Connection, project_id: int, seals: Iterable[str]) -> None:
    for batch in in_batches(seals):
        theirs = approvals.c.project_id == project_id, approvals.c.seal.in_(batch)
        connection.execute(approvals.delete().where(*theirs))
