"""The ids of the lines that calls print whether or not they fail, as rows."""

from __future__ import annotations

from collections.abc import Collection

from sqlalchemy import Connection, select

from oncebitten.store import touched
from oncebitten.store.database import upsert
from oncebitten.store.schema import noise_lines

_MOST = 200
#: A line that no session has shown to be noise for so long is heard again.
_KEPT_S = 30 * 86400


def add(connection: Connection, ids: Collection[int], at: float) -> None:
    if ids:
        if not set(latest(connection, at)).issuperset(ids):
            touched.touch(connection, [touched.NO_LESSON])
        upsert(connection, noise_lines, [{"id": one, "last_seen_at": at} for one in ids])


def latest(connection: Connection, now: float) -> list[int]:
    query = select(noise_lines.c.id).order_by(noise_lines.c.last_seen_at.desc(), noise_lines.c.id)
    return sorted(
        connection.scalars(query.where(noise_lines.c.last_seen_at > now - _KEPT_S).limit(_MOST))
    )
