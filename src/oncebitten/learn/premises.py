"""What a lesson takes for granted about its checkout, and since when."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from oncebitten.learn.dependencies import Dependency, dependencies_of
from oncebitten.learn.references import Reference, advised_files, failing_files, folders_of
from oncebitten.model.pattern import Pattern
from oncebitten.model.trace import Trace


@dataclass(frozen=True, slots=True, eq=False)
class Premise:
    advice: str
    #: When the advice last worked, or was given; and when the pattern was last matched.
    advised_at: float
    matched_at: float
    files: list[Reference]
    dependencies: list[Dependency]
    #: Where the failing code may be, the likeliest first.
    folders: list[str]


def premise_of(
    pattern: Pattern, traces: Sequence[Trace], root: str, corrected_at: float | None = None
) -> Premise:
    """`traces` are the latest first. `corrected_at` is for advice that is a correction."""
    advice = pattern.solution or ""
    source = next((trace for trace in traces if trace.advice == advice), traces[0])
    advised = advised_files(advice, source, root)
    return Premise(
        advice,
        advised_at=corrected_at or source.advised_at,
        matched_at=pattern.last_matched,
        files=advised + failing_files(traces, root),
        dependencies=dependencies_of(advice, traces),
        folders=folders_of(traces[0], root),
    )
