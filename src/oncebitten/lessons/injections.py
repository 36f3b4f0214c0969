"""Rows for the hints and briefings that sessions were given, and for their use of them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from sqlalchemy import Connection, bindparam, exists, func, select

from oncebitten.core.pattern import Injection, Judgement, Trials, Use
from oncebitten.store.database import in_batches, insert, upsert
from oncebitten.store.schema import (
    failures,
    injections,
    session_starts,
    uses,
)
from oncebitten.store.touched import Scope, touch

_COLUMNS = {"agent": "agent_name", "at": "created_at"}
_FIELDS = {name: _COLUMNS.get(name, name) for name in Injection.__dataclass_fields__}
_OF_SESSION = select(injections).filter_by(session_id=bindparam("session"))

_PLACE = (uses.c.project_id, uses.c.fingerprint)
#: A project's id, a fingerprint and the id of a piece of advice.
Advised = tuple[int, str, str]


# The sessions that were seen starting, and what each was told, as rows.


def add_injections(connection: Connection, found: Iterable[Injection]) -> None:
    """One that is stored already keeps its judgement. A hint matches by its nature."""
    rows = [
        {column: getattr(one, name) for name, column in _FIELDS.items()}
        | {"matched": one.kind == "hint" or None}
        for one in found
    ]
    if rows:
        connection.execute(insert(connection, injections).on_conflict_do_nothing(), rows)


def add_starts(connection: Connection, starts: Sequence[tuple[str, int, str, float]]) -> None:
    """Each is a session's id, its project's id, its agent and its time."""
    rows = [dict(zip(session_starts.c.keys(), start, strict=True)) for start in starts]
    if rows:
        connection.execute(insert(connection, session_starts).on_conflict_do_nothing(), rows)


def of_session(connection: Connection, session_id: str) -> list[Injection]:
    rows = connection.execute(_OF_SESSION, {"session": session_id}).mappings()
    return [Injection(**{name: row[column] for name, column in _FIELDS.items()}) for row in rows]


def judgements_of(connection: Connection, session_id: str) -> dict[tuple[str, str], Judgement]:
    """By kind and fingerprint, of those that have been judged."""
    return {
        (row.kind, row.fingerprint): Judgement(row.matched, row.followed, row.worked)
        for row in connection.execute(_OF_SESSION, {"session": session_id})
        if row.followed is not None
    }


def save_judgement(connection: Connection, injection: Injection, judgement: Judgement) -> None:
    key = {name: getattr(injection, name) for name in ("session_id", "kind", "fingerprint")}
    values = {name: getattr(judgement, name) for name in Judgement.__dataclass_fields__}
    connection.execute(injections.update().filter_by(**key).values(values))


def remove_orphan_injections(connection: Connection, fingerprints: Sequence[str]) -> None:
    """Remove those of these errors, if no project has them any more."""
    is_known = exists().where(failures.c.fingerprint == injections.c.fingerprint)
    theirs = injections.c.fingerprint.in_(fingerprints)
    connection.execute(injections.delete().where(theirs, ~is_known))


# What sessions did about each pattern's advice, as rows.


def save_uses(
    connection: Connection, session_id: str, project_id: int, found: Iterable[Use]
) -> None:
    rows = [
        {"session_id": session_id, "project_id": project_id, "fingerprint": use.fingerprint}
        | {"kind": use.kind, "advice_id": use.advice_id, "created_at": use.at}
        for use in found
    ]
    upsert(connection, uses, rows)
    touch(connection, (str(row["fingerprint"]) for row in rows))


def uses_of(connection: Connection, session_id: str, fingerprints: Iterable[str]) -> list[Use]:
    query = select(uses.c.fingerprint, uses.c.kind, uses.c.advice_id, uses.c.created_at)
    query = query.filter_by(session_id=session_id)
    queries = (query.where(uses.c.fingerprint.in_(batch)) for batch in in_batches(fingerprints))
    return [Use(*row) for one in queries for row in connection.execute(one)]


def remove_uses(connection: Connection, session_id: str, gone: Sequence[Use]) -> None:
    for use in gone:
        key = {name: getattr(use, name) for name in ("fingerprint", "kind", "advice_id")}
        connection.execute(uses.delete().filter_by(session_id=session_id, **key))
    touch(connection, (use.fingerprint for use in gone))


def last_followed(connection: Connection, scope: Scope) -> dict[Advised, float]:
    query = select(*_PLACE, uses.c.advice_id, func.max(uses.c.created_at)).where(scope.holds(uses))
    rows = connection.execute(query.filter_by(kind="followed").group_by(*_PLACE, uses.c.advice_id))
    return {(row[0], row[1], row[2]): row[3] for row in rows}


def trials(connection: Connection, scope: Scope) -> dict[Advised, Trials]:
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
        .where(worked | failed, scope.holds(uses))
        .group_by(*_PLACE, uses.c.advice_id)
    )
    rows = connection.execute(query)
    return {(row[0], row[1], row[2]): Trials(row[3], row[4], row[5] or 0.0) for row in rows}


def latest_unaided(
    connection: Connection, scope: Scope, most: int
) -> dict[tuple[int, str], list[float]]:
    """The latest times at which each pattern's command worked with no help."""
    rank = func.row_number().over(partition_by=_PLACE, order_by=uses.c.created_at.desc())
    query = select(*_PLACE, uses.c.created_at, rank.label("rank")).where(scope.holds(uses))
    ranked = query.where(uses.c.kind == "unaided", uses.c.advice_id == "").subquery()
    found: dict[tuple[int, str], list[float]] = {}
    for row in connection.execute(select(ranked).where(ranked.c.rank <= most)):
        found.setdefault((row[0], row[1]), []).append(row[2])
    return found


def passes(
    connection: Connection, scope: Scope, most: int
) -> Iterator[tuple[int, str, str, list[float]]]:
    """A project, a stand-in fingerprint, a trigger's id, and the latest times that it was wrong."""
    trigger = (*_PLACE, uses.c.advice_id)
    query = select(*trigger, uses.c.created_at).filter_by(kind="unaided")
    query = query.where(uses.c.advice_id != "", scope.holds(uses))
    rows = connection.execute(query.order_by(*trigger, uses.c.created_at))
    for (project_id, fingerprint, name), some in groupby(rows, lambda row: row[:3]):
        yield project_id, fingerprint, name, [row[3] for row in some][-most:]


def told_to_others(connection: Connection, session_ids: Iterable[str], agent: str) -> set[str]:
    """The sessions in which another agent was given a lesson."""
    others = select(injections.c.session_id).where(injections.c.agent_name != agent)
    queries = (others.where(injections.c.session_id.in_(ids)) for ids in in_batches(session_ids))
    return {one for query in queries for one in connection.scalars(query)}


def remove_orphan_uses(connection: Connection, fingerprints: Sequence[str]) -> None:
    same = (failures.c[name] == uses.c[name] for name in ("project_id", "fingerprint"))
    is_orphan = ~exists().where(*same)
    connection.execute(uses.delete().where(uses.c.fingerprint.in_(fingerprints), is_orphan))
