"""What pages and a cycle's report are made from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection, select

from oncebitten.model.pattern import Pattern
from oncebitten.store.rows import patterns, summaries
from oncebitten.store.schema.llm import pattern_summaries


def patterns_by_project(
    connection: Connection, project_ids: Sequence[int], now: float
) -> dict[int, list[Pattern]]:
    found = defaultdict(list)
    for project_id, pattern in patterns.with_prefix(connection, project_ids, "", now):
        found[project_id].append(pattern)
    return found


def summaries_by_project(connection: Connection) -> dict[int, dict[str, str]]:
    """Each project's, by fingerprint. One that tells of an earlier fix or symptom is left out."""
    outdated = set(summaries.outdated(connection))
    found: dict[int, dict[str, str]] = defaultdict(dict)
    for row in connection.execute(select(pattern_summaries)):
        if (row.project_id, row.fingerprint) not in outdated:
            found[row.project_id][row.fingerprint] = row.text
    return found
