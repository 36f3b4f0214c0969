"""Learnings and patterns, the feedback on their advice, and the marks against it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, cast

from oncebitten.core.digest import short_id
from oncebitten.core.remedy import Remedy

PatternStatus = Literal["candidate", "active", "validated", "stale", "invalid"]
HOUR_S = 3600
DAY_S = 24 * HOUR_S
#: Hot, warm and cold.
WINDOW_SECONDS = (HOUR_S, DAY_S, 7 * DAY_S)
#: That meet one error within an hour.
INCIDENT_SESSIONS = 3

#: followed  It ran what the advice says.
#: unaided   The command that used to fail worked, unchanged and without the advice.
#: worked    It met the error, followed the advice, and got past the error.
#: failed    It met the error, followed the advice, and met the error again.
UseKind = Literal["followed", "unaided", "worked", "failed"]

#: invalid   A person says that it is wrong. Holds until undone, or until they correct it.
#: rejected  A person says so of one piece of advice. Holds until undone, or until they give it.
#: disputed  An agent says so. Holds until the advice is seen to work again.
#: stale     The code has moved on. Holds until the pattern is matched again.
#: gone      The advice names a file that is gone. Holds, and silences it, while that is the advice.
MarkKind = Literal["invalid", "rejected", "disputed", "stale", "gone"]


# What is made of failures: one learning per error and session, one pattern per error.


@dataclass(frozen=True, slots=True)
class Learning:
    """One error in one session: one occurrence."""

    fingerprint: str
    symptom: str
    #: What the agent was doing.
    context: str
    tried: tuple[str, ...]
    failed_because: str
    solution: str | None
    confidence: float
    #: The primary category first.
    tags: tuple[str, ...]
    agent: str
    #: When the error first came, and when it last did.
    at: float
    last_at: float
    wasted_calls: int
    weak: bool
    #: Equal for the sessions that are the same evidence, so that one can stand for them all.
    story: str = ""


@dataclass(frozen=True, slots=True)
class Windows:
    """Occurrences in the last hour, day and week."""

    hot: int = 0
    warm: int = 0
    cold: int = 0

    @property
    def is_incident(self) -> bool:
        return self.hot >= INCIDENT_SESSIONS


@dataclass(frozen=True, slots=True)
class Pattern:
    """All learnings with one fingerprint in one project."""

    id: str
    project: str
    fingerprint: str
    symptom: str
    #: The advice that a hint would give. None when there is none to give.
    solution: str | None
    category: str
    tags: tuple[str, ...]
    status: PatternStatus
    confidence: float
    occurrences: int
    agents: tuple[str, ...]
    resolution_rate: float
    priority: float
    first_seen: float
    last_seen: float
    #: Calls spent on it in every occurrence but the first.
    wasted_calls: int
    weak: bool
    windows: Windows = Windows()
    #: The risk of a fix that waits for a person's approval.
    withheld: str | None = None
    #: When the error was last seen, or its advice last used.
    last_matched: float = 0.0
    #: Occurrences that were not analysed again, because it was trusted already.
    hit_count: int = 0
    #: Why it is stale or invalid.
    reason: str | None = None
    #: Whose word the solution is: "observed", "reported", "person" or "agent".
    origin: str | None = None
    #: In how many sessions the solution worked, of those in which it was tried.
    worked: int = 0
    tried: int = 0
    #: The four factors of the formula, before they are weighted.
    confidence_terms: dict[str, float] = field(default_factory=dict, hash=False)
    #: Whose advice the solution is.
    remedy: Remedy | None = field(default=None, hash=False)


@dataclass(frozen=True, slots=True)
class Tally:
    """What all the learnings of one pattern add up to."""

    occurrences: int
    resolved: int
    agents: tuple[str, ...]
    first_seen: float
    last_seen: float
    #: In every occurrence but the first.
    wasted_calls: int
    #: A few of the learnings, the latest first.
    sample: tuple[LearningSample, ...]


@dataclass(frozen=True, slots=True)
class LearningSample:
    """As much of a learning, and of its session, as it takes to describe a pattern."""

    symptom: str
    tags: tuple[str, ...]
    weak: bool
    context: str = ""
    task: str = ""
    work_type: str = ""


# What a session was told, and what it did.


def advice_id(advice: str) -> str:
    return short_id(advice)


@dataclass(frozen=True, slots=True)
class Use:
    fingerprint: str
    kind: UseKind
    #: Empty for "unaided", which is true of the error whatever the advice.
    advice_id: str
    at: float


@dataclass(frozen=True, slots=True)
class Injection:
    """One lesson given to one session."""

    session_id: str
    #: "hint" or "briefing".
    kind: str
    fingerprint: str
    project_id: int
    agent: str
    at: float
    pattern_id: str = ""
    tokens: int = 0


@dataclass(frozen=True, slots=True)
class Judgement:
    #: The session met the error, or ran the program that the lesson is about.
    matched: bool
    followed: bool
    #: None where it was not followed, or the transcript does not show.
    worked: bool | None


@dataclass(frozen=True, slots=True)
class Trials:
    """In how many sessions one piece of advice was followed after its error, by result."""

    worked: int = 0
    failed: int = 0
    last_worked_at: float = 0.0


# What a person, an agent or the sweep has found to be wrong with a pattern's lesson.


@dataclass(frozen=True, slots=True)
class Mark:
    kind: MarkKind
    at: float
    #: For a person to read. Redacted.
    reason: str
    #: The pattern's advice when it was marked.
    advice: str = ""


def slot_of(kind: MarkKind, advice: str) -> str:
    """A pattern has one mark of each kind, but a rejection for each piece of advice."""
    return f"{kind}:{advice_id(advice)}" if kind == "rejected" else kind


def kind_in(slot: str) -> MarkKind:
    return cast(MarkKind, slot.partition(":")[0])
