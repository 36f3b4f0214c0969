"""Corrections, as rows. Each is of one failure, or of a whole pattern."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import Connection, FromClause, Row, exists, select

from oncebitten.model.correction import Correction
from oncebitten.store.database import in_batches, upsert
from oncebitten.store.schema import corrections, failures

#: Stands for the failure's id in the correction of a pattern.
WHOLE_PATTERN = ""
_FIELDS = {name: "created_at" if name == "at" else name for name in Correction.__dataclass_fields__}


def all_corrections(connection: Connection) -> Iterator[tuple[int, Correction]]:
    """Those that may be served, each with its project's id, oldest first."""
    query = (
        select(corrections)
        .outerjoin(failures, failures.c.id == corrections.c.failure_id)
        .where(~corrections.c.is_from_file | failures.c.is_trusted)
        .order_by(corrections.c.created_at, corrections.c.failure_id)
    )
    for row in connection.execute(query):
        if correction := correction_in(row, corrections):
            yield row.project_id, correction


def of_patterns(connection: Connection) -> dict[tuple[int, str], Correction]:
    """Those of whole patterns, by project and fingerprint."""
    rows = connection.execute(select(corrections).filter_by(failure_id=WHOLE_PATTERN))
    found = ((row.project_id, correction_in(row, corrections)) for row in rows)
    return {(project_id, one.fingerprint): one for project_id, one in found if one}


def save(connection: Connection, project_id: int, failure_id: str, correction: Correction) -> None:
    """Replace a failure's correction, or a pattern's. One with no text only removes it."""
    key = {
        "project_id": project_id,
        "fingerprint": correction.fingerprint,
        "failure_id": failure_id,
    }
    if correction.text:
        row = {column: getattr(correction, name) for name, column in _FIELDS.items()}
        upsert(connection, corrections, [row | key])
    else:
        connection.execute(corrections.delete().filter_by(**key))


def add_missing(connection: Connection, project_id: int, correction: Correction) -> None:
    """Correct a pattern, unless it has a correction of its own."""
    query = select(corrections.c.text).filter_by(
        project_id=project_id, fingerprint=correction.fingerprint, failure_id=WHOLE_PATTERN
    )
    if connection.scalar(query) is None:
        save(connection, project_id, WHOLE_PATTERN, correction)


def remove_of_failures(connection: Connection, failure_ids: Iterable[str]) -> None:
    for batch in in_batches(failure_ids):
        connection.execute(corrections.delete().where(corrections.c.failure_id.in_(batch)))


def remove_orphans(connection: Connection) -> None:
    """Remove those of patterns that have no failure left, which nobody could see or take back."""
    has_failures = exists().where(
        failures.c.project_id == corrections.c.project_id,
        failures.c.fingerprint == corrections.c.fingerprint,
    )
    connection.execute(corrections.delete().where(~has_failures))


def correction_in(row: Row[Any], table: FromClause) -> Correction | None:
    """The correction that a row holds from this table or alias, if the join found one."""
    values = row._mapping
    if values[table.c.text] is None:
        return None
    return Correction(**{name: values[table.c[column]] for name, column in _FIELDS.items()})
