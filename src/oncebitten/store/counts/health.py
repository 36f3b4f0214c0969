"""Count what the health metrics are made of."""

from __future__ import annotations

from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, Table, exists, func, select, true

from oncebitten.model.health import Counts, Share
from oncebitten.store.rows.jobs import CYCLES
from oncebitten.store.schema import failures, knowledge_patterns, session_learnings, sessions
from oncebitten.store.schema.feedback import injections, session_starts
from oncebitten.store.schema.knowledge import job_runs
from oncebitten.store.schema.llm import llm_spend

_DOLLARS = func.coalesce(func.sum(llm_spend.c.cost), 0.0)


def counts(connection: Connection, project_id: int | None) -> Counts:
    """Of one project, or of the whole store. A cycle belongs to no one project."""
    tally = _Tally(connection, project_id)
    return Counts(
        reported_sessions=tally.reported_sessions(),
        extracted_sessions=tally.extracted_sessions(),
        matched_injections=tally.share(
            injections, injections.c.matched.is_(True), injections.c.matched.is_not(None)
        ),
        unjudged_injections=tally.count(injections, injections.c.matched.is_(None)),
        invalid_learnings=tally.invalid_learnings(),
        stale_patterns=tally.share(knowledge_patterns, knowledge_patterns.c.status == "stale"),
        tier2_cost=tally.tier2_cost(),
        tier3_cost=tally.tier3_cost(),
    )


class _Tally:
    def __init__(self, connection: Connection, project_id: int | None) -> None:
        self._connection, self._project_id = connection, project_id

    def count(self, table: Table, *where: ColumnElement[bool]) -> int:
        query = select(func.count()).select_from(table).where(self._ours(table), *where)
        return self._connection.execute(query).scalar_one()

    def share(self, table: Table, part: ColumnElement[bool], *whole: ColumnElement[bool]) -> Share:
        query = select(func.count().filter(part), func.count()).select_from(table)
        return self._pair(query.where(self._ours(table), *whole))

    def reported_sessions(self) -> Share:
        row, is_same = sessions.c, session_starts.c.session_id == sessions.c.id
        is_reported = row.path != ""
        # A hook names a sub-agent "PARENT/AGENT"; only its transcript gives it a parent.
        is_hooked = (row.client != "") & (row.client_session_id != "")
        is_hooked &= ~row.client_session_id.contains("/")
        is_seen = is_reported | is_hooked | exists().where(is_same)
        stored = self.share(sessions, is_reported, is_seen, row.parent_session_id.is_(None))
        only_started = self.count(session_starts, ~exists().where(is_same))
        return Share(stored.part, stored.whole + only_started)

    def extracted_sessions(self) -> Share:
        failed = select(failures.c.session_id).where(self._ours(failures)).distinct().subquery()
        has_learning = exists().where(session_learnings.c.session_id == failed.c.session_id)
        query = select(func.count().filter(has_learning), func.count()).select_from(failed)
        return self._pair(query)

    def invalid_learnings(self) -> Share:
        invalid = self.count(
            session_learnings,
            knowledge_patterns.c.project_id == session_learnings.c.project_id,
            knowledge_patterns.c.fingerprint == session_learnings.c.fingerprint,
            knowledge_patterns.c.status == "invalid",
        )
        return Share(invalid, self.count(session_learnings))

    def tier2_cost(self) -> Share:
        query = select(_DOLLARS, func.count(llm_spend.c.subject.distinct()))
        if self._project_id is not None:
            query = query.where(llm_spend.c.subject == sessions.c.id, self._ours(sessions))
        spent = self._pair(query.where(llm_spend.c.tier == 2))
        return spent if spent.whole else Share(0, self.count(sessions, sessions.c.path != ""))

    def tier3_cost(self) -> Share:
        spent = select(_DOLLARS).where(llm_spend.c.tier == 3)
        cycles = select(func.count()).where(job_runs.c.job.in_(CYCLES))
        return self._pair(select(spent.scalar_subquery(), cycles.scalar_subquery()))

    def _ours(self, table: Table) -> ColumnElement[bool]:
        return true() if self._project_id is None else table.c.project_id == self._project_id

    def _pair(self, query: Select[Any, Any]) -> Share:
        return Share(*self._connection.execute(query).one())
