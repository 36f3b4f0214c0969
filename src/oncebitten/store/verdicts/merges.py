"""The fingerprints that a person has joined into one pattern, as rows."""

from __future__ import annotations

from collections.abc import Sequence

from sqlalchemy import Connection, select

from oncebitten.store.database import upsert
from oncebitten.store.fast import failures as fast_failures
from oncebitten.store.schema import failures, merges

groups = fast_failures.merged_groups


def group_of(connection: Connection, project_id: int, fingerprint: str) -> tuple[str, ...]:
    return groups(connection).get((project_id, fingerprint), (fingerprint,))


def join(connection: Connection, project_id: int, fingerprints: Sequence[str]) -> None:
    """Make one pattern, the first's, of these and all that they are merged with already."""
    known = groups(connection)
    members = [member for one in fingerprints for member in known.get((project_id, one), (one,))]
    if len(set(members)) > 1:
        shared = {"project_id": project_id, "merged_into": members[0]}
        upsert(connection, merges, [shared | {"fingerprint": one} for one in set(members)])


def dissolve(connection: Connection, project_id: int, merged_into: str) -> None:
    connection.execute(merges.delete().filter_by(project_id=project_id, merged_into=merged_into))


def remove_orphans(connection: Connection) -> None:
    """Dissolve the patterns that have no failure left, which nobody could see or take apart."""
    for project_id, group in {(place[0], group) for place, group in groups(connection).items()}:
        theirs = failures.c.project_id == project_id, failures.c.fingerprint.in_(group)
        if connection.scalar(select(failures.c.id).where(*theirs).limit(1)) is None:
            dissolve(connection, project_id, group[0])
