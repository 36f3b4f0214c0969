"""Keep the search index in step. `learn` leaves that to the first search, so it is not slowed."""

from __future__ import annotations

from oncebitten.pipeline.capturing.attending import progress
from oncebitten.store.database import Database
from oncebitten.store.plain import search_index


def fill_search_index(database: Database) -> None:
    """Add the failures that wait, if they are too many to search without it."""
    if not database.exists():
        return
    with database.read() as connection:
        if not search_index.waiting(connection):
            return
    with database.write() as connection:
        if search_index.is_mostly_unused(connection):
            search_index.empty(connection)
        left = search_index.waiting(connection)
    with progress("Indexing for search", left) as advance:
        while left > 0:
            with database.write() as connection:
                added = search_index.add_waiting(connection)
            advance(added)
            left -= added or left
