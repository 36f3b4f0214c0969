"""The advice that is in force, with the commands whose failure it answers."""

from __future__ import annotations

from collections.abc import Iterator

from sqlalchemy import ColumnElement, Connection, func, select

from oncebitten.store.schema import failures, knowledge_patterns

_PATTERN = knowledge_patterns.c
_COMMANDS_EACH = 5
#: A fingerprint, its advice, the program that failed and the command.
Row = tuple[str, str, str, str]


def of_project(connection: Connection, project_id: int) -> Iterator[Row]:
    """A row for each of a pattern's latest commands."""
    return _select(connection, _PATTERN.project_id == project_id)


def of_pattern(connection: Connection, pattern_id: str) -> Row | None:
    return next(_select(connection, _PATTERN.id == pattern_id), None)


def suggested_in(connection: Connection, session_id: str, fingerprint: str) -> Row | None:
    """The hint that a session's first such failure was given."""
    query = (
        select(*(failures.c[n] for n in ("fingerprint", "suggestion", "program", "command")))
        .filter_by(session_id=session_id, fingerprint=fingerprint)
        .where(failures.c.suggestion != "")
        .order_by(failures.c.captured_at)
    )
    row = connection.execute(query).first()
    return (row[0], row[1], row[2], row[3]) if row else None


def _select(connection: Connection, where: ColumnElement[bool]) -> Iterator[Row]:
    rank = func.row_number().over(partition_by=_PATTERN.id, order_by=failures.c.captured_at.desc())
    same = [failures.c[name] == _PATTERN[name] for name in ("project_id", "fingerprint")]
    ranked = (
        select(_PATTERN.fingerprint, _PATTERN.solution, failures.c.program, failures.c.command)
        .add_columns(rank.label("rank"), _PATTERN.last_matched_at)
        .join_from(knowledge_patterns, failures, same[0] & same[1])
        .where(where, _PATTERN.solution.is_not(None))
        .subquery()
    )
    query = select(ranked).where(ranked.c.rank <= _COMMANDS_EACH)
    rows = connection.execute(query.order_by(ranked.c.last_matched_at, ranked.c.rank)).all()
    return ((row[0], row[1], row[2], row[3]) for row in rows)
