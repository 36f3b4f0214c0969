"""Join the learnings of one error into a pattern, and score it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from oncebitten.model.pattern import DAY_S, Learning, Pattern, PatternStatus

_CANDIDATE_CONFIDENCE = 0.1
_CORRECTED_CONFIDENCE = 0.5
_ACTIVE_OCCURRENCES = 3
_SYSTEM_WIDE_AGENTS = 3
_CROSS_AGENT_PRIORITY = 3
#: A fingerprint that stands for many causes is frequent without being one problem to solve.
_WEAK_PRIORITY = 0.1


def pattern_of(
    pattern_id: str,
    project: str,
    learnings: Sequence[Learning],
    solution: str | None,
    now: float,
    *,
    is_corrected: bool = False,
) -> Pattern:
    """From all learnings with one fingerprint, oldest first."""
    latest = learnings[-1]
    agents = tuple(sorted({learning.agent for learning in learnings}))
    last_seen = max(learning.last_at for learning in learnings)
    occurrences, age_s = len(learnings), now - last_seen
    resolution = sum(learning.solution is not None for learning in learnings) / occurrences
    score = _CANDIDATE_CONFIDENCE
    if occurrences >= _ACTIVE_OCCURRENCES:
        score = confidence(occurrences, age_s, len(agents), resolution)
    status = _status(occurrences, score, age_s, resolution)
    if is_corrected and status != "stale":
        score = max(score, _CORRECTED_CONFIDENCE)
    tags = dict.fromkeys(tag for learning in learnings for tag in learning.tags[1:])
    priority = occurrences * recency(age_s) * (_CROSS_AGENT_PRIORITY if len(agents) > 1 else 1)
    return Pattern(
        id=pattern_id,
        project=project,
        fingerprint=latest.fingerprint,
        symptom=Counter(learning.symptom for learning in reversed(learnings)).most_common(1)[0][0],
        solution=solution,
        category=latest.tags[0],
        tags=(*tags, *_scope(agents)),
        status=status,
        confidence=score,
        occurrences=occurrences,
        agents=agents,
        resolution_rate=round(resolution, 4),
        priority=round(priority * (_WEAK_PRIORITY if latest.weak else 1), 4),
        first_seen=learnings[0].at,
        last_seen=last_seen,
        last_matched=last_seen,
        wasted_calls=sum(learning.wasted_calls for learning in learnings[1:]),
        weak=latest.weak,
    )


def confidence(occurrences: int, age_s: float, agents: int, resolution: float) -> float:
    base, diversity = min(1.0, occurrences / 10), min(1.0, agents / 5)
    # Rounded, so that a sum that is 0.8 on paper is not 0.7999… at the threshold.
    return round(0.4 * base + 0.2 * recency(age_s) + 0.2 * diversity + 0.2 * resolution, 4)


def recency(age_s: float) -> float:
    for days, factor in ((1, 1.0), (7, 0.8), (30, 0.5)):
        if age_s < days * DAY_S:
            return factor
    return 0.2


def _status(occurrences: int, score: float, age_s: float, resolution: float) -> PatternStatus:
    if score < 0.3 and age_s > 30 * DAY_S:
        return "stale"
    if occurrences < _ACTIVE_OCCURRENCES:
        return "candidate"
    return "validated" if score >= 0.8 and resolution >= 0.7 else "active"


def _scope(agents: Sequence[str]) -> tuple[str, ...]:
    if len(agents) >= _SYSTEM_WIDE_AGENTS:
        return ("scope:system",)
    return (f"scope:agent:{agents[0]}",) if len(agents) == 1 else ()
