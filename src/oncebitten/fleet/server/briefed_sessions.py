"""Record the sessions that a server has briefed, so that what came of it can be told later."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from sqlalchemy import Connection

from oncebitten.core.errors import InputError
from oncebitten.core.identity import report_session_id
from oncebitten.core.pattern import Injection
from oncebitten.core.project import Project
from oncebitten.fixes.reported import safe_name
from oncebitten.ingest.reports.versions import claims_on_session, others_sessions
from oncebitten.lessons import injections
from oncebitten.redact import DEFAULT
from oncebitten.store import claims, origins, projects
from oncebitten.store.captures.folders import Folders, project_named
from oncebitten.store.database import Database


@dataclass(frozen=True, slots=True)
class Start:
    """Not redacted."""

    client: str
    session_id: str
    project: str
    agent: str
    #: The token is bound to that agent, so it may not touch another's session.
    is_bound: bool
    at: float
    #: As `once_per_session.lessons_in` gives them.
    lessons: tuple[tuple[str, str, int], ...]


def record_starts(database: Database, starts: Sequence[Start]) -> None:
    """Record the starts in one transaction. A session's first record is never overwritten."""
    names = (name for one in starts for name in claims_on_session(one.client, one.session_id))
    claims.write(database, names, partial(_record, starts))


def _record(starts: Sequence[Start], connection: Connection) -> None:
    redactor = Folders().redactor("")  # as for a report's agent
    project_ids, named = {}, {}
    for name in {one.project for one in starts}:
        try:
            named[name] = project_named(safe_name(name, DEFAULT))
            project_ids[name] = projects.ensure(connection, named[name])
        except InputError:  # a second project has taken the name since
            continue
    owners: dict[str, str] = {}
    came_from: dict[str, Project] = {}
    rows, told = [], []
    for one in starts:
        key = report_session_id("", "", one.session_id, one.client)
        is_anothers = one.is_bound and (
            owners.get(key, one.agent) != one.agent
            or others_sessions(connection, [(one.client, one.session_id)], one.agent)
        )
        if one.project in project_ids and not is_anothers:
            owners.setdefault(key, one.agent)
            who = project_ids[one.project], safe_name(one.agent, redactor), one.at
            rows.append((key, *who))
            came_from.setdefault(key, named[one.project])
            told += [
                Injection(key, "briefing", fingerprint, *who, pattern_id, tokens)
                for fingerprint, pattern_id, tokens in one.lessons
            ]
    origins.note(connection, came_from, overwrite=False)
    injections.add_starts(connection, rows)
    injections.add_injections(connection, told)
