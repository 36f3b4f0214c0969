"""Forms that many tools share."""

from __future__ import annotations

from oncebitten.diagnose.rules.rule import LABELLED, Rule

RULES = (
    Rule(
        "labelled",
        ("rror: ", "ERROR: ", "fatal: "),
        r"(?i)(?:[\w -]{1,30}: )?(?:error|fatal): +(?P<message>.+)",
        rank=LABELLED,
    ),
)
