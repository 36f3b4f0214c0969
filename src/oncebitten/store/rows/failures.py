"""Failures and their fixes, as rows."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, and_, bindparam, case, or_, select, true

from oncebitten.model.correction import Correction
from oncebitten.model.diagnosis import Problem
from oncebitten.model.failure import Failure, Fix, StoredFailure
from oncebitten.model.remedy import Remedy
from oncebitten.model.session import FINDING_TOOL
from oncebitten.store.database import in_batches, upsert
from oncebitten.store.rows import approvals, marks, merges
from oncebitten.store.rows.corrections import correction_in, of_patterns
from oncebitten.store.schema import capture_files, corrections, failures, projects, sessions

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
#: Stored under the name that they have in `StoredFailure`.
_ORIGIN_FIELDS = (
    "project_id",
    "session_id",
    "call_key",
    "file",
    "source",
    "suggestion",
    "is_trusted",
)
#: It is no finding about a whole session.
IS_CALL = failures.c.tool != FINDING_TOOL
_REMEDY_FIELDS = frozenset(vars(Remedy(key="", advice="")))
_OWN, _OF_PATTERN = corrections.alias("own"), corrections.alias("of_pattern")
_WHOLE = (
    select(failures, projects.c.name, sessions.c.agent_name, sessions.c.path, _OWN, _OF_PATTERN)
    .join_from(failures, sessions, sessions.c.id == failures.c.session_id)
    .join(projects, projects.c.id == failures.c.project_id)
    .outerjoin(_OWN, _OWN.c.failure_id == failures.c.id)
    .outerjoin(
        _OF_PATTERN,
        (_OF_PATTERN.c.failure_id == "")
        & (_OF_PATTERN.c.project_id == failures.c.project_id)
        & (_OF_PATTERN.c.fingerprint == failures.c.fingerprint),
    )
)


def save(connection: Connection, found: Iterable[StoredFailure], version: int) -> None:
    """Store failures, in place of any with the same ids. `version` is their fingerprints'."""
    rows = [
        {name: getattr(stored.failure, name) for name in _PLAIN_FIELDS}
        | {name: getattr(stored, name) for name in _ORIGIN_FIELDS}
        | _sequel(stored.failure)
        | {
            "captured_at": stored.failure.at,
            "fingerprint": stored.failure.problem.fingerprint,
            "fingerprint_version": version,
            "headline": stored.failure.problem.headline,
            "problem": vars(stored.failure.problem),
        }
        for stored in found
    ]
    upsert(connection, failures, rows)


def remove(connection: Connection, ids: Iterable[str]) -> None:
    """Remove failures, with their corrections and what is known of their files."""
    for batch in in_batches(ids):
        for table in (corrections, capture_files):
            connection.execute(table.delete().where(table.c.failure_id.in_(batch)))
        connection.execute(failures.delete().where(failures.c.id.in_(batch)))


def update(connection: Connection, ids: Iterable[str], **origin: object) -> None:
    """Change fields of `StoredFailure` that say where failures came from."""
    for batch in in_batches(ids):
        connection.execute(failures.update().where(failures.c.id.in_(batch)), origin)


def has_others(connection: Connection, stored: StoredFailure) -> bool:
    """Whether another failure of its project has its fingerprint."""
    same = {"project_id": stored.project_id, "fingerprint": stored.failure.problem.fingerprint}
    query = select(failures.c.id).filter_by(**same).where(failures.c.id != stored.failure.id)
    return connection.scalar(query.limit(1)) is not None


def update_sequel(connection: Connection, failure_id: str, failure: Failure) -> None:
    """Replace what is known of what came after a stored failure."""
    connection.execute(failures.update().where(failures.c.id == failure_id), _sequel(failure))


def update_sequels(connection: Connection, found: Sequence[Failure]) -> None:
    if found:
        rows = [_sequel(failure) | {"key": failure.id} for failure in found]
        connection.execute(failures.update().where(failures.c.id == bindparam("key")), rows)


def with_ids(connection: Connection, ids: Iterable[str]) -> dict[str, StoredFailure]:
    return {stored.failure.id: stored for stored in _having(connection, failures.c.id, ids)}


def of_calls(connection: Connection, keys: Sequence[str]) -> list[StoredFailure]:
    """Those stored under any of these keys of calls, oldest first."""
    by_key = _having(connection, failures.c.call_key, keys)
    found = with_ids(connection, keys) | {stored.failure.id: stored for stored in by_key}
    return sorted(found.values(), key=lambda stored: stored.failure.at)


def of_sessions(connection: Connection, session_ids: Iterable[str]) -> list[StoredFailure]:
    """Each session's are oldest first."""
    return _having(connection, failures.c.session_id, session_ids)


def without_file(connection: Connection, client_session_id: str) -> list[StoredFailure]:
    """Those that only a transcript showed, in a session or its sub-agents, oldest first."""
    names = (sessions.c.client_session_id, sessions.c.parent_session_id)
    family = select(sessions.c.id).where(or_(*(name == client_session_id for name in names)))
    where = failures.c.session_id.in_(family.correlate(None)) & (failures.c.file == "")
    return _select(connection, where)[::-1]


def of_pattern(
    connection: Connection, project_id: int, fingerprint: str, limit: int | None = None
) -> list[StoredFailure]:
    """With those of the fingerprints that are merged with this one. The latest first."""
    group = merges.group_of(connection, project_id, fingerprint)
    where = and_(failures.c.project_id == project_id, failures.c.fingerprint.in_(group))
    return _select(connection, where, limit=limit)


def ids_with_fingerprint(connection: Connection, project_id: int, fingerprint: str) -> list[str]:
    """The latest first."""
    query = select(failures.c.id).filter_by(project_id=project_id, fingerprint=fingerprint)
    return list(connection.scalars(query.order_by(failures.c.captured_at.desc(), failures.c.id)))


def older_than(
    connection: Connection, version: int, limit: int | None = None
) -> list[StoredFailure]:
    """Those whose fingerprint was made by an earlier version of the rules."""
    query = select(failures.c.id).where(failures.c.fingerprint_version < version).limit(limit)
    return _having(connection, failures.c.id, connection.scalars(query).all())


def suggesting(connection: Connection, advice: str) -> list[StoredFailure]:
    return _select(connection, failures.c.suggestion == advice)


def with_prefix(
    connection: Connection, project_ids: Sequence[int], prefix: str, limit: int
) -> list[StoredFailure]:
    starts_so = failures.c.id.startswith(prefix, autoescape=True)
    return _select(connection, visible_in(project_ids) & starts_so, limit=limit)


def with_file_name(
    connection: Connection, project_ids: Sequence[int], name: str
) -> list[StoredFailure]:
    ends_so = failures.c.file.endswith(os.sep + name, autoescape=True)
    return _select(connection, visible_in(project_ids) & ends_so)


def recent(
    connection: Connection, project_ids: Sequence[int], limit: int | None = None
) -> list[StoredFailure]:
    """The latest failed calls; with no limit, all that is stored, findings too."""
    where = visible_in(project_ids)
    return _select(connection, where if limit is None else where & IS_CALL, limit=limit)


def search(
    connection: Connection, project_ids: Sequence[int], groups: Sequence[Sequence[str]], limit: int
) -> list[StoredFailure]:
    """Failures that hold a phrase of every group, in any case.

    The project's lead, and then those with a match for each in the command, error line or fix.
    """

    def holds_all(*columns: ColumnElement[str]) -> ColumnElement[bool]:
        choices = ("|".join(map(_in_any_case, group)) for group in groups if group)
        return and_(true(), *(or_(*(c.regexp_match(one) for c in columns)) for one in choices))

    gist = (
        *(failures.c[name] for name in ("command", "headline", "solution", "suggestion")),
        *(table.c.text for table in (_OWN, _OF_PATTERN)),
    )
    anywhere = holds_all(*gist, failures.c.full_chain, failures.c.output)
    where = visible_in(project_ids) & IS_CALL & anywhere
    leading = (failures.c.source == "project", failures.c.project_id.in_(project_ids))
    first = [case((test, 0), else_=1) for test in (*leading, holds_all(*gist))]
    return _select(connection, where, limit=limit, first=first)


def visible_in(project_ids: Sequence[int]) -> ColumnElement[bool]:
    """The projects' own failures, and the global folder's captures that are for every project."""
    plain_folders = select(projects.c.id).where(projects.c.key.startswith("folder:"))
    for_all = select(corrections.c.failure_id).where(corrections.c.is_global)
    return failures.c.project_id.in_(project_ids) | (failures.c.source == "global") & (
        failures.c.project_id.in_(plain_folders.correlate(None)) | failures.c.id.in_(for_all)
    )


def _in_any_case(term: str) -> str:
    """A regex for the term. SQL's lower() knows only ASCII in SQLite and in the C locale."""
    cases = ({form for form in (c, c.lower(), c.upper()) if len(form) == 1} for c in term)
    return "".join(f"[{re.escape(''.join(sorted(forms)))}]" for forms in cases)


def _having(
    connection: Connection, column: ColumnElement[str], values: Iterable[str]
) -> list[StoredFailure]:
    batches = (_select(connection, column.in_(batch)) for batch in in_batches(values))
    return [stored for batch in batches for stored in reversed(batch)]


def _select(
    connection: Connection,
    where: ColumnElement[bool],
    *,
    limit: int | None = None,
    first: Sequence[ColumnElement[Any]] = (),
) -> list[StoredFailure]:
    order = (*first, failures.c.captured_at.desc(), failures.c.id)
    rows = connection.execute(_WHOLE.where(where).order_by(*order).limit(limit)).all()
    if not rows:
        return []
    approved, pooled = approvals.by_project(connection), _pooled_corrections(connection)
    groups = merges.groups(connection) if (invalid := marks.invalid_patterns(connection)) else {}
    rejected = marks.rejected_advice(connection)
    invalid |= {(place[0], one) for place in invalid for one in groups.get(place, ())}
    return [
        StoredFailure(
            _failure(row),
            **{name: getattr(row, name) for name in _ORIGIN_FIELDS},
            fingerprint_version=row.fingerprint_version,
            project=row.name,
            agent=row.agent_name,
            transcript=row.path,
            correction=correction_in(row, _OWN),
            pattern_correction=correction_in(row, _OF_PATTERN)
            or pooled.get((row.project_id, row.fingerprint)),
            approved=approved.get(row.project_id, frozenset()),
            is_invalid=(row.project_id, row.fingerprint) in invalid,
            rejected=rejected.get((row.project_id, row.fingerprint), frozenset()),
        )
        for row in rows
    ]


def _pooled_corrections(connection: Connection) -> dict[tuple[int, str], Correction]:
    """For each merged fingerprint, the latest correction of any pattern that it is merged with."""
    groups = merges.groups(connection)
    given = of_patterns(connection) if groups else {}
    return {
        (place[0], member): correction
        for place, correction in sorted(given.items(), key=lambda item: item[1].at)
        for member in groups.get(place, ())
    }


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
        problem=problem_in(row.problem),
        fix=fix_in(row.fix),
        tried=tuple(row.tried),
        refuted=tuple(row.refuted),
    )


def problem_in(stored: dict[str, Any]) -> Problem:
    return Problem(**_with_tuples(stored))


def fix_in(stored: dict[str, Any] | None) -> Fix | None:
    if stored is None:
        return None
    values = _with_tuples(stored)
    values["remedy"] = stored["remedy"] and _remedy(stored["remedy"])
    return Fix(**values)


def _remedy(stored: dict[str, Any]) -> Remedy:
    """An earlier version may have stored fields that are no longer used."""
    return Remedy(**{name: value for name, value in stored.items() if name in _REMEDY_FIELDS})


def _with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}
