"""Tier 2's optional LLM pass."""

from __future__ import annotations

from collections.abc import Collection

from oncebitten.pipeline.llm.llm_calls import Consultant
from oncebitten.store.database import Database
from oncebitten.store.rows import analyses


def enrich(database: Database, session_ids: Collection[str], now: float) -> list[str]:
    """Have the LLM, if one is configured, look at these stored sessions. Returns warnings.

    Their learnings are brought up to date, and their patterns follow at the next synthesis.
    """
    if not session_ids or not database.exists():
        return []
    consultant = Consultant(database)
    with database.read() as connection:
        wanted = analyses.wanted(connection, session_ids)
        consultant.configure(connection, (project_id for _, project_id, _ in wanted))
    errors: dict[tuple[str, int], list[str]] = {}
    for session_id, project_id, fingerprint in wanted:
        if project_id in consultant.roots:
            errors.setdefault((session_id, project_id), []).append(fingerprint)
    for (session_id, project_id), fingerprints in errors.items():
        from oncebitten.pipeline.llm.refining import refine

        refine(database, consultant, session_id, project_id, fingerprints, now)
    return consultant.warnings
