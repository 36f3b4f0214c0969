"""A failure, its fix, and a correction of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from oncebitten.core.diagnosis import Problem
from oncebitten.core.remedy import Remedy

#: The `tool` of a failure that a report lists, and of one that stands for a whole session.
REPORT_TOOL = "report"
FINDING_TOOL = "session"
#: A hint holds 600 characters, some of which say where the advice is from.
MAX_CORRECTION_CHARS = 450
#: What an example command has where the fix goes.
_SLOT_WORDS = {"the", "your", "fix", "text", "correction", "here", "goes", "todo", "tbd", "xxx"}

FixKind = Literal["command", "setup", "directory", "edit", "reread", "retry", "reported"]


# Somebody's word on what fixes an error.


def is_placeholder(text: str) -> bool:
    """Whether it says nothing, as `THE FIX` or `<text>` does in a command that was not edited."""
    words = "".join(char if char.isalnum() else " " for char in text.lower()).split()
    is_slot = text.isupper() or text[:1] + text[-1:] in ("<>", "[]", "{}")
    return text in ("...", "…") or (is_slot and bool(words) and _SLOT_WORDS.issuperset(words))


@dataclass(frozen=True, slots=True)
class Correction:
    fingerprint: str
    text: str
    at: float
    #: The command that failed. A weak fingerprint's correction is served for this command alone.
    command: str = ""
    #: An agent's claim is served as one, and only if it is safe.
    by_agent: bool = False
    #: It is for every project, not only its own.
    is_global: bool = False
    #: It was found in a capture file, and not given to `correct`, so it needs that file's trust.
    is_from_file: bool = False


# A real failure, and what came of it.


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
    #: How many sessions went the same way, this one among them.
    sessions: int = 1
    #: The part that failed, the whole command line, the output and the folder. Needed with a fix.
    call: tuple[str, str, str, str] | None = None


@dataclass(frozen=True, slots=True)
class StoredFailure:
    """A failure, and where it came from."""

    failure: Failure
    project_id: int
    session_id: str
    #: Equal for every sighting of one call. Empty for a capture made by hand.
    call_key: str = ""
    #: Its capture file, if it has one, and which kind of folder that is in.
    file: str = ""
    source: str = "project"
    #: The advice that was known when it was captured.
    suggestion: str = ""
    #: False while its file is one that came with a repository, and is not yet trusted.
    is_trusted: bool = True
    fingerprint_version: int = 0
    # The rest is read from other tables.
    project: str = ""
    agent: str = ""
    transcript: str = ""
    correction: Correction | None = None
    pattern_correction: Correction | None = None
    #: The seals of the risky fixes that are approved in its project.
    approved: frozenset[str] = frozenset()
    #: Its pattern was marked wrong.
    is_invalid: bool = False
    #: The advice that a person has rejected for its error.
    rejected: frozenset[str] = frozenset()
    # The rest is from the snapshots, for what is to be shown: see `lessons.served`.
    #: What the hook would advise if it came again.
    advice: str | None = None
    #: "person" or "agent", if that is a correction.
    advised_by: str | None = None
    is_fix_silenced: bool = False

    @property
    def path(self) -> str:
        return self.file or self.transcript

    @property
    def served_correction(self) -> Correction | None:
        """Its own, unless that waits to be trusted; else its pattern's."""
        own = self.correction
        return own if own and (self.is_trusted or not own.is_from_file) else self.pattern_correction

    @property
    def learned_advice(self) -> str | None:
        fix = self.failure.fix
        return fix.remedy.advice if fix and fix.remedy else None

    @property
    def is_ruled_out(self) -> bool:
        """Its lesson was marked wrong, or what its session did about it may not be advised."""
        return self.is_invalid or self.is_fix_silenced or self.learned_advice in self.rejected
