"""Sessions, agents and days that cost too much."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from oncebitten.diagnose.redact import Redactor
from oncebitten.fleet.checks.names import shown
from oncebitten.fleet.finding import SPEND_UNREADABLE, Finding
from oncebitten.learn.findings import DAILY_COST, HOURLY_COST, SESSION_COST, is_over
from oncebitten.model.thresholds import Thresholds
from oncebitten.pipeline.costs.spend import Spend


def with_safe_names(spend: Spend, redactor: Redactor) -> Spend:
    """They may have come from a server, whose redaction patterns are not this host's."""
    agents = [replace(one, agent=shown(one.agent, redactor)) for one in spend.agents]
    sessions = [
        replace(one, agent=shown(one.agent, redactor), task_id=shown(one.task_id, redactor))
        for one in spend.sessions
    ]
    return replace(spend, agents=agents, sessions=sessions)


def findings_of(spend: Spend, limits: Thresholds) -> Iterator[Finding]:
    if is_over(spend.daily_cost, limits.daily_cost):
        yield daily(spend.daily_cost, limits)
    for agent in spend.agents:
        if is_over(agent.total_cost, limits.agent_hourly_cost):
            yield hourly(agent.agent, agent.total_cost, limits)
    for one in spend.sessions:
        if is_over(one.cost, limits.session_cost):
            task = f" on task {one.task_id}" if one.task_id else ""
            message = (
                f"A session of {one.agent}{task} cost {_dollars(one.cost, limits.session_cost)}; "
                f"the limit is ${limits.session_cost:,.2f}."
            )
            yield Finding(SESSION_COST, "warning", one.id, message)


def daily(dollars: float, limits: Thresholds) -> Finding:
    message = (
        f"The fleet spent {_dollars(dollars, limits.daily_cost)} in the last 24 hours; "
        f"the limit is ${limits.daily_cost:,.2f}. Only critical work may start."
    )
    return Finding(DAILY_COST, "critical", "system", message)


def hourly(agent: str, dollars: float, limits: Thresholds) -> Finding:
    message = (
        f"{agent} spent {_dollars(dollars, limits.agent_hourly_cost)} in the last hour; the limit "
        f"is ${limits.agent_hourly_cost:,.2f}. It may start no work, not even critical work."
    )
    return Finding(HOURLY_COST, "critical", agent, message)


def unreadable(fault: str) -> Finding:
    message = f"Spend can't be read, so only critical work may start: {fault}"
    return Finding(SPEND_UNREADABLE, "critical", "system", message)


def _dollars(amount: float, limit: float) -> str:
    """With the digits that it takes to show it over the limit."""
    return f"${amount:,.2f}" if round(amount, 2) > limit else f"${amount:,.6f}".rstrip("0")
