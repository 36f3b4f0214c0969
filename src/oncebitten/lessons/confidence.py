"""The confidence formula. Light: a briefing works it out for the moment at which it is given."""

from __future__ import annotations

CANDIDATE_CONFIDENCE = 0.1
STALE_CONFIDENCE = 0.1
ACTIVE_OCCURRENCES = 3
WEIGHTS = {"base": 0.4, "recency": 0.2, "diversity": 0.2, "resolution": 0.2}
_CORRECTED_CONFIDENCE = 0.5
#: The factor for an age under so many days.
RECENCY = ((1, 1.0), (7, 0.8), (30, 0.5))


def recency(age_s: float) -> float:
    for days, factor in RECENCY:
        if age_s < days * 86400:
            return factor
    return 0.2


def factors(occurrences: int, agents: int, resolution: float, age_s: float) -> dict[str, float]:
    """The four terms before they are weighted, each from 0 to 1."""
    return {
        "base": min(1.0, occurrences / 10),
        "recency": recency(age_s),
        "diversity": min(1.0, agents / 5),
        "resolution": resolution,
    }


def earned(occurrences: int, agents: int, resolution: float, age_s: float) -> float:
    """What the evidence alone gives."""
    if occurrences < ACTIVE_OCCURRENCES:
        return CANDIDATE_CONFIDENCE
    terms = factors(occurrences, agents, resolution, age_s)
    # Rounded, so that a sum that is 0.8 on paper is not 0.7999… at the threshold.
    return round(sum(WEIGHTS[name] * factor for name, factor in terms.items()), 4)


def has_faded(confidence: float, age_s: float) -> bool:
    return confidence < 0.3 and age_s > RECENCY[-1][0] * 86400


def with_floor(confidence: float, *, is_corrected: bool) -> float:
    return max(confidence, _CORRECTED_CONFIDENCE) if is_corrected else confidence
