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
METRIC_MEANINGS = {
    "reporting_rate": "Sessions whose transcript or completion report was read",
    "learning_extraction_rate": "Sessions with errors from which something was learned",
    "learning_reuse_rate": "Hints and briefed lessons that bore on what the agent then did",
    "false_positive_rate": "Errors whose fix was marked wrong, counted once for each session",
    "staleness_ratio": "Patterns that seem out of date, as most of an old history's do",
    "tier2_cost_per_session": "Spent on the optional LLM to analyse a session",
    "tier3_cost_per_cycle": "Spent on the optional LLM in one run of `synthesize`",
}
_STATUS_MEANINGS = {
    "candidate": "met in fewer than three sessions",
    "active": "met in three sessions or more",
    "validated": "met often, and most sessions got past it",
}


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def day(at: float) -> str:
    return iso(at)[:10]


def minute(at: float) -> str:
    return iso(at)[:16].replace("T", " ")


def awaiting_approval(risk: str | None, subject_id: str, *, is_another: bool) -> str:
    """`is_another` if a fix that agents are told is shown beside this."""
    command = f"`oncebitten approve {subject_id[:ID_CHARS]}`"
    if is_another:
        return (
            f"A different fix was also seen. Agents are not told that one, because {risk}. "
            f"To read it and decide: {command}"
        )
    return f"Agents are not told its fix, because {risk}. To read the fix and decide: {command}"


def what_came_of(told: AdviceCounts) -> str:
    said = f"{told.given:,} given"
    if told.judged:
        said += f"; of {told.judged:,} checked against a transcript, {told.followed:,} followed, "
        said += f"{told.worked:,} worked and {told.failed:,} did not"
    return said


def why_no_fix(pattern: Pattern) -> str:
    if pattern.category.startswith(("cost:", "loop:")) and pattern.weak:
        from oncebitten.lessons.findings import limit_of  # too slow for `list`

        if limit := limit_of(pattern.symptom):
            return (
                f"No fix: this is about whole sessions. The limit is oncebitten's own, "
                f"${limit[1]:,.2f} unless config.toml sets `thresholds.{limit[0]}`."
            )
        return "No fix: this is about whole sessions, such as a loop or a high cost."
    if pattern.weak:
        return "No single fix: this message has many different causes."
    if pattern.resolution_rate:
        return "No reusable fix: agents got past it in one-off ways, such as editing code."
    return "No fix yet: no agent was seen to get past it."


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
    return f"{pattern.status}: {pattern.reason or _STATUS_MEANINGS.get(pattern.status, 'unused')}"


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
