"""The fitted models, as plain weights. `make fit` writes the tables below. Light."""

from __future__ import annotations


def chance(model: dict[str, float], features: dict[str, float]) -> float:
    odds = model[""] + sum(model.get(name, 0) * value for name, value in features.items())
    return float(1 / (1 + 2.718281828**-odds))


#: Whether an episode is the fix, and is worth reusing: see `fixes.episodes`.
WORTH = {
    "": 0.51,
    "a path": -0.65,
    "after steps": -0.5,
    "asked": -0.29,
    "both look": -1.07,
    "cause code": 0.34,
    "cause setup": 0.24,
    "cause transient": 0.13,
    "cause unknown": -0.56,
    "cause usage": -0.16,
    "drops": -0.34,
    "git step": 0.17,
    "in source": -0.24,
    "just edited": -0.61,
    "kind flag": -0.37,
    "kind folder": 0.14,
    "kind input": -0.02,
    "kind quote": 0.4,
    "kind replace": -0.21,
    "kind shell": 0.27,
    "kind step": 0.5,
    "kind unwrap": -0.64,
    "kind variable": -0.93,
    "kind wrap": 0.86,
    "likeness": 1.46,
    "named": 0.3,
    "only change": 0.56,
    "only step": 0.53,
    "operands swapped": -0.6,
    "other program": -0.49,
    "paired": 0.56,
    "paired edit": -0.71,
    "rank": -0.12,
    "repair": 0.27,
    "routine": -1.25,
    "same again": 0.69,
    "same job": 0.49,
    "script": -0.82,
    "several": 0.1,
    "steps": -0.1,
    "told": 0.16,
    "tool": 0.06,
    "unplaced": 0.05,
    "verified": 0.48,
    "weak": -0.19,
    "worked": 0.13,
    "worked before": -0.86,
}
#: Whether a lesson is right for a failure: see `lessons.gate`.
GATE = {
    "": -2.15,
    "a step": 0.1,
    "exact": 0.54,
    "fixed otherwise": -1.26,
    "formats": 0.35,
    "general": 0.75,
    "like command": 0.78,
    "like error": 0.51,
    "misuse": 0.84,
    "named": 0.66,
    "other subject": -1.28,
    "rivals": -0.47,
    "same fingerprint": 0.86,
    "same program": 0.28,
    "same shape": 0.81,
    "same subject": 0.34,
    "same tool": 0.34,
    "weak": 0.32,
    "worth": 0.4,
}
