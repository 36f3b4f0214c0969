"""The seven metrics against their targets, and the two checks."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, FromClause, Select, exists, func, select, true

from oncebitten.browse.metrics import Counts, Health, Metric, Share
from oncebitten.browse.phrases import count
from oncebitten.browse.subjects import list_patterns
from oncebitten.core.project import Project
from oncebitten.lessons.synthesis import as_of
from oncebitten.store import projects
from oncebitten.store.database import Database
from oncebitten.store.jobs import CYCLES
from oncebitten.store.pruned import every_failure, every_learning
from oncebitten.store.schema import (
    injections,
    job_runs,
    knowledge_patterns,
    llm_spend,
    session_starts,
    sessions,
)

_MIN_REPORTING_RATE = 0.9
_MAX_FALSE_POSITIVE_RATE = 0.2

_DOLLARS = func.coalesce(func.sum(llm_spend.c.cost), 0.0)


def health_of(
    database: Database, project: Project | None = None, clock: float | None = None
) -> Health:
    """The health of one project, or of all. It never creates a store.

    Staleness is as of the last synthesis or, if given, the `clock`.
    """
    counts, name = Counts(), project.name if project else None
    if database.exists():
        with database.read() as connection:
            project_id = projects.find(connection, project) if project else None
            if project is None or project_id is not None:
                counts = _counts_of(connection, project_id)
    if clock is not None:
        scored = as_of(database, list_patterns(database, project, clock), clock)
        stale = sum(pattern.status == "stale" for pattern in scored)
        counts = replace(counts, stale_patterns=Share(stale, len(scored)))
    return assess(counts, name)


def is_known(database: Database, project: Project) -> bool:
    if not database.exists():
        return False
    with database.read() as connection:
        return projects.find(connection, project) is not None


def assess(counts: Counts, project: str | None = None) -> Health:
    metrics = {
        "reporting_rate": Metric(counts.reported_sessions, "above", 0.95, "session"),
        "learning_extraction_rate": Metric(counts.extracted_sessions, "above", 0.8, "session"),
        "learning_reuse_rate": Metric(counts.matched_injections, "above", 0.6, "injection"),
        "false_positive_rate": Metric(counts.invalid_learnings, "below", 0.1, "learning"),
        "staleness_ratio": Metric(counts.stale_patterns, "below", 0.3, "pattern"),
        "tier2_cost_per_session": Metric(counts.tier2_cost, "below", 0.03, "session", "usd"),
        "tier3_cost_per_cycle": Metric(counts.tier3_cost, "below", 0.1, "cycle", "usd"),
    }
    alerts = []
    reporting, mistaken = metrics["reporting_rate"], metrics["false_positive_rate"]
    if reporting.value is not None and reporting.value < _MIN_REPORTING_RATE:
        alerts.append(
            f"reporting_rate is under {_MIN_REPORTING_RATE:.0%} ({_counted(reporting)}): the "
            "executor may be failing to write COMP files; check pod logs and disk space. "
            "On one machine, run `oncebitten doctor`, then `oncebitten learn`."
        )
    if mistaken.value is not None and mistaken.value > _MAX_FALSE_POSITIVE_RATE:
        alerts.append(
            f"false_positive_rate is over {_MAX_FALSE_POSITIVE_RATE:.0%} ({_counted(mistaken)}): "
            "fingerprinting normalization needs tuning; too many distinct patterns are merging. "
            "On one machine, run `oncebitten doctor`, then `oncebitten show ID` on an invalid "
            "pattern to see which errors it joins."
        )
    return Health(project, metrics, alerts, counts.unjudged_injections)


def _counted(metric: Metric) -> str:
    part, whole = metric.share
    return f"{part:,} of {count(whole, metric.counted)}"


# Count what the health metrics are made of.


def _counts_of(connection: Connection, project_id: int | None) -> Counts:
    """The counts for one project, or for the whole store. A cycle belongs to no one project."""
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

    def count(self, table: FromClause, *where: ColumnElement[bool]) -> int:
        query = select(func.count()).select_from(table).where(self._ours(table), *where)
        return self._connection.execute(query).scalar_one()

    def share(
        self, table: FromClause, part: ColumnElement[bool], *whole: ColumnElement[bool]
    ) -> Share:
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
        tables = every_learning(self._connection), every_failure(self._connection)
        ids = (select(one.c.session_id).where(self._ours(one)).distinct() for one in tables)
        counts = (select(func.count()).select_from(one.subquery()) for one in ids)
        return self._pair(select(*(one.scalar_subquery() for one in counts)))

    def invalid_learnings(self) -> Share:
        pattern = knowledge_patterns.c
        total = func.sum(pattern.occurrences)
        sums = (func.coalesce(one, 0) for one in (total.filter(pattern.status == "invalid"), total))
        return self._pair(select(*sums).where(self._ours(knowledge_patterns)))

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

    def _ours(self, table: FromClause) -> ColumnElement[bool]:
        return true() if self._project_id is None else table.c.project_id == self._project_id

    def _pair(self, query: Select[Any, Any]) -> Share:
        return Share(*self._connection.execute(query).one())
