"""Make a pattern of the learnings of one error, and say where it stands in its life."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from oncebitten.learn.security import security_tags
from oncebitten.model import confidence
from oncebitten.model.mark import Mark
from oncebitten.model.pattern import DAY_S, Learning, Pattern, PatternStatus, Sighting, Tally
from oncebitten.model.thresholds import Thresholds

SAMPLE_SIZE = 12
_SYSTEM_WIDE_AGENTS = 3
_CROSS_AGENT_PRIORITY = 3
#: A fingerprint that stands for many causes is frequent without being one problem to solve.
_WEAK_PRIORITY = 0.1
_RESOLVING_SESSIONS = 3
_UNMATCHED_DAYS = Thresholds().unmatched_days
_UNMATCHED = "nothing has matched it for over"
_FADED = "its confidence is under 0.3, and it has not been seen for over 30 days"


@dataclass(frozen=True, slots=True)
class Standing:
    """What is known of a pattern besides its learnings."""

    solution: str | None = None
    origin: str | None = None
    worked: int = 0
    tried: int = 0
    withheld: str | None = None
    hit_count: int = 0
    #: When its advice was last followed.
    last_used: float = 0.0
    #: Sessions since its last occurrence in which the failing command worked unaided.
    unaided: int = 0
    #: Those that have not been overtaken by a correction, or by other advice.
    marks: Sequence[Mark] = ()


def pattern_of(
    names: tuple[str, str, str],
    tally: Tally,
    standing: Standing,
    now: float,
    unmatched_days: int = _UNMATCHED_DAYS,
) -> Pattern:
    """`names` are its id, its project's name and its fingerprint."""
    latest, last_matched = tally.sample[0], max(tally.last_seen, standing.last_used)
    status, reason = _retirement(standing, last_matched)
    symptom = Counter(one.symptom for one in tally.sample).most_common(1)[0][0]
    tags = list(dict.fromkeys(tag for one in reversed(tally.sample) for tag in one.tags[1:]))
    tags += [*security_tags(symptom, [latest.tags[0], *tags]), *_scope(tally.agents)]
    timeless = Pattern(
        *names,
        symptom=symptom,
        solution=standing.solution,
        category=latest.tags[0],
        tags=tuple(dict.fromkeys(tags)),
        status=status,
        confidence=0.0,
        occurrences=tally.occurrences,
        agents=tally.agents,
        resolution_rate=tally.resolved / tally.occurrences,
        priority=0.0,
        first_seen=tally.first_seen,
        last_seen=tally.last_seen,
        wasted_calls=tally.wasted_calls,
        weak=latest.weak,
        withheld=standing.withheld,
        last_matched=last_matched,
        hit_count=standing.hit_count,
        reason=reason,
        origin=standing.origin,
        worked=standing.worked,
        tried=standing.tried,
    )
    return scored_at(timeless, now, unmatched_days)


def scored_at(pattern: Pattern, now: float, unmatched_days: int = _UNMATCHED_DAYS) -> Pattern:
    """With all that depends on the clock worked out for this moment."""
    age_s, resolution = now - pattern.last_matched, pattern.resolution_rate
    evidence = pattern.occurrences, len(pattern.agents), resolution, age_s
    score = confidence.earned(*evidence)
    status, reason = pattern.status, pattern.reason
    if not reason or reason.startswith((_UNMATCHED, _FADED)):
        reason = _FADED if confidence.has_faded(score, age_s) else None
        if age_s > unmatched_days * DAY_S:
            reason = f"{_UNMATCHED} {unmatched_days} days"
        status = "stale" if reason else _earned_status(pattern.occurrences, score, resolution)
    if reason:
        score = confidence.STALE_CONFIDENCE if status == "stale" else 0.0
    else:
        score = confidence.with_floor(score, is_corrected=pattern.origin == "person")
    priority = pattern.occurrences * confidence.recency(now - pattern.last_seen)
    priority *= _CROSS_AGENT_PRIORITY if len(pattern.agents) > 1 else 1
    return replace(
        pattern,
        status=status,
        reason=reason,
        confidence=score,
        confidence_terms=confidence.factors(*evidence),
        priority=round(priority * (_WEAK_PRIORITY if pattern.weak else 1), 4),
    )


def tally_of(learnings: Sequence[tuple[Learning, str]]) -> Tally:
    """From learnings with their sessions' tasks, oldest first. A store adds them up in SQL."""
    return Tally(
        occurrences=len(learnings),
        resolved=sum(one.solution is not None for one, _ in learnings),
        agents=tuple(sorted({one.agent for one, _ in learnings})),
        first_seen=learnings[0][0].at,
        last_seen=max(one.last_at for one, _ in learnings),
        wasted_calls=sum(one.wasted_calls for one, _ in learnings[1:]),
        sample=tuple(
            Sighting(one.symptom, one.tags, one.weak, one.context, task)
            for one, task in reversed(learnings[-SAMPLE_SIZE:])
        ),
    )


def _retirement(standing: Standing, last_matched: float) -> tuple[PatternStatus, str | None]:
    """Why it is out of use whatever the time, if it is."""
    marks = {mark.kind: mark for mark in standing.marks}
    if mark := marks.get("invalid") or marks.get("rejected") or marks.get("disputed"):
        return "invalid", mark.reason
    if "gone" in marks:
        return "stale", marks["gone"].reason
    if "stale" in marks and marks["stale"].at >= last_matched:
        return "stale", marks["stale"].reason
    if standing.solution and standing.unaided >= _RESOLVING_SESSIONS:
        return "stale", "it is resolved: the command has since worked unaided in three sessions"
    return "candidate", None


def _earned_status(occurrences: int, score: float, resolution: float) -> PatternStatus:
    if occurrences < confidence.ACTIVE_OCCURRENCES:
        return "candidate"
    return "validated" if score >= 0.8 and resolution >= 0.7 else "active"


def _scope(agents: Sequence[str]) -> tuple[str, ...]:
    if len(agents) >= _SYSTEM_WIDE_AGENTS:
        return ("scope:system",)
    return (f"scope:agent:{agents[0]}",) if len(agents) == 1 else ()
