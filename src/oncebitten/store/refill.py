"""Fill a new database from a damaged one and its backup, with stand-ins for missing parents."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable

from sqlalchemy import Connection, Table, func, select

from oncebitten.core.failure import FINDING_TOOL
from oncebitten.core.project import Project
from oncebitten.core.session import Session
from oncebitten.store import schema, sessions
from oncebitten.store.database import insert
from oncebitten.store.schema import failures, projects, session_learnings, verdicts
from oncebitten.store.sessions import StoredSession
from oncebitten.store.sqlite_file.backup import MIRRORED, VERDICT_TABLES
from oncebitten.store.sqlite_file.salvage import TABLES, Row, Salvage
from oncebitten.store.verdicts import NO_PROJECT

_UNKNOWN = "unknown"
_OTHER_TABLES = {name: table for name, table in TABLES.items() if table is not verdicts}


def refill(
    connection: Connection,
    damaged: Salvage,
    backup: Salvage,
    outdated: Collection[str],
    project_at: Callable[[str], Project],
) -> set[str]:
    """Copy what can be read into the new database, and return the tables that may lack rows.

    `outdated` names the backup's tables that missed a change.
    """
    connection.exec_driver_sql("PRAGMA defer_foreign_keys = ON")
    usable = TABLES.keys() if _holds_no_removed_text(backup, outdated) else {"projects", *MIRRORED}

    def restore(table: Table) -> bool:
        """Add the backup's rows, and say whether that was all of them."""
        if table.name not in usable or table.name in outdated:
            return False
        _insert(connection, table, backup.rows(table))
        return backup.is_whole(table.name)

    broken, unrestored = _refill_verdicts(connection, damaged, backup, outdated), set()
    for name, table in _OTHER_TABLES.items():
        # The backup's mirror comes first: a damaged file that has lost its log shows an earlier
        # state.
        if name in MIRRORED and restore(table):
            continue
        _insert(connection, table, damaged.rows(table))
        if not damaged.is_whole(name):
            broken.add(name)
            if not restore(table):
                unrestored.add(name)
    _have_files_read_again(connection, broken)
    # What the backup had seen need not be read again, if what came of it is back.
    if broken & {"sessions", "failures"} and not unrestored & {"sessions", "failures"}:
        restore(schema.calls)
        restore(schema.reports)
    _recreate_lost_projects(connection, project_at)
    _recreate_lost_sessions(connection)
    for name, row_id, *_ in connection.exec_driver_sql("PRAGMA foreign_key_check").all():
        connection.exec_driver_sql(f"DELETE FROM {name} WHERE rowid = ?", (row_id,))
    has_project = verdicts.c.project_id.in_(select(projects.c.id))
    connection.execute(verdicts.delete().where(verdicts.c.project_id != NO_PROJECT, ~has_project))
    if "sessions" in broken:
        for table in (schema.spending, schema.overspends, schema.hits):
            is_lost = table.c.session_id.not_in(select(schema.sessions.c.id))
            connection.execute(table.delete().where(is_lost))
    return broken


def row_counts(connection: Connection) -> dict[str, int]:
    """By table. Failures are counted as `learn` and `stats` count them: without findings."""
    counts = {name: _count(connection, table) for name, table in _OTHER_TABLES.items()}
    counts["failures"] -= _count(connection, failures, tool=FINDING_TOOL)
    for kind, name in VERDICT_TABLES.items():
        counts[name] = _count(connection, verdicts, kind=kind)
    return counts


def _refill_verdicts(
    connection: Connection, damaged: Salvage, backup: Salvage, outdated: Collection[str]
) -> set[str]:
    """Restore each kind of verdict like a mirrored table. Return those that may lack rows."""
    usable = {kind: name for kind, name in VERDICT_TABLES.items() if name not in outdated}
    _insert(connection, verdicts, (row for row in backup.rows(verdicts) if row["kind"] in usable))
    rest = {k: n for k, n in VERDICT_TABLES.items() if not (k in usable and backup.is_whole(n))}
    if rest:
        _insert(
            connection, verdicts, (row for row in damaged.rows(verdicts) if row["kind"] in rest)
        )
    return {name for name in rest.values() if not damaged.is_whole(name)}


def _holds_no_removed_text(backup: Salvage, outdated: Collection[str]) -> bool:
    notes = {row["name"] for row in backup.rows(schema.store_notes)}
    return (
        backup.is_whole("store_notes") and "store_notes" not in outdated and "unerased" not in notes
    )


def _insert(connection: Connection, table: Table, rows: Iterable[Row]) -> None:
    """Insert rows, skipping those that are there already."""
    for row in rows:
        names, marks = ", ".join(f'"{name}"' for name in row), ", ".join("?" * len(row))
        statement = f"INSERT OR IGNORE INTO {table.name} ({names}) VALUES ({marks})"
        connection.exec_driver_sql(statement, tuple(row.values()))


def _count(connection: Connection, table: Table, **where: str) -> int:
    return connection.scalar(select(func.count()).select_from(table).filter_by(**where)) or 0


def _recreate_lost_projects(connection: Connection, project_at: Callable[[str], Project]) -> None:
    """Recreate each lost project from the folder in which its sessions ran."""
    for table in (schema.sessions, failures):
        lost = table.c.project_id.not_in(select(projects.c.id))
        query = select(table.c.project_id, func.max(table.c.cwd)).where(lost).group_by("project_id")
        for number, folder in connection.execute(query).all():
            name = f"recovered-{number}"
            choices = [*map(project_at, filter(None, [folder])), Project.named(name)]
            rows = [vars(one) | {"id": number} for one in choices]
            connection.execute(insert(connection, projects).on_conflict_do_nothing(), rows)


def _recreate_lost_sessions(connection: Connection) -> None:
    """Add a placeholder for each lost session, which a transcript may later fill in."""
    learned = select(session_learnings.c.session_id, session_learnings.c.agent_name)
    agents = {row.session_id: row.agent_name for row in connection.execute(learned)}
    lost = failures.c.session_id.not_in(select(schema.sessions.c.id))
    stand_ins = []
    for row in connection.execute(select(failures).where(lost).group_by("session_id")).all():
        at, agent = row.captured_at, agents.get(row.session_id, _UNKNOWN)
        session = Session(_UNKNOWN, row.session_id, cwd=row.cwd, started_at=at, ended_at=at)
        stand_ins.append(StoredSession(row.session_id, session, row.project_id, agent))
    sessions.add_missing(connection, stand_ins)


def _have_files_read_again(connection: Connection, broken: set[str]) -> None:
    connection.execute(schema.sources.update().values(stamp="0"))
    connection.execute(schema.capture_files.update().values(stamp=""))
    if "sessions" in broken:  # one that is lost must be new again, and not a copy of another
        connection.execute(schema.calls.delete())
    if broken & {"sessions", "failures"}:
        connection.execute(schema.reports.delete())
