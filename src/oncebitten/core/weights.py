"""The fitted models, as plain weights. `make fit` writes the tables below. Light."""

from __future__ import annotations


def chance(model: dict[str, float], features: dict[str, float]) -> float:
    odds = model[""] + sum(model.get(name, 0) * value for name, value in features.items())
    return float(1 / (1 + 2.718281828**-odds))


#: Whether an episode is the fix, and is worth reusing: see `fixes.episodes`.
WORTH = {
    "": -0.29,
    "a path": -0.17,
    "after steps": -0.39,
    "asked": -0.31,
    "both look": -0.95,
    "cause code": -0.43,
    "cause setup": 0.15,
    "cause transient": 0.09,
    "cause unknown": -0.08,
    "cause usage": 0.27,
    "drops": -0.31,
    "git step": 0.2,
    "in source": -0.02,
    "just edited": -0.66,
    "kind flag": -0.51,
    "kind folder": 0.14,
    "kind input": 0.27,
    "kind quote": 0.37,
    "kind replace": -0.36,
    "kind shell": 0.37,
    "kind step": -0.22,
    "kind unwrap": -0.54,
    "kind variable": -0.58,
    "kind wrap": 1.06,
    "likeness": 1.73,
    "named": 0.32,
    "only change": 0.73,
    "only step": 0.85,
    "operands swapped": -0.45,
    "other program": -0.49,
    "outdone": -0.19,
    "paired": 0.6,
    "paired edit": -1.28,
    "rank": -0.08,
    "repair": 0.24,
    "routine": -1.02,
    "same again": 0.96,
    "same job": 0.49,
    "script": -0.77,
    "several": 0.4,
    "stands in": 0.59,
    "steps": -0.65,
    "suits": 0.97,
    "tool": 0.25,
    "unplaced": 0.04,
    "weak": -0.53,
    "worked as it was": -0.04,
    "worked before": -0.86,
}
#: Whether a lesson is right for a failure: see `lessons.gate`.
GATE = {
    "": -2.05,
    "a step": 0.12,
    "exact": 0.66,
    "fixed otherwise": -1.25,
    "formats": 0.22,
    "general": 1.05,
    "like command": 0.53,
    "like error": 0.26,
    "misuse": 0.42,
    "named": 0.5,
    "other subject": -1.02,
    "rivals": -0.64,
    "same fingerprint": 0.91,
    "same program": 0.24,
    "same shape": 0.78,
    "same subject": 1.12,
    "same tool": 0.34,
    "weak": 0.24,
    "worth": 0.35,
}
