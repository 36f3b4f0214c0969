"""Counts of what is stored."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, func, select

from oncebitten.store.rows.failures import IS_CALL, visible_in
from oncebitten.store.schema import corrections, failures, knowledge_patterns, sessions


@dataclass(frozen=True, slots=True)
class Totals:
    failures: int = 0
    #: Those with a file, and how many of them are in each kind of folder.
    captures: int = 0
    project_captures: int = 0
    global_captures: int = 0
    fixes: int = 0
    sessions: int = 0
    first_at: float | None = None
    last_at: float | None = None
    corrections: int = 0
    patterns: int = 0
    patterns_with_fix: int = 0
    #: Failures, the most first.
    by_program: dict[str, int] = field(default_factory=dict)
    by_agent: dict[str, int] = field(default_factory=dict)


def of_projects(connection: Connection, project_ids: Sequence[int]) -> Totals:
    """Over the failures that `list` shows."""
    visible, has_file, count = (
        visible_in(project_ids) & IS_CALL,
        failures.c.file != "",
        func.count(),
    )
    counts = select(
        count.label("failures"),
        count.filter(has_file).label("captures"),
        count.filter(has_file & (failures.c.source == "project")).label("project_captures"),
        count.filter(has_file & (failures.c.source == "global")).label("global_captures"),
        func.count(failures.c.solution).label("fixes"),
        func.count(failures.c.session_id.distinct()).label("sessions"),
        func.min(failures.c.captured_at).label("first_at"),
        func.max(failures.c.captured_at).label("last_at"),
    ).where(visible)
    patterns = select(
        count.label("patterns"),
        func.count(knowledge_patterns.c.solution).label("patterns_with_fix"),
    ).where(knowledge_patterns.c.project_id.in_(project_ids))
    corrected = select(count.label("corrections")).where(
        corrections.c.project_id.in_(project_ids)
        | corrections.c.failure_id.in_(select(failures.c.id).where(visible))
    )
    values: dict[str, Any] = {}
    for query in (counts, patterns, corrected):
        values |= dict(connection.execute(query).mappings().one())
    for name, column in (("by_program", failures.c.program), ("by_agent", sessions.c.agent_name)):
        grouped = select(column, count).select_from(failures.join(sessions)).group_by(column)
        rows = connection.execute(
            grouped.where(visible, column != "").order_by(count.desc(), column)
        )
        values[name] = {row[0]: row[1] for row in rows}
    return Totals(**values)
