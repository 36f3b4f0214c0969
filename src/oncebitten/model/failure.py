"""A real failure, and what came of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from oncebitten.model.diagnosis import Problem
from oncebitten.model.remedy import Remedy

FixKind = Literal["command", "setup", "directory", "edit", "reread", "retry"]


@dataclass(frozen=True, slots=True)
class Fix:
    """What cleared a failure. A "retry" changed nothing: the failure was flaky."""

    kind: FixKind
    call_ids: tuple[str, ...]
    #: The call that showed the error gone. It may be the fix itself.
    verify_call_id: str
    #: What was done, for a person to read.
    summary: str
    #: None when the fix would not help another session.
    remedy: Remedy | None = None
    at: float | None = None


@dataclass(slots=True)
class Failure:
    """One failed call. Every text in it is redacted."""

    #: The same for every copy of the call, in whichever transcript.
    id: str
    call_id: str
    at: float
    tool: str
    #: The part that failed, or the whole command where that can't be told.
    command: str
    full_chain: str
    failed_at: int | None
    program: str
    output: str
    exit_code: int | None
    masked: bool
    cwd: str
    problem: Problem
    fix: Fix | None = None
    #: What was done after it that did not clear it.
    tried: tuple[str, ...] = ()
    #: The keys of the remedies among those attempts.
    refuted: tuple[str, ...] = ()
    #: This call and those spent on getting past it.
    wasted_calls: int = 1


@dataclass(frozen=True, slots=True)
class Outcome:
    """As much of a failure as it takes to choose advice."""

    session_id: str
    at: float
    program: str
    problem: Problem
    fix: Fix | None
    refuted: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class StoredFailure:
    """A failure, and where it came from."""

    failure: Failure
    project: str
    session_id: str
    agent: str
    #: The transcript.
    path: str
