"""Exceptions."""

from __future__ import annotations

from oncebitten.diagnose.rules.rule import Rule

RULES = (
    Rule(
        "exception",
        ("Error: ", "Exception: "),
        r"(?:E +)?(?:[\w.]+\.)?(?P<kind>[A-Z]\w*(?:Error|Exception)): (?P<message>.+)",
    ),
)
