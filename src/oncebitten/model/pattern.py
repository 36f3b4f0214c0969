"""What is made of failures: one learning per error and session, one pattern per error."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

PatternStatus = Literal["candidate", "active", "validated", "stale", "invalid"]

HOUR_S = 3600
DAY_S = 24 * HOUR_S
#: Hot, warm and cold.
WINDOW_SECONDS = (HOUR_S, DAY_S, 7 * DAY_S)
#: That meet one error within an hour.
INCIDENT_SESSIONS = 3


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
    sample: tuple[Sighting, ...]


@dataclass(frozen=True, slots=True)
class Sighting:
    """As much of a learning, and of its session, as it takes to describe a pattern."""

    symptom: str
    tags: tuple[str, ...]
    weak: bool
    context: str = ""
    task: str = ""
    work_type: str = ""
