"""Test runners."""

from __future__ import annotations

from oncebitten.diagnose import meaning as m
from oncebitten.diagnose.rules.rule import FAILED_TEST, Rule

RULES = (
    Rule(
        "test.failed",
        ("\nFAILED ", "\n--- FAIL: ", "\n(fail) "),
        r"FAILED \S+?::(?P<subject>[\w:]+)|--- FAIL: (?P<subject2>[^\s/]+)|\(fail\) (?P<subject3>[^\[]+)",
        rank=FAILED_TEST,
        kind="test failed",
        says="{subject}",
        meaning=m.TEST,
    ),
)
