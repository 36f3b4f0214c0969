"""Take advice that no longer stands out of the captures to which it was suggested."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from sqlalchemy import Connection

from oncebitten.store.captures import capture_editor
from oncebitten.store.database import Database
from oncebitten.store.rows import capture_files, failures


def clear_suggestions(database: Database, failure_ids: Collection[str]) -> None:
    for paths in capture_files.paths_here(database, failure_ids).values():
        for path in paths:
            capture_editor.set_fields(path, {"suggestion": ""})
    with database.write() as connection:
        failures.update(connection, failure_ids, suggestion="")


def ids_suggesting(connection: Connection, advice: Iterable[str]) -> set[str]:
    found = (failures.suggesting(connection, " ".join(text.split())) for text in advice)
    return {stored.failure.id for some in found for stored in some}
