"""The rows of joined projects, and which project each came from.

Joined projects are a *group*. All its rows have the id of one of them, its *head*, so that no
reader needs to know of joins. A row came from the project that is noted for it, else from the one
that is noted for its session, else from the head.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, bindparam, select

from oncebitten.core.errors import InputError
from oncebitten.core.failure import StoredFailure
from oncebitten.core.project import Project
from oncebitten.store import schema
from oncebitten.store.database import insert, upsert
from oncebitten.store.fast.projects import every_project, find_among, groups_of, heads_of
from oncebitten.store.schema import failures, origins, verdicts
from oncebitten.store.sql import rows_among

#: Sessions come first, since the other rows go by them. Learnings and patterns are made again,
#: and summaries and the sweep's baselines wait under their own project's id.
_MOVED = (
    schema.sessions,
    schema.failures,
    schema.pruned,
    schema.reports,
    schema.hits,
    schema.session_starts,
    schema.injections,
    schema.uses,
    schema.llm_analyses,
    schema.upload_authors,
)


class _Row(NamedTuple):
    #: Its primary key, without the project.
    key: tuple[Any, ...]
    project_id: int
    subject: str
    session_id: str


def subject_of(table: str, *key: str) -> str:
    """A row's name in `origins`. A session's is its id, so that `sessions.fold` moves the note."""
    if table == "sessions":
        return key[0]
    return " ".join(("failures" if table == "pruned" else table, *key))


def note(connection: Connection, found: Mapping[str, Project], *, overwrite: bool = True) -> None:
    """Note the stored project that each subject came from, if that is a joined one."""
    if not (found and (heads := heads_of(connection))):
        return
    known, own_ids = every_project(connection), {}
    for project in {one.key: one for one in found.values()}.values():
        with suppress(InputError):  # a second project has taken the name since
            own_ids[project.key] = find_among(known, project, heads, to_store=True)
    rows = [
        {"subject": subject, "own_id": own_id, "head_id": heads[own_id]}
        for subject, project in found.items()
        if (own_id := own_ids.get(project.key)) in heads
    ]
    if overwrite:
        upsert(connection, origins, rows)
    elif rows:
        connection.execute(insert(connection, origins).on_conflict_do_nothing(), rows)


def of_failures(connection: Connection, found: Sequence[StoredFailure]) -> dict[str, int]:
    """The project that each failure came from, by its id."""
    subjects = {one.failure.id: subject_of("failures", one.failure.id) for one in found}
    query = "SELECT subject, own_id FROM origins WHERE subject IN :among"
    asked = [*subjects.values(), *(one.session_id for one in found)]
    noted = {row[0]: row[1] for row in rows_among(connection, query, asked)}
    return {
        one.failure.id: noted.get(subjects[one.failure.id])
        or noted.get(one.session_id, one.project_id)
        for one in found
    }


def gather(connection: Connection, group: Sequence[int]) -> None:
    """Move a group's rows to its head, which comes first."""
    head, noted = group[0], dict[str, int]()
    for table in _MOVED:
        found = list(_rows(connection, table, group))
        for row in found:
            if noted.get(row.session_id) != row.project_id:
                noted[row.subject] = row.project_id
        _move(connection, table, found, [head] * len(found))
    rows = [{"subject": one, "own_id": own, "head_id": head} for one, own in noted.items()]
    upsert(connection, origins, rows)
    _move_corrections(connection, group)


def spread(connection: Connection, head: int) -> None:
    """Move the rows that a head holds back to the projects that they came from."""
    query = select(origins.c.subject, origins.c.own_id).filter_by(head_id=head)
    query = query.where(origins.c.own_id.in_(select(schema.projects.c.id)))
    noted = {row.subject: row.own_id for row in connection.execute(query)}
    group = [head, *set(noted.values())]
    for table in _MOVED:
        found = list(_rows(connection, table, group))
        owners = [
            noted.get(row.subject) or noted.get(row.session_id, head)
            if row.project_id == head
            else row.project_id
            for row in found
        ]
        _move(connection, table, found, owners)
    connection.execute(origins.delete().filter_by(head_id=head))
    _move_corrections(connection, group)


def realign(connection: Connection) -> None:
    """Make the rows agree with the joins. In a recovered store they may be older than those."""
    for head in connection.scalars(select(origins.c.head_id).distinct()).all():
        spread(connection, head)
    for group in groups_of(connection):
        gather(connection, group)


def _rows(connection: Connection, table: Table, project_ids: Sequence[int]) -> Iterator[_Row]:
    key = [column.name for column in table.primary_key if column.name != "project_id"]
    session = "session_id" if "session_id" in table.c else key[0]
    query = f"""
        SELECT project_id, {session}, {", ".join(key)} FROM {table.name}
        WHERE project_id IN :among"""
    for project_id, session_id, *values in rows_among(connection, query, project_ids):
        yield _Row(tuple(values), project_id, subject_of(table.name, *values), session_id)


def _move(
    connection: Connection, table: Table, found: Sequence[_Row], targets: Sequence[int]
) -> None:
    """A row stays where it is if its target has the like, as for a session that ran in both."""
    taken, moves = {(row.key, row.project_id) for row in found}, []
    key = [column for column in table.primary_key if column.name != "project_id"]
    for row, target in zip(found, targets, strict=True):
        if (row.key, target) not in taken:
            taken.add((row.key, target))
            values = {f"_{column.name}": one for column, one in zip(key, row.key, strict=True)}
            moves.append(values | {"_project_id": row.project_id, "project_id": target})
    if moves:
        same = (column == bindparam(f"_{column.name}") for column in (*key, table.c.project_id))
        connection.execute(table.update().where(*same), moves)


def _move_corrections(connection: Connection, project_ids: Sequence[int]) -> None:
    """A failure's own correction is in that failure's project."""
    owner = select(failures.c.project_id).filter_by(id=verdicts.c.detail).scalar_subquery()
    theirs = verdicts.c.kind == "correction", verdicts.c.project_id.in_(project_ids)
    astray = verdicts.update().where(*theirs, verdicts.c.project_id != owner)
    connection.execute(astray.values(project_id=owner))
