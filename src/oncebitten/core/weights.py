"""The fitted models, as plain weights. `make fit` writes the tables below. Light."""

from __future__ import annotations


def chance(model: dict[str, float], features: dict[str, float]) -> float:
    odds = model[""] + sum(model.get(name, 0) * value for name, value in features.items())
    return float(1 / (1 + 2.718281828**-odds))


#: Whether an episode is the fix, and is worth reusing: see `fixes.episodes`.
WORTH = {
    "": -0.24,
    "a path": -0.16,
    "after steps": -0.43,
    "asked": -0.19,
    "both look": -0.96,
    "cause code": -0.43,
    "cause setup": 0.25,
    "cause transient": 0.07,
    "cause unknown": -0.11,
    "cause usage": 0.23,
    "drops": -0.29,
    "git step": 0.21,
    "in source": -0.07,
    "just edited": -0.66,
    "kind flag": -0.47,
    "kind folder": 0.15,
    "kind input": 0.28,
    "kind quote": 0.4,
    "kind replace": -0.36,
    "kind shell": 0.37,
    "kind step": -0.24,
    "kind unwrap": -0.53,
    "kind variable": -0.6,
    "kind wrap": 1.02,
    "likeness": 1.71,
    "named": 0.25,
    "only change": 0.74,
    "only step": 0.84,
    "operands swapped": -0.44,
    "other program": -0.42,
    "outdone": -0.21,
    "paired": 0.6,
    "paired edit": -1.27,
    "rank": -0.09,
    "repair": 0.27,
    "routine": -1.06,
    "same again": 0.95,
    "same job": 0.48,
    "script": -0.81,
    "several": 0.38,
    "stands in": 0.51,
    "steps": -0.65,
    "suits": 0.97,
    "tool": 0.27,
    "unplaced": 0.04,
    "weak": -0.54,
    "worked as it was": -0.05,
    "worked before": -0.9,
}
#: Whether a lesson is right for a failure: see `lessons.gate`.
GATE = {
    "": -1.86,
    "a step": 0.18,
    "exact": 0.67,
    "fixed otherwise": -1.25,
    "formats": 0.25,
    "general": 1.08,
    "like command": 0.57,
    "like error": 0.18,
    "misuse": 0.44,
    "named": 0.48,
    "other subject": -1.06,
    "rivals": -0.57,
    "same fingerprint": 0.91,
    "same program": 0.25,
    "same shape": 0.75,
    "same subject": 1.08,
    "same tool": 0.3,
    "weak": 0.24,
    "worth": 0.3,
}
