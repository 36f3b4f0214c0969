"""What the sweep knows of a pattern's past."""

from __future__ import annotations

from dataclasses import dataclass, field

from oncebitten.model.diagnosis import Problem


@dataclass(frozen=True, slots=True)
class Trace:
    """As much of a failure as it takes to tell what it refers to."""

    at: float
    command: str
    full_chain: str
    problem: Problem
    #: Where it ran, and where its session began. Empty if that is not known, as in a report.
    cwd: str = ""
    session_cwd: str = ""
    #: What its fix advises, and when that worked.
    advice: str = ""
    advised_at: float = 0.0


@dataclass(frozen=True, slots=True)
class Baseline:
    """What sweeps saw of a pattern's references, for when git can't say. Names are hashed."""

    #: The pattern's last match at the time. A later one starts `files` and `versions` afresh.
    matched_at: float = 0.0
    files: frozenset[str] = frozenset()
    versions: dict[str, list[str]] = field(default_factory=dict)
    #: They showed it to be stale, where git's history did not reach back far enough.
    found_stale: bool = False
    #: The files that its advice names, which hold for as long as that is the advice.
    advised_files: frozenset[str] = frozenset()
