"""What must hold of any text. Each function raises where it does not."""

from __future__ import annotations

from contextlib import suppress

from oncebitten.core.documents import UnreadableError
from oncebitten.core.shell import split
from oncebitten.core.step import Step
from oncebitten.core.text import clean
from oncebitten.diagnose.steps import diagnose
from oncebitten.redact import DEFAULT
from oncebitten.store.captures.reader import parse


def scanner(text: str) -> None:
    for part in split(text):
        assert part.stages
        assert part.text in text
        for stage in part.leaves(substituted=True):
            assert len(stage.words) == len(stage.written)


def redactor(text: str) -> None:
    for redact in (DEFAULT.text, DEFAULT.command):
        once = redact(text)
        assert redact(once) == once


def diagnosis(text: str) -> None:
    """The first line is the command, and the rest its output."""
    command, _, output = text.partition("\n")
    for step in (
        Step(command=command, output=output, status="error", exit_code=1),
        Step(command=command, output=output, status="ok", exit_code=0),
    ):
        if problem := diagnose(step).problem:
            assert problem.headline
            assert clean(problem.headline) == problem.headline


def capture(text: str) -> None:
    with suppress(UnreadableError):
        found = parse(f"---\n{text}", "learning-1.md", 0)
        assert found.command.strip()
        found.command.encode()
