"""How many uploads a server has stored from each host, by which a host sees that it lost some."""

from __future__ import annotations

from sqlalchemy import Connection

from oncebitten.store.database import insert
from oncebitten.store.schema.outbox import upload_counts


def count_upload(connection: Connection, host: str) -> int:
    """Gives the new count."""
    first = insert(connection, upload_counts).values(host=host, uploads=1)
    more = first.on_conflict_do_update(
        index_elements=["host"], set_={"uploads": upload_counts.c.uploads + 1}
    )
    return int(connection.execute(more.returning(upload_counts.c.uploads)).scalar_one())
