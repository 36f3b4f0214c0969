"""The fitted models, as plain weights. `make fit` writes the tables below. Light."""

from __future__ import annotations


def chance(model: dict[str, float], features: dict[str, float]) -> float:
    odds = model[""] + sum(model.get(name, 0) * value for name, value in features.items())
    return float(1 / (1 + 2.718281828**-odds))


#: Whether an episode is the fix, and is worth reusing: see `fixes.episodes`.
WORTH = {
    "": 0.39,
    "a path": -0.66,
    "after steps": -0.49,
    "asked": -0.25,
    "both look": -1.08,
    "cause code": 0.03,
    "cause setup": 0.22,
    "cause transient": 0.22,
    "cause unknown": -0.42,
    "cause usage": -0.05,
    "drops": -0.33,
    "git step": 0.14,
    "in source": -0.35,
    "just edited": -0.68,
    "kind flag": -0.55,
    "kind folder": 0.18,
    "kind input": 0.07,
    "kind quote": 0.32,
    "kind replace": -0.17,
    "kind shell": 0.3,
    "kind step": 0.61,
    "kind unwrap": -0.62,
    "kind variable": -1.06,
    "kind wrap": 0.93,
    "likeness": 1.54,
    "named": 0.36,
    "only change": 0.76,
    "only step": 0.51,
    "operands swapped": -0.49,
    "other program": -0.38,
    "paired": 0.52,
    "paired edit": -1.09,
    "put in front": 0.04,
    "rank": -0.15,
    "repair": 0.42,
    "routine": -1.2,
    "same again": 0.73,
    "same job": 0.78,
    "script": -0.95,
    "several": 0.11,
    "stands in": 0.15,
    "steps": -0.02,
    "told": 0.03,
    "tool": 0.1,
    "unplaced": 0.04,
    "verified": 0.56,
    "weak": -0.46,
    "worked as it was": -0.23,
    "worked before": -1.23,
}
#: Whether a lesson is right for a failure: see `lessons.gate`.
GATE = {
    "": -1.69,
    "a step": 0.16,
    "exact": 0.57,
    "fixed otherwise": -1.34,
    "formats": 0.44,
    "general": 1.14,
    "like command": 0.83,
    "like error": 0.56,
    "misuse": 0.83,
    "named": 0.56,
    "other subject": -1.12,
    "rivals": -0.7,
    "same fingerprint": 0.85,
    "same program": 0.15,
    "same shape": 0.71,
    "same subject": 0.55,
    "same tool": 0.37,
    "weak": 0.28,
    "worth": 0.23,
}
