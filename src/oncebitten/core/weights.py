"""The fitted models, as plain weights. `make fit` writes the tables below. Light."""

from __future__ import annotations


def chance(model: dict[str, float], features: dict[str, float]) -> float:
    odds = model[""] + sum(model.get(name, 0) * value for name, value in features.items())
    return float(1 / (1 + 2.718281828**-odds))


#: Whether an episode is the fix, and is worth reusing: see `fixes.episodes`.
WORTH = {
    "": 0.13,
    "a path": -0.53,
    "after steps": -0.15,
    "asked": -0.26,
    "both look": -1.03,
    "cause code": 0.05,
    "cause setup": 0.1,
    "cause transient": 0.28,
    "cause unknown": -0.37,
    "cause usage": -0.07,
    "drops": -0.17,
    "git step": 0.17,
    "in source": -0.31,
    "just edited": -0.62,
    "kind flag": -0.74,
    "kind folder": 0.29,
    "kind input": 0.1,
    "kind quote": 0.27,
    "kind replace": -0.19,
    "kind shell": 0.34,
    "kind step": 0.61,
    "kind unwrap": -0.64,
    "kind variable": -1.0,
    "kind wrap": 0.97,
    "likeness": 1.26,
    "named": 0.41,
    "near": 0.27,
    "only change": 1.03,
    "only step": 0.65,
    "operands swapped": -0.25,
    "other program": -0.07,
    "paired": 0.45,
    "paired edit": -1.01,
    "rank": -0.18,
    "repair": 0.45,
    "routine": -1.19,
    "same again": 0.71,
    "same job": 0.78,
    "script": -0.9,
    "several": 0.03,
    "stands in": 0.18,
    "steps": -0.05,
    "suits": 0.13,
    "told": 0.18,
    "tool": 0.25,
    "unplaced": 0.06,
    "verified": 0.55,
    "weak": -0.4,
    "worked as it was": -0.21,
    "worked before": -1.18,
}
#: Whether a lesson is right for a failure: see `lessons.gate`.
GATE = {
    "": -1.54,
    "a step": -0.33,
    "exact": 0.24,
    "fixed otherwise": -1.18,
    "formats": 0.53,
    "general": 0.88,
    "like command": 0.73,
    "like error": 0.42,
    "misuse": 0.3,
    "named": 0.77,
    "other subject": -1.15,
    "rivals": -0.69,
    "same fingerprint": 0.54,
    "same shape": 0.59,
    "same subject": 0.45,
    "same tool": 0.7,
    "weak": 0.3,
    "worth": 0.41,
}
