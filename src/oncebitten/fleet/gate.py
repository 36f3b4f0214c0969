"""May this agent start work?"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack

from oncebitten.core.errors import OncebittenError
from oncebitten.core.project import Project
from oncebitten.fixes.reported import safe_name
from oncebitten.fleet.alerts import raise_alerts
from oncebitten.fleet.connection import has_redis, open_redis
from oncebitten.fleet.monitor import check
from oncebitten.fleet.monitor.finding import Finding
from oncebitten.fleet.monitor.readings import in_words, shown
from oncebitten.fleet.monitor.spend import current_spend
from oncebitten.fleet.options import FleetOptions
from oncebitten.fleet.sync import remote
from oncebitten.lessons.findings import HOURLY_COST, is_over
from oncebitten.store.database import Database


def gate(
    database: Database,
    options: FleetOptions,
    agent: str,
    now: float,
    *,
    is_critical: bool,
    escalates: bool = True,
    project: Project | None = None,
    warn: Callable[[str], None] = lambda _: None,
) -> list[Finding]:
    """Return the reasons to wait; none means go ahead. Never raises.

    A finding that does not block critical work is still escalated, and passed to `warn`.
    """
    found, ruled_out = _spend_findings(database, options, agent, now)
    reasons = [one for one in found if not is_critical or one.kind == HOURLY_COST]
    warnings = [one.message for one in found if one not in reasons]
    if escalates:
        try:
            warnings += _escalate(database, options, found, ruled_out, now, project)
        except Exception as error:
            warnings.append(f"Nothing was escalated: {in_words(error, options.redactor)}")
    for warning in warnings:
        warn(warning)
    return reasons


def _spend_findings(
    database: Database, options: FleetOptions, agent: str, now: float
) -> tuple[list[Finding], list[Finding]]:
    """Return the spend findings that hold, and those that are ruled out."""
    limits, name = options.limits, safe_name(agent, options.redactor)
    try:
        spend = current_spend(database, now, name, is_live=options.is_live)
    except Exception as error:
        return [check.unreadable(in_words(error, options.redactor))], []
    own = sum(one.total_cost for one in spend.agents if one.agent == name)
    hourly = check.hourly(shown(name, options.redactor), own, limits)
    daily = check.daily(spend.daily_cost, limits)
    found = [hourly] if is_over(own, limits.agent_hourly_cost) else []
    found += [daily] if is_over(spend.daily_cost, limits.daily_cost) else []
    return found, [one for one in (hourly, daily, check.unreadable("")) if one not in found]


def _escalate(
    database: Database,
    options: FleetOptions,
    found: list[Finding],
    ruled_out: list[Finding],
    now: float,
    project: Project | None,
) -> list[str]:
    with ExitStack() as stack:
        redis, warnings = None, []
        if has_redis() and (options.escalation_stream or options.webhook_url):
            try:
                redis = open_redis()
                stack.callback(redis.close)
            except OncebittenError as error:
                warnings.append(in_words(error, options.redactor))
        # Every host of a server would upload the same learning, so leave it to `fleet check`.
        learns = database.is_shared or not remote.is_configured()
        return warnings + raise_alerts(
            database,
            redis,
            options,
            found,
            now,
            ruled_out=ruled_out,
            project=project,
            learns=learns,
        )
