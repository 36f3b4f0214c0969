"""Loops and burns: what is wrong with a whole session or fleet, in the shape of a failure."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from oncebitten.core.diagnosis import Problem
from oncebitten.core.digest import short_id
from oncebitten.core.failure import FINDING_TOOL, Failure
from oncebitten.core.session import Session, Thresholds
from oncebitten.diagnose.fingerprint import fingerprint
from oncebitten.fixes.analysis import Repeat

TURN_LIMIT = "turn-limit"
REPEATED_CALL = "repeated-call"
SESSION_COST = "session-cost"
HOURLY_COST = "hourly-cost"
DAILY_COST = "daily-cost"
POSSIBLE_LOOP = "possible-loop"
HOOK_CYCLE = "hook-cycle"
HOOK_DEPTH = "hook-depth"
MONITORING_TRIGGER = "monitoring-trigger"
#: No one session shows these. The others are found when their session is stored.
OF_FLEET = (DAILY_COST, POSSIBLE_LOOP, HOOK_CYCLE, HOOK_DEPTH, MONITORING_TRIGGER)
_COST_LIMITS = {
    SESSION_COST: "session_cost",
    HOURLY_COST: "agent_hourly_cost",
    DAILY_COST: "daily_cost",
}


class _Kind(NamedTuple):
    category: str
    symptom: str
    cause: str


KINDS = {
    TURN_LIMIT: _Kind(
        "loop:infinite",
        "The session hit its turn limit",
        "the work was not done within the turns allowed",
    ),
    REPEATED_CALL: _Kind(
        "loop:infinite",
        "The same call was made again and again without progress",
        "nothing was changed between one try and the next",
    ),
    SESSION_COST: _Kind(
        "cost:burn",
        "The session cost more than its limit",
        "the session was long, or its model dear",
    ),
    HOURLY_COST: _Kind(
        "cost:burn",
        "The agent spent more than its limit in one hour",
        "the agent's sessions within one hour added up to too much",
    ),
    DAILY_COST: _Kind(
        "cost:burn",
        "The fleet spent more than its limit in 24 hours",
        "all agents' sessions within 24 hours added up to too much",
    ),
    POSSIBLE_LOOP: _Kind(
        "loop:hook",
        "An agent was triggered, and triggered another",
        "a hook fired on work that a hook had started",
    ),
    HOOK_CYCLE: _Kind(
        "loop:hook",
        "Agents triggered each other in a cycle",
        "a hook triggered an agent that was already in its chain",
    ),
    HOOK_DEPTH: _Kind(
        "loop:hook",
        "A chain of triggers went too deep",
        "a hook fired without looking at hook_origin_depth",
    ),
    MONITORING_TRIGGER: _Kind(
        "loop:hook",
        "One monitoring agent triggered another",
        "the hooks do not keep the monitoring agents apart",
    ),
}


def limit_of(symptom: str) -> tuple[str, float] | None:
    """For a finding about cost, the name of its threshold and the default."""
    name = next((one for kind, one in _COST_LIMITS.items() if KINDS[kind].symptom == symptom), None)
    return (name, getattr(Thresholds(), name)) if name else None


def finding_id(session_id: str, kind: str) -> str:
    return short_id(session_id, "finding", kind)


def is_finding(failure: Failure) -> bool:
    return failure.tool == FINDING_TOOL and failure.call_id in KINDS


def is_derived(failure: Failure) -> bool:
    """Whether it is a finding that any store makes by itself, from its sessions' totals."""
    return is_finding(failure) and failure.call_id in (TURN_LIMIT, SESSION_COST, HOURLY_COST)


def cause_of(failure: Failure) -> str:
    """Empty for a failure that is no finding."""
    return KINDS[failure.call_id].cause if is_finding(failure) else ""


def problem_of(kind: str) -> Problem:
    """A finding keeps its kind in `call_id`. It is weak, since no command's error can match it."""
    category, symptom, _ = KINDS[kind]
    return Problem(
        headline=symptom,
        error_class=category,
        template=kind,
        fingerprint=fingerprint(category, kind),
        shape=f"{category}: {kind}",
        category=category,
        tags=(kind,),
        weak=True,
        rule=FINDING_TOOL,
    )


def is_over(dollars: float, limit: float) -> bool:
    """A sum of floats may pass a limit that the amounts only reach."""
    return round(dollars, 6) > limit


def of_session(
    session_id: str, session: Session, limits: Thresholds, repeats: Sequence[Repeat] | None
) -> dict[str, Failure | None]:
    """By id, each finding or None. Without `repeats`, nothing is said of repeated calls."""
    at, cost = session.ended_at or 0.0, session.cost_usd or 0.0
    details: dict[str, str] = {TURN_LIMIT: "", SESSION_COST: ""}
    if session.hit_turn_limit:
        details[TURN_LIMIT] = (
            f"stopped after {session.turns:,} turns" if session.turns else "stopped"
        )
    if is_over(cost, limits.session_cost):
        source = " at list prices" if session.is_cost_estimated else ""
        details[SESSION_COST] = f"${cost:,.2f}{source}; the limit is ${limits.session_cost:,.2f}"
    found = {
        finding_id(session_id, kind): _finding(session_id, kind, at, text) if text else None
        for kind, text in details.items()
    }
    if repeats is not None:
        own = [one for one in repeats if not 0 < one.turn <= session.copied_turns]
        worst = max(own, key=lambda one: one.times, default=None)
        found[finding_id(session_id, REPEATED_CALL)] = worst and _loop(session_id, worst, at)
    return found


def overspend(session_id: str, at: float, dollars: float, limit: float) -> Failure:
    detail = f"${dollars:,.2f} in one hour; the limit is ${limit:,.2f}"
    return _finding(session_id, HOURLY_COST, at, detail)


def of_fleet(session_id: str, kind: str, at: float, message: str) -> Failure:
    return _finding(session_id, kind, at, message.removesuffix("."))


def _loop(session_id: str, repeat: Repeat, at: float) -> Failure:
    detail = f"{repeat.times:,} times with the same result"
    found = _finding(session_id, REPEATED_CALL, repeat.at or at, detail)
    found.command = found.full_chain = repeat.call
    found.wasted_calls = repeat.times - 1
    return found


def _finding(session_id: str, kind: str, at: float, detail: str) -> Failure:
    problem = problem_of(kind)
    # In brackets, since a learning's context and `show` give a failure's command.
    command = f"({detail})"
    return Failure(
        id=finding_id(session_id, kind),
        call_id=kind,
        at=at,
        tool=FINDING_TOOL,
        command=command,
        full_chain=command,
        failed_at=None,
        program="",
        output=f"{problem.headline}: {detail}.",
        exit_code=None,
        masked=False,
        cwd="",
        problem=problem,
        wasted_calls=0,
    )
