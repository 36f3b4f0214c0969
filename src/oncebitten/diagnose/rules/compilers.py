"""Compilers, type checkers and linters."""

from __future__ import annotations

from oncebitten.diagnose import meaning as m
from oncebitten.diagnose.rules.rule import Rule

RULES = (
    Rule(
        "compiler.error",
        (" error", ".go:"),
        r"(?P<file>[^\s:(]{1,300})[:(][\d:,]{1,20}\)?:?(?: -)? (?:fatal )?error ?(?P<kind>\w*): (?P<message>.+)"
        r"|(?P<file2>\S{1,300}\.go):\d+:\d+: (?P<message2>.+)",
        otherwise=m.BUILD,
    ),
)
