"""Corrections, as rows. Each is of one failure, or of a whole pattern."""

from __future__ import annotations

from collections.abc import Iterable

from sqlalchemy import Connection, select

from oncebitten.core.failure import Correction
from oncebitten.store.database import in_batches, upsert
from oncebitten.store.fast import failures as fast_failures
from oncebitten.store.schema import corrections
from oncebitten.store.verdicts.orphans import is_orphan

#: Stands for the failure's id in the correction of a pattern.
WHOLE_PATTERN = ""
_FIELDS = {name: "created_at" if name == "at" else name for name in Correction.__dataclass_fields__}
all_corrections = fast_failures.served_corrections
of_patterns = fast_failures.pattern_corrections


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
    connection.execute(corrections.delete().where(is_orphan(corrections)))
