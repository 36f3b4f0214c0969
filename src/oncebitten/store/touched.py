"""The fingerprints whose lessons are out of date. A write notes them in its own transaction."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, FromClause, Select, exists, func, select, true

from oncebitten.store.database import add_rows, in_batches
from oncebitten.store.schema import failures, knowledge_patterns, projects, touched

#: Stands for all fingerprints.
EVERYTHING = "*"
#: Stands for none: only what the snapshot says of projects, rules and noise has changed.
NO_LESSON = "-"
#: Likewise, and says that captures are being indexed in batches, by a command that may be killed.
INDEXING = "captures"
#: The ledgers that scoring reads. Whatever writes to one touches its rows' fingerprints.
SCORED = ("hits", "uses")
#: Past so many occurrences, another adds nothing to a pattern's confidence.
_SETTLED = 10


class Scope(NamedTuple):
    """The fingerprints that a refresh works on."""

    fingerprints: frozenset[str]

    def holds(self, table: FromClause) -> ColumnElement[bool]:
        """Whether a row is about one of them. Naming the projects lets an index find it."""
        is_theirs = table.c.fingerprint.in_(sorted(self.fingerprints))
        return is_theirs & table.c.project_id.in_(select(projects.c.id))


def touch(connection: Connection, fingerprints: Iterable[str]) -> None:
    add_rows(connection, touched, [{"fingerprint": one} for one in set(fingerprints)])


def touch_learnings(connection: Connection, changed: Iterable[tuple[str, float]]) -> None:
    """For every write to `session_learnings`, with each row's fingerprint and `created_at`."""
    earliest = dict(sorted(changed, reverse=True))
    add_rows(connection, touched, [{"fingerprint": f, "since": at} for f, at in earliest.items()])


def touch_failures(connection: Connection, failure_ids: Iterable[str]) -> None:
    for batch in in_batches(failure_ids):
        theirs = select(failures.c.fingerprint).distinct().where(failures.c.id.in_(batch))
        connection.execute(touched.insert().from_select(["fingerprint"], theirs))


def touch_sessions(connection: Connection, session_ids: Iterable[str]) -> None:
    for batch in in_batches(session_ids):
        theirs = select(failures.c.fingerprint).distinct().where(failures.c.session_id.in_(batch))
        connection.execute(touched.insert().from_select(["fingerprint"], theirs))


def touch_projects(connection: Connection, project_ids: Collection[int]) -> None:
    pattern = knowledge_patterns.c
    theirs = select(pattern.fingerprint).where(pattern.project_id.in_(project_ids))
    connection.execute(touched.insert().from_select(["fingerprint"], theirs))


def has_any(connection: Connection) -> bool:
    return connection.scalar(select(touched.c.id).limit(1)) is not None


def has(connection: Connection, name: str) -> bool:
    return connection.scalar(select(touched.c.id).filter_by(fingerprint=name).limit(1)) is not None


def replace_everything(connection: Connection, fingerprints: Iterable[str]) -> None:
    """Touch these in place of `EVERYTHING`, so that they can be done a few at a time."""
    connection.execute(touched.delete().filter_by(fingerprint=EVERYTHING))
    touch(connection, fingerprints)


def take(
    connection: Connection, most: int | None = None, *, only_urgent: bool = False
) -> dict[str, float | None]:
    """Remove and return the touched fingerprints. Those added concurrently stay for next time.

    Each comes with the time of its earliest learning that changed, if one did.
    """
    names = touched.c.fingerprint
    first = None if most is None else connection.scalars(_urgent(most, only_urgent)).all()
    chosen = true() if first is None else names.in_(first)
    query = select(names, func.min(touched.c.since)).where(chosen).group_by(names)
    found = {row[0]: row[1] for row in connection.execute(query)}
    connection.execute(touched.delete().where(chosen))
    return {name: at for name, at in found.items() if name not in (EVERYTHING, NO_LESSON, INDEXING)}


def _urgent(most: int, only_those: bool) -> Select[str]:
    """One more occurrence changes little for a pattern with many and a fix, so those go last."""
    pattern, names = knowledge_patterns.c, touched.c.fingerprint
    only_occurred = (func.count(touched.c.since) == func.count()).label("only_occurred")
    waiting = (
        select(names, func.min(touched.c.id).label("place"), only_occurred)
        .group_by(names)
        .subquery()
    )
    is_settled = waiting.c.only_occurred & exists().where(
        pattern.project_id.in_(select(projects.c.id)),
        pattern.fingerprint == waiting.c.fingerprint,
        pattern.occurrences >= _SETTLED,
        pattern.solution.is_not(None),
    )
    query = select(waiting.c.fingerprint).limit(most)
    if only_those:
        return query.where(~is_settled).order_by(waiting.c.place)
    return query.order_by(is_settled, waiting.c.place)
