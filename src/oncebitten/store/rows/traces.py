"""The latest failures of each pattern, without their output."""

from __future__ import annotations

from sqlalchemy import Connection, func, select

from oncebitten.model.trace import Trace
from oncebitten.store.plain.failures import problem_in
from oncebitten.store.rows import merges
from oncebitten.store.schema import failures, sessions

#: Of those with a fix, and again of those without.
_LATEST = 10


def of_project(connection: Connection, project_id: int) -> dict[str, list[Trace]]:
    """By the pattern's fingerprint, the latest first."""
    place = func.row_number().over(
        partition_by=(failures.c.fingerprint, failures.c.solution.is_(None)),
        order_by=(failures.c.captured_at.desc(), failures.c.id),
    )
    ranked = select(failures.c.id, place.label("place")).filter_by(project_id=project_id).subquery()
    names = ("fingerprint", "captured_at", "command", "full_chain", "problem", "cwd", "fix")
    query = (
        select(*(failures.c[name] for name in names), sessions.c.cwd.label("session_cwd"))
        .join_from(ranked, failures, failures.c.id == ranked.c.id)
        .join(sessions, sessions.c.id == failures.c.session_id)
        .where(ranked.c.place <= _LATEST)
        .order_by(failures.c.captured_at.desc(), failures.c.id)
    )
    groups = merges.groups(connection)
    found: dict[str, list[Trace]] = {}
    for row in connection.execute(query):
        fix = row.fix or {}
        trace = Trace(
            row.captured_at,
            row.command,
            row.full_chain,
            problem_in(row.problem),
            row.cwd,
            row.session_cwd,
            advice=(fix.get("remedy") or {}).get("advice", ""),
            advised_at=fix.get("at") or row.captured_at,
        )
        fingerprint = groups.get((project_id, row.fingerprint), (row.fingerprint,))[0]
        found.setdefault(fingerprint, []).append(trace)
    return found
