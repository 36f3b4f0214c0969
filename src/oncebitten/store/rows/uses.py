"""What sessions did about each pattern's advice, as rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, exists, func, select

from oncebitten.model.feedback import Trials, Use
from oncebitten.store.database import upsert
from oncebitten.store.rows.orphans import is_orphan
from oncebitten.store.schema import session_learnings
from oncebitten.store.schema.feedback import uses

_PLACE = (uses.c.project_id, uses.c.fingerprint)
#: A project's id, a fingerprint and the id of a piece of advice.
Advised = tuple[int, str, str]


def save(connection: Connection, session_id: str, project_id: int, found: Iterable[Use]) -> None:
    rows = [
        {"session_id": session_id, "project_id": project_id, "fingerprint": use.fingerprint}
        | {"kind": use.kind, "advice_id": use.advice_id, "created_at": use.at}
        for use in found
    ]
    upsert(connection, uses, rows)


def last_followed(connection: Connection) -> dict[Advised, float]:
    query = select(*_PLACE, uses.c.advice_id, func.max(uses.c.created_at))
    rows = connection.execute(query.filter_by(kind="followed").group_by(*_PLACE, uses.c.advice_id))
    return {(row[0], row[1], row[2]): row[3] for row in rows}


def trials(connection: Connection) -> dict[Advised, Trials]:
    """A session in which the advice failed and later worked counts as one in which it worked."""
    won = uses.alias("won")
    same = [won.c[name] == uses.c[name] for name in ("session_id", "fingerprint", "advice_id")]
    worked = uses.c.kind == "worked"
    failed = (uses.c.kind == "failed") & ~exists().where(*same, won.c.kind == "worked")
    query = (
        select(
            *_PLACE,
            uses.c.advice_id,
            func.count().filter(worked),
            func.count().filter(~worked),
            func.max(uses.c.created_at).filter(worked),
        )
        .where(worked | failed)
        .group_by(*_PLACE, uses.c.advice_id)
    )
    rows = connection.execute(query)
    return {(row[0], row[1], row[2]): Trials(row[3], row[4], row[5] or 0.0) for row in rows}


def unaided_since_last_seen(connection: Connection) -> dict[tuple[int, str], int]:
    learning = session_learnings.c
    came_back = exists().where(
        learning.project_id == uses.c.project_id,
        learning.fingerprint == uses.c.fingerprint,
        learning.last_seen_at >= uses.c.created_at,
    )
    query = select(*_PLACE, func.count()).where(uses.c.kind == "unaided", ~came_back)
    return {(row[0], row[1]): row[2] for row in connection.execute(query.group_by(*_PLACE))}


def remove_orphans(connection: Connection, fingerprints: Sequence[str]) -> None:
    connection.execute(uses.delete().where(uses.c.fingerprint.in_(fingerprints), is_orphan(uses)))
