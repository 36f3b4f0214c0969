"""Failures and their fixes, as rows."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, and_, case, or_, select

from oncebitten.model.diagnosis import Problem
from oncebitten.model.failure import Failure, Fix, Outcome, StoredFailure
from oncebitten.model.remedy import Remedy
from oncebitten.store.schema import failures, projects, sessions

#: Stored under the name that they have in `Failure`.
_PLAIN_FIELDS = (
    "id",
    "call_id",
    "tool",
    "command",
    "full_chain",
    "failed_at",
    "program",
    "output",
    "exit_code",
    "masked",
    "cwd",
    "wasted_calls",
)


def with_id(connection: Connection, ids: Sequence[str]) -> StoredFailure | None:
    """The failure stored under any of one call's ids."""
    return next(iter(_select(connection, failures.c.id.in_(ids))), None)


def add(
    connection: Connection, failure: Failure, session_id: str, project_id: int, version: int
) -> None:
    connection.execute(
        failures.insert(),
        {name: getattr(failure, name) for name in _PLAIN_FIELDS}
        | _sequel(failure)
        | {
            "session_id": session_id,
            "project_id": project_id,
            "captured_at": failure.at,
            "fingerprint": failure.problem.fingerprint,
            "fingerprint_version": version,
            "headline": failure.problem.headline,
            "problem": vars(failure.problem),
        },
    )


def remove(connection: Connection, failure_id: str) -> None:
    connection.execute(failures.delete().where(failures.c.id == failure_id))


def update_sequel(connection: Connection, failure_id: str, failure: Failure) -> None:
    """Replace what is known of what came after a stored failure."""
    connection.execute(failures.update().where(failures.c.id == failure_id), _sequel(failure))


def of_session(connection: Connection, session_id: str) -> list[StoredFailure]:
    return _select(connection, failures.c.session_id == session_id)[::-1]


def of_pattern(
    connection: Connection, project_id: int, fingerprint: str, limit: int
) -> list[StoredFailure]:
    where = and_(failures.c.project_id == project_id, failures.c.fingerprint == fingerprint)
    return _select(connection, where, limit=limit)


def with_prefix(
    connection: Connection, project_ids: Sequence[int], prefix: str, limit: int
) -> list[StoredFailure]:
    starts_so = failures.c.id.startswith(prefix, autoescape=True)
    return _select(connection, failures.c.project_id.in_(project_ids) & starts_so, limit=limit)


def recent(connection: Connection, project_ids: Sequence[int], limit: int) -> list[StoredFailure]:
    return _select(connection, failures.c.project_id.in_(project_ids), limit=limit)


def search(
    connection: Connection, project_ids: Sequence[int], terms: Sequence[str], limit: int
) -> list[StoredFailure]:
    """Failures that hold every term. Those with all in the command, error line or fix lead."""

    def holds_all(*columns: ColumnElement[str]) -> ColumnElement[bool]:
        return and_(*(or_(*(c.regexp_match(_in_any_case(t)) for c in columns)) for t in terms))

    gist = (failures.c.command, failures.c.headline, failures.c.solution)
    where = failures.c.project_id.in_(project_ids) & holds_all(
        *gist, failures.c.full_chain, failures.c.output
    )
    return _select(connection, where, limit=limit, first=[case((holds_all(*gist), 0), else_=1)])


def outcomes(connection: Connection) -> Iterator[tuple[int, Outcome]]:
    """Every failure's project id and outcome, oldest first."""
    names = ("project_id", "session_id", "captured_at", "program", "problem", "fix", "refuted")
    query = select(*(failures.c[name] for name in names)).order_by(failures.c.captured_at)
    for project_id, session_id, at, program, problem, fix, refuted in connection.execute(query):
        yield (
            project_id,
            Outcome(session_id, at, program, _problem(problem), _fix(fix), tuple(refuted)),
        )


def _in_any_case(term: str) -> str:
    """A regex for the term. SQL's lower() knows only ASCII in SQLite and in the C locale."""
    cases = ({form for form in (c, c.lower(), c.upper()) if len(form) == 1} for c in term)
    return "".join(f"[{re.escape(''.join(sorted(forms)))}]" for forms in cases)


def _select(
    connection: Connection,
    where: ColumnElement[bool],
    *,
    limit: int | None = None,
    first: Sequence[ColumnElement[Any]] = (),
) -> list[StoredFailure]:
    query = (
        select(failures, projects.c.name, sessions.c.agent_name, sessions.c.path)
        .join(sessions, sessions.c.id == failures.c.session_id)
        .join(projects, projects.c.id == failures.c.project_id)
        .where(where)
        .order_by(*first, failures.c.captured_at.desc(), failures.c.id)
        .limit(limit)
    )
    return [
        StoredFailure(_failure(row), row.name, row.session_id, row.agent_name, row.path)
        for row in connection.execute(query)
    ]


def _sequel(failure: Failure) -> dict[str, Any]:
    fix = failure.fix
    return {
        "fix": fix and asdict(fix) | {"remedy": fix.remedy and vars(fix.remedy)},
        "solution": fix and fix.summary,
        "tried": failure.tried,
        "refuted": failure.refuted,
        "wasted_calls": failure.wasted_calls,
    }


def _failure(row: Row[Any]) -> Failure:
    return Failure(
        **{name: getattr(row, name) for name in _PLAIN_FIELDS},
        at=row.captured_at,
        problem=_problem(row.problem),
        fix=_fix(row.fix),
        tried=tuple(row.tried),
        refuted=tuple(row.refuted),
    )


def _problem(stored: dict[str, Any]) -> Problem:
    return Problem(**_with_tuples(stored))


def _fix(stored: dict[str, Any] | None) -> Fix | None:
    if stored is None:
        return None
    values = _with_tuples(stored)
    values["remedy"] = stored["remedy"] and Remedy(**stored["remedy"])
    return Fix(**values)


def _with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}
