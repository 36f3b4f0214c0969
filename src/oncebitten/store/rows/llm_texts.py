"""Remove what the optional LLM wrote, along with what it was written from."""

from __future__ import annotations

from collections.abc import Sequence

from sqlalchemy import Connection, exists, select

from oncebitten.model.failure import StoredFailure
from oncebitten.store.database import in_batches
from oncebitten.store.rows import summaries
from oncebitten.store.schema import merges, session_learnings
from oncebitten.store.schema.llm import llm_analyses, pattern_summaries


def remove_orphans(connection: Connection, gone: Sequence[StoredFailure]) -> None:
    """Remove every text that may speak of these failures, and any whose subject is gone.

    An analysis of one error may quote another of its session, so the whole session's go.
    Call this before the merges are dissolved and the learnings rebuilt.
    """
    for batch in in_batches(stored.session_id for stored in gone):
        connection.execute(llm_analyses.delete().where(llm_analyses.c.session_id.in_(batch)))
    same = (session_learnings.c[key.name] == key for key in llm_analyses.primary_key)
    connection.execute(llm_analyses.delete().where(~exists().where(*same)))
    places = {(stored.project_id, stored.failure.problem.fingerprint) for stored in gone}
    places |= {
        (row.project_id, row.merged_into)
        for row in connection.execute(select(merges))
        if (row.project_id, row.fingerprint) in places
    }
    written = select(pattern_summaries.c.project_id, pattern_summaries.c.fingerprint)
    theirs = places.intersection(map(tuple, connection.execute(written)))
    summaries.remove(connection, theirs.union(summaries.outdated(connection)))
