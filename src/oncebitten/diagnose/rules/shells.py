"""bash, zsh, dash, PowerShell and cmd. Each error is reworded as bash would put it."""

from __future__ import annotations

from oncebitten.diagnose import meaning as m
from oncebitten.diagnose.rules.rule import Rule

_SHELL = (
    r"(?:(?:\S{0,200}/)?-?(?:ba|z|da|k|a)?sh|\(eval\)|\S{1,200}\.sh|\S{1,200}(?=: (?:line )?\d))"
    r"(?:: (?:eval|-c))?(?:: line \d{1,6}|: ?\d{1,6})?: "
)

RULES = (
    Rule(
        "shell.command-not-found",
        ("command not found", ": not found\n"),
        rf"{_SHELL}(?:command not found: (?P<subject>\S+)"
        r"|(?:exec: )?(?P<subject2>\S{1,200}): (?:command )?not found)$",
        kind="shell",
        says="{subject}: command not found",
        meaning=m.MISSING_COMMAND,
    ),
    Rule(
        "shell.error",
        ("sh: ", "sh:", "(eval):"),
        rf"{_SHELL}(?P<message>(?!warning).+)",
        kind="shell",
    ),
)
