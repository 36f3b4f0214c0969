"""Read failures, with their corrections, approvals, merges and marks."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from oncebitten.core.diagnosis import Problem
from oncebitten.core.failure import FINDING_TOOL, Correction, Failure, Fix, StoredFailure
from oncebitten.core.remedy import Remedy
from oncebitten.store.sql import Reader, json_in, moment_in, numbers, rows, rows_among, sqlite_of

_CORRECTION = (
    "target",
    "text",
    "created_at",
    "command",
    "by_agent",
    "is_global",
    "is_from_file",
)
CORRECTION_WIDTH = len(_CORRECTION)
#: A project's id and a fingerprint.
Place = tuple[int, str]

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
#: The failure is a call, not a finding about a whole session.
IS_CALL = f"failures.tool <> '{FINDING_TOOL}'"
#: A capture in the global folder that ran in no repository, or was corrected for all.
FOR_EVERY_PROJECT = """(failures.source = 'global' AND (
    failures.project_id IN (SELECT id FROM projects WHERE substr(key, 1, 7) = 'folder:')
    OR failures.id IN (SELECT detail FROM verdicts WHERE kind = 'correction' AND is_global)))"""
LATEST_FIRST = "failures.captured_at DESC, failures.id"
WITH_CORRECTIONS = """failures
    LEFT JOIN verdicts AS own ON own.kind = 'correction' AND own.detail = failures.id
    LEFT JOIN verdicts AS of_pattern ON of_pattern.kind = 'correction'
        AND of_pattern.project_id = failures.project_id
        AND of_pattern.target = failures.fingerprint AND of_pattern.detail = ''"""
# No search holds this character, so none matches across two fields.
_THEN = " || '\x01' || "
_OWN_GIST = ("failures.command", "headline", "coalesce(solution, '')", "suggestion")
#: What is searched: the command, the error's line and the fix; and those with all the rest.
GIST = _THEN.join((*_OWN_GIST, "coalesce(own.text, '')", "coalesce(of_pattern.text, '')"))
TEXT = _THEN.join((GIST, "full_chain", "output"))
#: PostgreSQL has an index on just this expression.
TEXT_BUT_CORRECTIONS = _THEN.join((*_OWN_GIST, "full_chain", "output"))


# What people have said of failures and patterns: corrections, approvals, merges and marks.


def correction_columns(table: str) -> str:
    return ", ".join(f"{table}.{name}" for name in _CORRECTION)


def correction_in(columns: Sequence[Any]) -> Correction | None:
    """Build a correction from a row's columns. None where an outer join found none."""
    fingerprint, text, at, command, by_agent, is_global, is_from_file = columns
    if text is None:
        return None
    return Correction(
        fingerprint,
        text,
        moment_in(at),
        command,
        by_agent=bool(by_agent),
        is_global=bool(is_global),
        is_from_file=bool(is_from_file),
    )


def served_corrections(
    connection: Reader, among: Collection[str] | None = None
) -> list[tuple[int, Correction]]:
    """The corrections that may be served, each with its project's id, oldest first.

    `among` narrows it to some fingerprints.
    """
    return _corrections(
        connection,
        f"""LEFT JOIN failures ON failures.id = detail
        WHERE kind = 'correction' AND (NOT is_from_file OR is_trusted)
        {"" if among is None else "AND target IN :among"}
        ORDER BY created_at, detail, verdicts.project_id, target""",
        **({} if among is None else {"among": list(among)}),
    )


def pattern_corrections(connection: Reader) -> dict[Place, Correction]:
    """The corrections that apply to a whole pattern."""
    found = _corrections(connection, "WHERE kind = 'correction' AND detail = ''")
    return {(project_id, one.fingerprint): one for project_id, one in found}


def approved_seals(connection: Reader) -> dict[int, frozenset[str]]:
    """The seals of the approved fixes, by project id."""
    found: dict[int, set[str]] = {}
    query = "SELECT project_id, target FROM verdicts WHERE kind = 'approval'"
    for project_id, seal in rows(connection, query):
        found.setdefault(project_id, set()).add(seal)
    return {project_id: frozenset(seals) for project_id, seals in found.items()}


def merged_groups(connection: Reader) -> dict[Place, tuple[str, ...]]:
    """Map each merged fingerprint to all of its pattern's, with the pattern's own first."""
    found: dict[Place, list[str]] = {}
    query = "SELECT project_id, target, merged_into FROM verdicts WHERE kind = 'merge'"
    for project_id, fingerprint, into in sorted(map(tuple, rows(connection, query))):
        group = found.setdefault((project_id, into), [into])
        group += [fingerprint] if fingerprint != into else []
    return {(place[0], one): tuple(group) for place, group in found.items() for one in group}


def invalid_patterns(connection: Reader) -> set[Place]:
    """The invalid patterns. The query starts from the marks: each has one, and marks are few."""
    query = """
        SELECT patterns.project_id, patterns.fingerprint
        FROM verdicts AS marks LEFT JOIN verdicts AS merges ON merges.kind = 'merge'
            AND merges.project_id = marks.project_id AND merges.target = marks.target
        CROSS JOIN knowledge_patterns AS patterns
        WHERE marks.kind = 'mark' AND patterns.project_id = marks.project_id
            AND patterns.fingerprint = COALESCE(merges.merged_into, marks.target)
            AND patterns.status = 'invalid'"""
    return {(row[0], row[1]) for row in rows(connection, query)}


def rejected_advice(connection: Reader) -> dict[Place, frozenset[str]]:
    """The rejected advice by fingerprint, shared among merged fingerprints."""
    query = (
        "SELECT project_id, target, advice FROM verdicts WHERE kind = 'mark' AND detail LIKE :so"
    )
    marks = rows(connection, query, so="rejected%")
    groups = merged_groups(connection) if marks else {}
    found: dict[Place, frozenset[str]] = {}
    for project_id, fingerprint, advice in marks:
        for one in groups.get((project_id, fingerprint), (fingerprint,)):
            found[project_id, one] = found.get((project_id, one), frozenset()) | {advice}
    return found


def _corrections(connection: Reader, rest: str, **values: object) -> list[tuple[int, Correction]]:
    columns = f"verdicts.project_id, {correction_columns('verdicts')}"
    found = rows(connection, f"SELECT {columns} FROM verdicts {rest}", **values)
    return [(row[0], correction) for row in found if (correction := correction_in(row[1:]))]


# Failures, with all that other tables say of them.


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
    """The latest failed calls that these projects see."""
    # SQLite would rather fetch all of a project's and sort them.
    by_time = "INDEXED BY ix_failures_latest" if sqlite_of(connection) else ""
    query = f"""
        SELECT id FROM failures {by_time} WHERE {visible_in(project_ids)} AND {IS_CALL}
        ORDER BY {LATEST_FIRST} LIMIT :most"""
    return whole(connection, [row[0] for row in rows(connection, query, most=limit)])


def latest_time(connection: Reader) -> float:
    """The time of the latest failure, or 0."""
    found = rows(connection, f"SELECT captured_at FROM failures ORDER BY {LATEST_FIRST} LIMIT 1")
    return moment_in(found[0][0]) if found else 0


def has_older_than(connection: Reader, version: int) -> bool:
    """Whether a fingerprint was made by an earlier version of the rules."""
    query = "SELECT 1 FROM failures WHERE fingerprint_version < :version LIMIT 1"
    return bool(rows(connection, query, version=version))


def whole(connection: Reader, ids: Sequence[str]) -> list[StoredFailure]:
    """Load the failures with these ids, in the same order. Unknown ids are skipped."""
    found = {row[0]: row for row in rows_among(connection, _WHOLE, ids)}
    if not found:
        return []
    said = _PatternVerdicts(connection)
    return [_stored(found[one], said) for one in ids if one in found]


def problem_in(stored: dict[str, Any]) -> Problem:
    return Problem(**_with_tuples(stored))


def fix_in(stored: dict[str, Any] | None) -> Fix | None:
    if stored is None:
        return None
    values = _with_tuples(stored)
    values["remedy"] = stored["remedy"] and Remedy(**stored["remedy"])
    return Fix(**values)


class _PatternVerdicts:
    """What holds for whole projects and patterns."""

    def __init__(self, connection: Reader) -> None:
        groups = merged_groups(connection)
        given = pattern_corrections(connection) if groups else {}
        invalid = invalid_patterns(connection)
        self.approved = approved_seals(connection)
        self.rejected = rejected_advice(connection)
        self.invalid = invalid | {(at[0], one) for at in invalid for one in groups.get(at, ())}
        #: For each merged fingerprint, the latest correction of any that it is merged with.
        self.pooled: dict[Place, Correction] = {
            (place[0], member): correction
            for place, correction in sorted(given.items(), key=lambda item: item[1].at)
            for member in groups.get(place, ())
        }


def _stored(row: Sequence[Any], said: _PatternVerdicts) -> StoredFailure:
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


def _with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in stored.items()}
