"""The sessions that were seen starting, and what each was told, as rows."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, bindparam, exists, select

from oncebitten.model.feedback import Injection, Judgement
from oncebitten.store.database import insert
from oncebitten.store.schema import failures
from oncebitten.store.schema.feedback import injections, session_starts

_COLUMNS = {"agent": "agent_name", "at": "created_at"}
_FIELDS = {name: _COLUMNS.get(name, name) for name in Injection.__dataclass_fields__}
_OF_SESSION = select(injections).filter_by(session_id=bindparam("session"))


def add(connection: Connection, found: Iterable[Injection]) -> None:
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


def judge(connection: Connection, injection: Injection, judgement: Judgement) -> None:
    key = {name: getattr(injection, name) for name in ("session_id", "kind", "fingerprint")}
    values = {name: getattr(judgement, name) for name in Judgement.__dataclass_fields__}
    connection.execute(injections.update().filter_by(**key).values(values))


def remove_orphans(connection: Connection, fingerprints: Sequence[str]) -> None:
    """Remove those of these errors, if no project has them any more."""
    is_known = exists().where(failures.c.fingerprint == injections.c.fingerprint)
    theirs = injections.c.fingerprint.in_(fingerprints)
    connection.execute(injections.delete().where(theirs, ~is_known))
