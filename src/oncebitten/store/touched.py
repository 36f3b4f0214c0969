"""The fingerprints whose lessons are out of date. A write notes them in its own transaction."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, FromClause, select, true

from oncebitten.store.database import add_rows, in_batches
from oncebitten.store.schema import failures, projects, touched

#: Stands for all fingerprints.
EVERYTHING = "*"
#: Stands for none: only what the snapshot says of projects, rules and noise has changed.
NO_LESSON = "-"
#: Likewise, and says that captures are being indexed in batches, by a command that may be killed.
INDEXING = "captures"


class Scope(NamedTuple):
    """The fingerprints that a refresh works on."""

    #: None for all.
    fingerprints: frozenset[str] | None = None

    def has(self, fingerprint: str) -> bool:
        return self.fingerprints is None or fingerprint in self.fingerprints

    def holds(self, table: FromClause) -> ColumnElement[bool]:
        """Whether a row is about one of them. Naming the projects lets an index find it."""
        if self.fingerprints is None:
            return true()
        is_theirs = table.c.fingerprint.in_(sorted(self.fingerprints))
        if "project_id" not in table.c:
            return is_theirs
        return is_theirs & table.c.project_id.in_(select(projects.c.id))


def touch(connection: Connection, fingerprints: Iterable[str]) -> None:
    add_rows(connection, touched, [{"fingerprint": one} for one in set(fingerprints)])


def touch_failures(connection: Connection, failure_ids: Iterable[str]) -> None:
    for batch in in_batches(failure_ids):
        theirs = select(failures.c.fingerprint).distinct().where(failures.c.id.in_(batch))
        connection.execute(touched.insert().from_select(["fingerprint"], theirs))


def has_any(connection: Connection) -> bool:
    return connection.scalar(select(touched.c.id).limit(1)) is not None


def has(connection: Connection, name: str) -> bool:
    return connection.scalar(select(touched.c.id).filter_by(fingerprint=name).limit(1)) is not None


def take(connection: Connection) -> set[str]:
    """Remove and return the touched fingerprints. Those added concurrently stay for next time."""
    found = set(connection.scalars(select(touched.c.fingerprint).distinct()))
    connection.execute(touched.delete())
    return found
