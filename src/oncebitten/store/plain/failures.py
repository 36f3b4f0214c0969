"""Failures, with all that other tables say of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from oncebitten.model.correction import Correction
from oncebitten.model.diagnosis import Problem
from oncebitten.model.failure import Failure, Fix, StoredFailure
from oncebitten.model.remedy import Remedy
from oncebitten.model.session import FINDING_TOOL
from oncebitten.store.plain import verdicts
from oncebitten.store.plain.sql import (
    Reader,
    json_in,
    moment_in,
    numbers,
    rows,
    rows_among,
    sqlite_of,
)
from oncebitten.store.plain.verdicts import CORRECTION_WIDTH, correction_columns, correction_in

#: Stored under the name that they have in `Failure`.
PLAIN_FIELDS = (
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
ORIGIN_FIELDS = (
    "project_id",
    "session_id",
    "call_key",
    "file",
    "source",
    "suggestion",
    "is_trusted",
)
_OTHER_COLUMNS = (
    "captured_at",
    "problem",
    "fix",
    "tried",
    "refuted",
    "fingerprint",
    "fingerprint_version",
)
_REMEDY_FIELDS = frozenset(vars(Remedy(key="", advice="")))

#: It is no finding about a whole session.
IS_CALL = f"failures.tool <> '{FINDING_TOOL}'"
#: A capture in the global folder that ran in no repository, or was corrected for all.
FOR_EVERY_PROJECT = """(failures.source = 'global' AND (
    failures.project_id IN (SELECT id FROM projects WHERE substr(key, 1, 7) = 'folder:')
    OR failures.id IN (SELECT failure_id FROM corrections WHERE is_global)))"""
LATEST_FIRST = "failures.captured_at DESC, failures.id"
WITH_CORRECTIONS = """failures
    LEFT JOIN corrections AS own ON own.failure_id = failures.id
    LEFT JOIN corrections AS of_pattern ON of_pattern.project_id = failures.project_id
        AND of_pattern.fingerprint = failures.fingerprint AND of_pattern.failure_id = ''"""
# No search holds this character, so none matches across two fields.
_THEN = " || '\x01' || "
_OWN_GIST = ("failures.command", "headline", "coalesce(solution, '')", "suggestion")
#: What is searched: the command, the error's line and the fix; and those with all the rest.
GIST = _THEN.join((*_OWN_GIST, "coalesce(own.text, '')", "coalesce(of_pattern.text, '')"))
TEXT = _THEN.join((GIST, "full_chain", "output"))
#: PostgreSQL has an index on just this expression.
TEXT_BUT_CORRECTIONS = _THEN.join((*_OWN_GIST, "full_chain", "output"))
_WHOLE = f"""
    SELECT {", ".join(f"failures.{n}" for n in (*PLAIN_FIELDS, *ORIGIN_FIELDS, *_OTHER_COLUMNS))},
        projects.name, sessions.agent_name, sessions.path,
        {correction_columns("own")}, {correction_columns("of_pattern")}
    FROM {WITH_CORRECTIONS}
    JOIN sessions ON sessions.id = failures.session_id
    JOIN projects ON projects.id = failures.project_id
    WHERE failures.id IN :among"""


def visible_in(project_ids: Sequence[int]) -> str:
    """The projects' own failures, and the global folder's captures that are for every project."""
    return f"(failures.project_id IN {numbers(project_ids)} OR {FOR_EVERY_PROJECT})"


def latest(connection: Reader, project_ids: Sequence[int], limit: int) -> list[StoredFailure]:
    """Of the failed calls."""
    # SQLite would rather fetch all of a project's and sort them.
    by_time = "INDEXED BY ix_failures_latest" if sqlite_of(connection) else ""
    query = f"""
        SELECT id FROM failures {by_time} WHERE {visible_in(project_ids)} AND {IS_CALL}
        ORDER BY {LATEST_FIRST} LIMIT :most"""
    return whole(connection, [row[0] for row in rows(connection, query, most=limit)])


def latest_time(connection: Reader) -> float:
    """0 if there is no failure."""
    found = rows(connection, f"SELECT captured_at FROM failures ORDER BY {LATEST_FIRST} LIMIT 1")
    return moment_in(found[0][0]) if found else 0


def has_older_than(connection: Reader, version: int) -> bool:
    """Whether a fingerprint was made by an earlier version of the rules."""
    query = "SELECT 1 FROM failures WHERE fingerprint_version < :version LIMIT 1"
    return bool(rows(connection, query, version=version))


def whole(connection: Reader, ids: Sequence[str]) -> list[StoredFailure]:
    """Those of them that are stored, in the same order."""
    found = {row[0]: row for row in rows_among(connection, _WHOLE, ids)}
    if not found:
        return []
    said = _Said(connection)
    return [_stored(found[one], said) for one in ids if one in found]


def problem_in(stored: dict[str, Any]) -> Problem:
    return Problem(**_with_tuples(stored))


def fix_in(stored: dict[str, Any] | None) -> Fix | None:
    if stored is None:
        return None
    values = _with_tuples(stored)
    values["remedy"] = stored["remedy"] and _remedy(stored["remedy"])
    return Fix(**values)


class _Said:
    """What holds for whole projects and patterns."""

    def __init__(self, connection: Reader) -> None:
        groups = verdicts.merged_groups(connection)
        given = verdicts.pattern_corrections(connection) if groups else {}
        invalid = verdicts.invalid_patterns(connection)
        self.approved = verdicts.approved_seals(connection)
        self.rejected = verdicts.rejected_advice(connection)
        self.invalid = invalid | {(at[0], one) for at in invalid for one in groups.get(at, ())}
        #: For each merged fingerprint, the latest correction of any that it is merged with.
        self.pooled: dict[verdicts.Place, Correction] = {
            (place[0], member): correction
            for place, correction in sorted(given.items(), key=lambda item: item[1].at)
            for member in groups.get(place, ())
        }


def _stored(row: Sequence[Any], said: _Said) -> StoredFailure:
    columns = iter(row)
    plain = dict(zip(PLAIN_FIELDS, columns, strict=False))
    origin = dict(zip(ORIGIN_FIELDS, columns, strict=False))
    at, problem, fix, tried, refuted, fingerprint, version, project, agent, path, *given = columns
    plain["masked"], origin["is_trusted"] = bool(plain["masked"]), bool(origin["is_trusted"])
    place = origin["project_id"], fingerprint
    failure = Failure(
        **plain,
        at=moment_in(at),
        problem=problem_in(json_in(problem)),
        fix=fix_in(json_in(fix)),
        tried=tuple(json_in(tried)),
        refuted=tuple(json_in(refuted)),
    )
    return StoredFailure(
        failure,
        **origin,
        fingerprint_version=version,
        project=project,
        agent=agent,
        transcript=path,
        correction=correction_in(given[:CORRECTION_WIDTH]),
        pattern_correction=correction_in(given[CORRECTION_WIDTH:]) or said.pooled.get(place),
        approved=said.approved.get(place[0], frozenset()),
        is_invalid=place in said.invalid,
        rejected=said.rejected.get(place, frozenset()),
    )


def _remedy(stored: dict[str, Any]) -> Remedy:
    """An earlier version may have stored fields that are no longer used."""
    return Remedy(**{name: value for name, value in stored.items() if name in _REMEDY_FIELDS})


def _with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}
