"""How well the pipeline works: what is counted, and the metrics made of that."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

#: Enough to tell one session in a million, and few enough that 0.01 + 0.02 is 0.03.
_DIGITS = 9


class Share(NamedTuple):
    part: float = 0
    whole: int = 0


_NOTHING = Share()


@dataclass(frozen=True, slots=True)
class Counts:
    #: With a report or a transcript, of those seen to start. One in its first turn has neither yet.
    reported_sessions: Share = _NOTHING
    #: Of the sessions with errors.
    extracted_sessions: Share = _NOTHING
    #: Of those that have been judged.
    matched_injections: Share = _NOTHING
    unjudged_injections: int = 0
    invalid_learnings: Share = _NOTHING
    stale_patterns: Share = _NOTHING
    #: Dollars, over sessions and over cycles.
    tier2_cost: Share = _NOTHING
    tier3_cost: Share = _NOTHING


@dataclass(frozen=True, slots=True)
class Metric:
    share: Share
    #: The side of the target on which it is met. The target itself is not.
    direction: Literal["above", "below"]
    target: float
    #: What the denominator counts, in the singular.
    counted: str
    unit: Literal["ratio", "usd"] = "ratio"

    @property
    def value(self) -> float | None:
        return round(self.share.part / self.share.whole, _DIGITS) if self.share.whole else None

    @property
    def ok(self) -> bool | None:
        if self.value is None:
            return None
        return self.value > self.target if self.direction == "above" else self.value < self.target

    def as_plain(self) -> dict[str, object]:
        return {
            "value": self.value,
            "target": self.target,
            "ok": self.ok,
            "direction": self.direction,
            "unit": self.unit,
            "numerator": round(self.share.part, _DIGITS),
            "denominator": self.share.whole,
        }


@dataclass(frozen=True, slots=True)
class Health:
    #: None for the whole store.
    project: str | None
    metrics: dict[str, Metric]
    alerts: list[str]
    unjudged_injections: int

    def as_plain(self) -> dict[str, object]:
        """The JSON that scripts rely on."""
        metrics = {name: metric.as_plain() for name, metric in self.metrics.items()}
        metrics["learning_reuse_rate"]["unjudged"] = self.unjudged_injections
        return {"project": self.project, "metrics": metrics, "alerts": self.alerts}
