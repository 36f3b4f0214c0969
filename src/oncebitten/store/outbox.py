"""What a host has yet to send. Triggers note each change, in the transaction that makes it.

They exist only in a host's SQLite file, so no other store pays for them.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, exists, func, or_, select

from oncebitten.store.schema import failures, outbox, outbox_link, projects, reports, sessions

SESSION, PATTERN, APPROVAL = "session", "pattern", "approval"
#: Each table that is sent as part of a session, with the column that names the session.
_OF_SESSIONS = {
    "sessions": "id",
    **dict.fromkeys(
        ("failures", "pruned", "reports", "spending", "session_starts", "injections", "uses"),
        "session_id",
    ),
}
_WATCHED = (*_OF_SESSIONS, "verdicts")
_EVENTS = {"insert": ("NEW",), "update": ("OLD", "NEW"), "delete": ("OLD",)}
_KEY = [column == bindparam(f"_{column.name}") for column in outbox.primary_key]
_UNCHANGED = outbox.c.changes == bindparam("_changes")


class Link(NamedTuple):
    url: str
    host: str
    uploads: int
    probe: str


class Item(NamedTuple):
    kind: str
    project_id: int
    subject: str
    changes: int


class Backlog(NamedTuple):
    sessions: int
    #: Patterns and approvals.
    others: int
    since: float | None
    #: How many items were refused for each reason.
    refusals: dict[str, int]

    @property
    def size(self) -> int:
        return self.sessions + self.others


def link_of(connection: Connection) -> Link | None:
    row = connection.execute(select(outbox_link)).first()
    return Link(*row) if row else None


def save_link(connection: Connection, link: Link) -> None:
    connection.execute(outbox_link.delete())
    connection.execute(outbox_link.insert(), link._asdict())


def is_watching(connection: Connection) -> bool:
    """Whether the triggers are all in place. A migration that rebuilds a table drops them."""
    return _installed(connection) == _triggers()


def watch(connection: Connection) -> None:
    """Queue all that is stored, and install the triggers that queue each later change."""
    _drop_triggers(connection)
    for statement in _triggers().values():
        connection.exec_driver_sql(statement)
    for table in _WATCHED:
        connection.exec_driver_sql(_queue(table, table, f"FROM {table} WHERE true"))


def leave(connection: Connection) -> None:
    _drop_triggers(connection)
    for table in (outbox, outbox_link):
        connection.execute(table.delete())


def due(
    connection: Connection, of_sessions: bool, token_hash: str, retry_before: float
) -> list[Item]:
    """The items to send now.

    Left out are those lately refused to this token, and patterns whose failures are all unsent.
    """
    may_pass = or_(outbox.c.refused_token != token_hash, outbox.c.refused_at <= retry_before)
    query = select(*(outbox.c[name] for name in Item._fields)).where(may_pass)
    if of_sessions:
        query = query.where(outbox.c.kind == SESSION)
    else:
        other = outbox.alias()
        unsent = select(other.c.subject).where(other.c.kind == SESSION)
        has_failure = exists().where(
            failures.c.project_id == outbox.c.project_id, failures.c.fingerprint == outbox.c.subject
        )
        is_known = has_failure.where(failures.c.session_id.not_in(unsent))
        query = query.where(outbox.c.kind != SESSION, is_known | ~has_failure)
    order = outbox.c.refused_at, outbox.c.since, outbox.c.subject
    return [Item(*row) for row in connection.execute(query.order_by(*order))]


def unsent_sessions(connection: Connection) -> set[str]:
    return set(connection.scalars(select(outbox.c.subject).where(outbox.c.kind == SESSION)))


def named_by_reports(connection: Connection, project_ids: Collection[int]) -> set[int]:
    """The ids in `project_ids` that have no remote, and that a report has called by name."""
    is_named = exists().where(
        sessions.c.project_id == projects.c.id,
        reports.c.session_id == sessions.c.id,
        reports.c.project_id == projects.c.id,
    )
    theirs = projects.c.id.in_(project_ids), ~projects.c.key.startswith("remote:")
    return set(connection.scalars(select(projects.c.id).where(*theirs, is_named)))


def acknowledge(connection: Connection, items: Sequence[Item]) -> None:
    """Remove sent items, except those that have changed again since they were listed."""
    if items:
        connection.execute(outbox.delete().where(*_KEY, _UNCHANGED), list(map(_bound, items)))


def refuse(
    connection: Connection, items: Sequence[Item], reason: str, token_hash: str, now: float
) -> None:
    values = {"refusal": reason, "refused_token": token_hash, "refused_at": now}
    statement = outbox.update().where(*_KEY, _UNCHANGED).values(values)
    if items:
        connection.execute(statement, list(map(_bound, items)))


def backlog(connection: Connection) -> Backlog:
    of_sessions = func.count().filter(outbox.c.kind == SESSION)
    totals = select(func.count(), of_sessions, func.min(outbox.c.since))
    size, in_sessions, since = connection.execute(totals).one()
    refused = select(outbox.c.refusal, func.count()).where(outbox.c.refusal != "")
    rows = connection.execute(refused.group_by(outbox.c.refusal).order_by(func.count().desc()))
    return Backlog(in_sessions, size - in_sessions, since, {row[0]: row[1] for row in rows})


def _bound(item: Item) -> dict[str, object]:
    return {f"_{name}": value for name, value in item._asdict().items()}


def _queue(table: str, row: str, source: str = "WHERE true") -> str:
    """The SQL that queues a row's item. `source` must end in a WHERE condition."""
    if table == "verdicts":
        kind = f"CASE {row}.kind WHEN 'approval' THEN '{APPROVAL}' ELSE '{PATTERN}' END"
        item = f"{kind}, {row}.project_id, {row}.target"
        source += f" AND {row}.kind IN ('correction', 'mark', 'merge', 'approval')"
    else:
        item = f"'{SESSION}', 0, {row}.{_OF_SESSIONS[table]}"
    return (
        "INSERT INTO outbox (kind, project_id, subject, since) "
        f"SELECT {item}, strftime('%s', 'now') {source} "
        "ON CONFLICT (kind, project_id, subject) "
        "DO UPDATE SET changes = changes + 1, refusal = '', refused_token = '';"
    )


def _queue_where(table: str, test: str) -> str:
    return _queue(table, table, f"FROM {table} WHERE {table}.{test}")


def _triggers() -> dict[str, str]:
    bodies = {
        f"{table}_{event}": (f"{event} ON {table}", [_queue(table, row) for row in rows])
        for table in _WATCHED
        for event, rows in _EVENTS.items()
    }
    of_projects = (table for table in _WATCHED if table not in ("reports", "spending"))
    bodies["project_key"] = (
        "update OF key ON projects WHEN OLD.key != NEW.key",
        [_queue_where(table, "project_id = NEW.id") for table in of_projects],
    )
    bodies["trust"] = (
        "update OF is_trusted ON failures",
        [_queue_where("verdicts", "kind = 'correction' AND detail = NEW.id")],
    )
    return {
        f"outbox_{name}": f"CREATE TRIGGER outbox_{name} AFTER {when} BEGIN {' '.join(steps)} END"
        for name, (when, steps) in bodies.items()
    }


def _installed(connection: Connection) -> dict[str, str]:
    query = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND name GLOB 'outbox_*'"
    return {row[0]: row[1] for row in connection.exec_driver_sql(query)}


def _drop_triggers(connection: Connection) -> None:
    for name in _installed(connection):
        connection.exec_driver_sql(f'DROP TRIGGER "{name}"')
