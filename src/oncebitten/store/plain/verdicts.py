"""What people have said of failures and patterns: corrections, approvals, merges and marks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from oncebitten.model.correction import Correction
from oncebitten.store.plain.sql import Reader, moment_in, rows

_CORRECTION = (
    "fingerprint",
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


def correction_columns(table: str) -> str:
    return ", ".join(f"{table}.{name}" for name in _CORRECTION)


def correction_in(columns: Sequence[Any]) -> Correction | None:
    """None where a join found none."""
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


def served_corrections(connection: Reader) -> list[tuple[int, Correction]]:
    """Those that may be served, each with its project's id, oldest first."""
    return _corrections(
        connection,
        """LEFT JOIN failures ON failures.id = failure_id WHERE NOT is_from_file OR is_trusted
        ORDER BY created_at, failure_id""",
    )


def pattern_corrections(connection: Reader) -> dict[Place, Correction]:
    """Those of whole patterns."""
    found = _corrections(connection, "WHERE failure_id = ''")
    return {(project_id, one.fingerprint): one for project_id, one in found}


def approved_seals(connection: Reader) -> dict[int, frozenset[str]]:
    """By project."""
    found: dict[int, set[str]] = {}
    for project_id, seal in rows(connection, "SELECT project_id, seal FROM approvals"):
        found.setdefault(project_id, set()).add(seal)
    return {project_id: frozenset(seals) for project_id, seals in found.items()}


def merged_groups(connection: Reader) -> dict[Place, tuple[str, ...]]:
    """For each merged fingerprint of a project, all of its pattern's, the pattern's own first."""
    found: dict[Place, list[str]] = {}
    merges = rows(connection, "SELECT project_id, fingerprint, merged_into FROM merges")
    for project_id, fingerprint, into in sorted(map(tuple, merges)):
        group = found.setdefault((project_id, into), [into])
        group += [fingerprint] if fingerprint != into else []
    return {(place[0], one): tuple(group) for place, group in found.items() for one in group}


def invalid_patterns(connection: Reader) -> set[Place]:
    """Only a mark makes one so, and marks are few."""
    query = """
        SELECT patterns.project_id, patterns.fingerprint
        FROM pattern_marks AS marks LEFT JOIN merges
            ON merges.project_id = marks.project_id AND merges.fingerprint = marks.fingerprint
        CROSS JOIN knowledge_patterns AS patterns
        WHERE patterns.project_id = marks.project_id
            AND patterns.fingerprint = COALESCE(merges.merged_into, marks.fingerprint)
            AND patterns.status = 'invalid'"""
    return {(row[0], row[1]) for row in rows(connection, query)}


def rejected_advice(connection: Reader) -> dict[Place, frozenset[str]]:
    """With the fingerprints that are merged with those of the marks."""
    query = "SELECT project_id, fingerprint, advice FROM pattern_marks WHERE kind LIKE :kinds"
    marks = rows(connection, query, kinds="rejected%")
    groups = merged_groups(connection) if marks else {}
    found: dict[Place, frozenset[str]] = {}
    for project_id, fingerprint, advice in marks:
        for one in groups.get((project_id, fingerprint), (fingerprint,)):
            found[project_id, one] = found.get((project_id, one), frozenset()) | {advice}
    return found


def _corrections(connection: Reader, rest: str) -> list[tuple[int, Correction]]:
    columns = f"corrections.project_id, {correction_columns('corrections')}"
    found = rows(connection, f"SELECT {columns} FROM corrections {rest}")
    return [(row[0], correction) for row in found if (correction := correction_in(row[1:]))]
