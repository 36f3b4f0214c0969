"""Look at what a store holds. Looking never creates a store."""

from __future__ import annotations

import os
from dataclasses import dataclass

from sqlalchemy import Connection

from oncebitten.diagnose.redact import DEFAULT
from oncebitten.errors import InputError
from oncebitten.model.failure import StoredFailure
from oncebitten.model.pattern import Learning, Pattern
from oncebitten.model.project import Project
from oncebitten.recall.risks import risk_of
from oncebitten.store import failures, learnings, patterns, projects
from oncebitten.store.checkouts import identify
from oncebitten.store.database import Database as Database
from oncebitten.text.clean import clean

_OCCURRENCES_SHOWN = 5


@dataclass(frozen=True, slots=True)
class PatternDetail:
    pattern: Pattern
    #: The latest first.
    learnings: list[Learning]
    failures: list[StoredFailure]


def open_database() -> Database:
    """The database that ONCEBITTEN_DATABASE_URL names, else the one in ONCEBITTEN_HOME."""
    return Database()


def project_named(name: str | None) -> Project:
    """The project that a person means by a name, or by giving none: the working directory's."""
    if name is not None:
        return Project(f"name:{clean(name)}", clean(name))
    try:
        return identify(os.getcwd(), redact=DEFAULT.text)
    except FileNotFoundError:
        return identify("")


def project_names(database: Database) -> list[str]:
    if not database.exists():
        return []
    with database.read() as connection:
        return sorted({project.name for project in projects.all_projects(connection).values()})


def list_patterns(database: Database, project: Project | None, now: float) -> list[Pattern]:
    """The patterns of one project, or of all, the most pressing first."""
    if not database.exists():
        return []
    with database.read() as connection:
        return patterns.of_projects(connection, _ids(connection, project), now)


def list_failures(database: Database, project: Project | None, limit: int) -> list[StoredFailure]:
    """The latest first."""
    if not database.exists():
        return []
    with database.read() as connection:
        return failures.recent(connection, _ids(connection, project), limit)


def query(
    database: Database, project: Project | None, limit: int, text: str, *, exact: bool = False
) -> list[StoredFailure]:
    """Failures that hold every word of the text, or with `exact` the whole phrase."""
    text = clean(text)
    if not text.strip():
        raise InputError("There is nothing to search for.\nGive a word from the command or error.")
    if not database.exists():
        return []
    terms = [text] if exact else list(dict.fromkeys(text.split()))[:50]
    with database.read() as connection:
        return failures.search(connection, _ids(connection, project), terms, limit)


def find(
    database: Database, prefix: str, now: float, project: Project | None = None
) -> StoredFailure | PatternDetail:
    """The one failure or pattern, of one project or of any, whose id or fingerprint starts so."""
    prefix = clean(prefix).strip().lower()
    found: list[StoredFailure | PatternDetail] = []
    if prefix and database.exists():
        with database.read() as connection:
            ids = _ids(connection, project)
            found += failures.with_prefix(connection, ids, prefix, limit=2)
            for project_id, pattern in patterns.with_prefix(connection, ids, prefix, now)[:2]:
                where = project_id, pattern.fingerprint, _OCCURRENCES_SHOWN
                found.append(
                    PatternDetail(
                        pattern,
                        learnings.of_pattern(connection, *where),
                        failures.of_pattern(connection, *where),
                    )
                )
    if len(found) > 1:
        raise InputError(
            f"More than one id starts with {prefix}.\nGive more of the id, or --project."
        )
    if not found:
        raise InputError(
            f"No failure or pattern has an id that starts with {prefix!r}.\n"
            "`oncebitten list` and `oncebitten patterns` show the ids."
        )
    return found[0]


def withheld_because(stored: StoredFailure) -> str | None:
    """Why this failure's fix is kept from agents, if it is."""
    fix = stored.failure.fix
    return risk_of(fix.remedy) if fix and fix.remedy else None


def _ids(connection: Connection, project: Project | None) -> list[int]:
    if project is None:
        return list(projects.all_projects(connection))
    project_id = projects.find(connection, project)
    return [] if project_id is None else [project_id]
