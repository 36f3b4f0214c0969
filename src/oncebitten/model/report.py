"""A completion report: what an agent, or its executor, says of a session that has ended."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple


@dataclass(frozen=True, slots=True)
class Report:
    """As it was written. Not redacted."""

    #: Of its file, as in "COMP-1042.md".
    name: str
    #: Whose outbox it is from. The content may name another.
    agent: str
    content: str
    #: Stands in for `finished_at`.
    modified_at: float | None = None
    #: Where it is kept. What comes from there again is a new version of it.
    path: str = ""
    #: Text that changes whenever its file may have.
    stamp: str = ""


class ReportedError(NamedTuple):
    error: str
    command: str = ""
    solution: str = ""


@dataclass(slots=True)
class Completion:
    """What a report says. Not redacted."""

    #: By the name that each has in a report. Those that it does not give are left out.
    values: dict[str, Any] = field(default_factory=dict)
    errors: list[ReportedError] = field(default_factory=list)
    #: They never quote the report.
    warnings: list[str] = field(default_factory=list)

    def text(self, name: str) -> str:
        return str(self.values.get(name, ""))


class Notice(NamedTuple):
    """A warning about one report."""

    path: str
    message: str
