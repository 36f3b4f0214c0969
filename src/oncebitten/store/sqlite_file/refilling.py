"""Copy what can be salvaged into a new database, and stand in for the rows that it points to."""

from __future__ import annotations

from collections.abc import Callable

from sqlalchemy import Connection, Table, func, select

from oncebitten.model.project import Project
from oncebitten.model.session import Session
from oncebitten.store import schema
from oncebitten.store.database import insert
from oncebitten.store.rows import sessions
from oncebitten.store.rows.sessions import StoredSession
from oncebitten.store.schema import failures, projects, session_learnings
from oncebitten.store.sqlite_file.salvage import TABLES, Salvage

_UNKNOWN = "unknown"


def refill(
    connection: Connection, salvage: Salvage, project_at: Callable[[str], Project]
) -> set[str]:
    """Gives the tables that lost rows, or may have."""
    connection.exec_driver_sql("PRAGMA defer_foreign_keys = ON")
    for table in TABLES.values():
        for row in salvage.rows(table):
            names, marks = ", ".join(f'"{name}"' for name in row), ", ".join("?" * len(row))
            statement = f"INSERT OR IGNORE INTO {table.name} ({names}) VALUES ({marks})"
            connection.exec_driver_sql(statement, tuple(row.values()))
    _stand_in_for_projects(connection, project_at)
    _stand_in_for_sessions(connection)
    for name, row_id, *_ in connection.exec_driver_sql("PRAGMA foreign_key_check").all():
        connection.exec_driver_sql(f"DELETE FROM {name} WHERE rowid = ?", (row_id,))
    broken = {name for name in TABLES if not salvage.is_whole(name)}
    _have_files_read_again(connection, broken)
    return broken


def row_counts(connection: Connection) -> dict[str, int]:
    return {name: _count(connection, table) for name, table in TABLES.items()}


def _count(connection: Connection, table: Table) -> int:
    return connection.scalar(select(func.count()).select_from(table)) or 0


def _stand_in_for_projects(connection: Connection, project_at: Callable[[str], Project]) -> None:
    """One that is lost is known again by where its sessions ran."""
    for table in (schema.sessions, failures):
        lost = table.c.project_id.not_in(select(projects.c.id))
        query = select(table.c.project_id, func.max(table.c.cwd)).where(lost).group_by("project_id")
        for number, folder in connection.execute(query).all():
            name = f"recovered-{number}"
            choices = [*map(project_at, filter(None, [folder])), Project.named(name)]
            rows = [vars(one) | {"id": number} for one in choices]
            connection.execute(insert(connection, projects).on_conflict_do_nothing(), rows)


def _stand_in_for_sessions(connection: Connection) -> None:
    """As for a capture: a transcript fills it in."""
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
        for table in (schema.runs.spending, schema.runs.overspends, schema.knowledge.hits):
            is_lost = table.c.session_id.not_in(select(schema.sessions.c.id))
            connection.execute(table.delete().where(is_lost))
    if broken & {"sessions", "failures"}:
        connection.execute(schema.runs.reports.delete())
