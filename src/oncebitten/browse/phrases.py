"""The words that the commands and the report share."""

from __future__ import annotations

from typing import TYPE_CHECKING

from oncebitten.browse.json_shapes import iso
from oncebitten.lessons.confidence import ACTIVE_OCCURRENCES, WEIGHTS

if TYPE_CHECKING:
    from oncebitten.browse.advice_effects import AdviceCounts
    from oncebitten.browse.metrics import Health, Metric
    from oncebitten.core.pattern import Pattern

ID_CHARS = 8


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def day(at: float) -> str:
    return iso(at)[:10]


def minute(at: float) -> str:
    return iso(at)[:16].replace("T", " ")


def awaiting_approval(risk: str | None, subject_id: str) -> str:
    return f"A fix is withheld, since {risk}. See `oncebitten approve {subject_id[:ID_CHARS]}`."


def what_came_of(told: AdviceCounts) -> str:
    said = f"{told.given:,} given"
    if told.judged:
        said += f"; of {told.judged:,} judged, {told.followed:,} followed, {told.worked:,} worked"
        said += f" and {told.failed:,} did not"
    return said


def why_no_fix(pattern: Pattern) -> str:
    if pattern.category.startswith(("cost:", "loop:")) and pattern.weak:
        return "About whole sessions, and no one command."
    if pattern.weak:
        return "Too general an error to have one fix."
    if pattern.resolution_rate:
        return "Fixed before, but in no way that would help again."
    return "No fix seen yet."


def evidence_for(pattern: Pattern) -> str | None:
    tally = f"{pattern.worked} of {count(pattern.tried, 'session')}"
    followed = f"; it worked in {tally} that followed it" if pattern.tried else ""
    return {
        "observed": f"seen to work in {tally}",
        "reported": f"reported to work in {tally}",
        "person": f"a person's correction{followed}",
        "agent": "an agent's claim, not yet seen to work",
    }.get(pattern.origin or "")


def status_of(pattern: Pattern) -> str:
    return pattern.status + (f": {pattern.reason}" if pattern.reason else "")


def confidence_of(pattern: Pattern) -> str:
    terms = pattern.confidence_terms
    formula = " + ".join(f"{WEIGHTS[name]} × {name} {terms[name]:.2f}" for name in terms)
    total = round(sum(WEIGHTS[name] * terms[name] for name in terms), 4)
    if pattern.reason:
        why = f"while it is {pattern.status}"
    elif pattern.origin == "person" and pattern.confidence > total:
        why = "as a person has corrected it"
    elif pattern.occurrences < ACTIVE_OCCURRENCES:
        why = "until its third occurrence" if pattern.origin != "person" else "as it is corrected"
    else:
        return f"{pattern.confidence:.2f} = {formula}"
    return f"{pattern.confidence:.2f} {why}\nThe formula gives {total:.2f} = {formula}"


def value_of(metric: Metric) -> str:
    if metric.value is None:
        return "no data"
    return f"${metric.value:.4f}" if metric.unit == "usd" else f"{metric.value:.1%}"


def target_of(metric: Metric) -> str:
    sign = ">" if metric.direction == "above" else "<"
    return f"{sign} ${metric.target:.2f}" if metric.unit == "usd" else f"{sign} {metric.target:.0%}"


def basis_of(health: Health, name: str) -> str:
    metric, said = health.metrics[name], []
    part, whole = metric.share
    if whole:
        counted = count(whole, metric.counted)
        is_cost = metric.unit == "usd"
        said.append(f"${part:,.2f} over {counted}" if is_cost else f"{part:,} of {counted}")
    if name == "learning_reuse_rate" and health.unjudged_injections:
        said.append(f"{health.unjudged_injections:,} not yet judged")
    return ", ".join(said)
