"""What has been read: transcript files, their sessions, and their calls."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, exists, select

from oncebitten.core.session import Session
from oncebitten.store import claims
from oncebitten.store.database import add_rows, in_batches, insert, upsert
from oncebitten.store.schema import calls, failures, metadata, session_learnings, sessions, sources
from oncebitten.store.sql import rows_among
from oncebitten.store.touched import SCORED, touch, touch_learnings

#: A call's id is 64 bits in hex, and its column is signed.
_SIGN = 1 << 63
_COLUMNS = {"id": "client_session_id", "parent_id": "parent_session_id", "cost_usd": "cost"}
_FIELDS = {
    name: _COLUMNS.get(name, name)
    for name in Session.__dataclass_fields__
    if name not in ("remote", "usage")
}
_IDENTITY = (
    "id",
    "project_id",
    "client",
    "client_session_id",
    "parent_session_id",
    "agent_name",
    "cwd",
    "started_at",
    "reported",
    "is_report_only",
)
_BY_COLUMN = {
    name: select(sessions).where(sessions.c[name].in_(bindparam("values", expanding=True)))
    for name in ("id", "client_session_id", "parent_session_id")
}
_KNOWN_CALLS = "SELECT id FROM calls WHERE id IN :among"


@dataclass(frozen=True, slots=True)
class StoredSession:
    id: str
    session: Session
    project_id: int
    agent: str
    #: Its transcript, else its report. Empty while only captures tell of it.
    path: str = ""
    #: The fields that its report gave, "agent" and "project" among them. None without a report.
    reported: tuple[str, ...] | None = None
    is_report_only: bool = False

    @property
    def has_transcript(self) -> bool:
        return bool(self.path) and not self.is_report_only


def stamps(connection: Connection) -> dict[str, str]:
    return {row.path: row.stamp for row in connection.execute(select(sources))}


def mark_read(connection: Connection, path: str, stamp: str) -> None:
    upsert(connection, sources, [{"path": path, "stamp": stamp}])


def save(connection: Connection, stored: StoredSession) -> bool:
    """Store a redacted session, and say whether this is the first transcript of it.

    From then on it stays in its project, and under its agent's name.
    """
    row = _row(stored)
    if not connection.scalar(select(sessions.c.path).where(sessions.c.id == stored.id)):
        upsert(connection, sessions, [row])
        return True
    # An older, shorter copy of the transcript must not wind the totals back.
    is_behind = sessions.c.turns <= stored.session.turns
    progress = {name: value for name, value in row.items() if name not in _IDENTITY}
    connection.execute(sessions.update().where(sessions.c.id == stored.id, is_behind), progress)
    return False


def add_missing(connection: Connection, found: Iterable[StoredSession]) -> None:
    rows = list(map(_row, found))
    claims.require(connection, (row["id"] for row in rows))
    add_rows(connection, sessions, rows, "skip")


def overwrite(connection: Connection, found: Iterable[StoredSession]) -> None:
    upsert(connection, sessions, list(map(_row, found)))


def remove_empty(connection: Connection, ids: Iterable[str]) -> None:
    """Remove those of these sessions that have no transcript, report or failure."""
    has_failures = exists().where(failures.c.session_id == sessions.c.id)
    for batch in in_batches(ids):
        where = sessions.c.id.in_(batch), sessions.c.path == "", ~has_failures
        connection.execute(sessions.delete().where(*where))


def with_id(connection: Connection, session_id: str) -> StoredSession | None:
    return with_ids(connection, [session_id]).get(session_id)


def with_ids(connection: Connection, ids: Iterable[str]) -> dict[str, StoredSession]:
    return {stored.id: stored for stored in _having(connection, "id", ids)}


def named(connection: Connection, client_session_ids: Iterable[str]) -> list[StoredSession]:
    """The sessions that have one of these client session ids, whatever the client."""
    return _having(connection, "client_session_id", client_session_ids)


def children_of(connection: Connection, client_session_ids: Iterable[str]) -> list[StoredSession]:
    return _having(connection, "parent_session_id", client_session_ids)


def fold(connection: Connection, heirs: Mapping[str, str]) -> None:
    """Merge sessions into others that are stored. `heirs` maps each old id to its new one."""
    claims.require(connection, (*heirs, *heirs.values()))
    for batch in in_batches(heirs):
        for table in metadata.sorted_tables:
            column = table.c.get("session_id", table.c.get("subject"))
            if column is not None:
                _repoint(connection, column, {old: heirs[old] for old in batch})
        connection.execute(sessions.delete().where(sessions.c.id.in_(batch)))


def _repoint(connection: Connection, column: ColumnElement[str], heirs: Mapping[str, str]) -> None:
    """Move one table's rows to the new ids. On a conflict, the new id's row wins."""
    table = column.table
    found = connection.execute(select(table).where(column.in_(list(heirs)))).mappings().all()
    if table is session_learnings:
        touch_learnings(connection, ((row["fingerprint"], row["created_at"]) for row in found))
    elif table.name in SCORED:
        touch(connection, (row["fingerprint"] for row in found))
    if found:
        connection.execute(table.delete().where(column.in_(list(heirs))))
        rows = [{**row, column.name: heirs[row[column.name]]} for row in found]
        connection.execute(insert(connection, table).on_conflict_do_nothing(), rows)


def _having(connection: Connection, name: str, values: Iterable[str]) -> list[StoredSession]:
    query = _BY_COLUMN[name]
    batches = (connection.execute(query, {"values": batch}) for batch in in_batches(values))
    return [_session(row) for rows in batches for row in rows]


def all_sessions(connection: Connection) -> Iterator[StoredSession]:
    """Every session, oldest first."""
    return map(_session, connection.execute(select(sessions).order_by("started_at", "id")))


def all_calls(connection: Connection) -> Iterator[str]:
    for number in connection.scalars(select(calls.c.id).order_by(calls.c.id)):
        yield f"{number + _SIGN:016x}"


def add_calls(connection: Connection, identities: Sequence[Sequence[str]]) -> set[str]:
    """Store calls, each under all of its ids, and return the ids that were there already."""
    ids = {int(one, 16) - _SIGN: one for identity in identities for one in identity}
    known = {row[0] for row in rows_among(connection, _KNOWN_CALLS, ids)}
    if new := sorted(ids.keys() - known):
        # As text, since SQLAlchemy takes longer over each row than the database does.
        values = ",".join(map("({:d})".format, new))
        connection.exec_driver_sql(f"INSERT INTO calls (id) VALUES {values} ON CONFLICT DO NOTHING")
    return {ids[number] for number in known}


def _row(stored: StoredSession) -> dict[str, Any]:
    return {column: getattr(stored.session, name) for name, column in _FIELDS.items()} | {
        "id": stored.id,
        "project_id": stored.project_id,
        "agent_name": stored.agent,
        "path": stored.path,
        "reported": stored.reported,
        "is_report_only": stored.is_report_only,
    }


def _session(row: Row[Any]) -> StoredSession:
    values = {name: getattr(row, column) for name, column in _FIELDS.items()}
    values.update(tools_used=tuple(row.tools_used), files_modified=tuple(row.files_modified))
    reported = None if row.reported is None else tuple(row.reported)
    origin = row.project_id, row.agent_name, row.path, reported, row.is_report_only
    return StoredSession(row.id, Session(**values), *origin)
