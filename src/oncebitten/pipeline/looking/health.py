"""The seven metrics against their targets, and the two checks."""

from __future__ import annotations

from dataclasses import replace

from oncebitten.model.health import Counts, Health, Metric, Share
from oncebitten.model.project import Project
from oncebitten.pipeline.lessons.ageing import as_of
from oncebitten.pipeline.looking.browsing import list_patterns
from oncebitten.pipeline.looking.wording import count
from oncebitten.store.counts import health
from oncebitten.store.database import Database
from oncebitten.store.rows import projects

_MIN_REPORTING_RATE = 0.9
_MAX_FALSE_POSITIVE_RATE = 0.2


def health_of(
    database: Database, project: Project | None = None, clock: float | None = None
) -> Health:
    """Of one project, or of all. Looking never creates a store.

    Patterns are stale as the last synthesis left them, or else by the `clock`.
    """
    counts, name = Counts(), project.name if project else None
    if database.exists():
        with database.read() as connection:
            project_id = projects.find(connection, project) if project else None
            if project is None or project_id is not None:
                counts = health.counts(connection, project_id)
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
            "On one machine, run `oncebitten doctor`, then `oncebitten show` on an invalid "
            "pattern to see which errors it joins."
        )
    return Health(project, metrics, alerts, counts.unjudged_injections)


def _counted(metric: Metric) -> str:
    part, whole = metric.share
    return f"{part:,} of {count(whole, metric.counted)}"
