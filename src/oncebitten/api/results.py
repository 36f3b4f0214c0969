"""What the API returns. Every text is redacted. Later versions may add fields."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True, kw_only=True)
class Hint:
    """What to tell an agent right after a failure."""

    #: For the model: the advice, with its evidence or whose word it is. At most 600 characters.
    text: str
    #: What to do, alone.
    advice: str
    #: Of the error that it answers.
    fingerprint: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Capture:
    """One failure, as it was stored."""

    #: What `oncebitten show` and `oncebitten correct` take.
    id: str
    #: The part that failed, or the whole command where that can't be told.
    command: str
    fingerprint: str
    #: The capture's file.
    path: Path
    hint: Hint | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Lesson:
    """One pattern of a briefing."""

    id: str
    fingerprint: str
    advice: str
    #: From 0 to 1.
    confidence: float
    #: How well it suits the task.
    score: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Briefing:
    """What to tell an agent at the start of a task."""

    #: For the model. Empty when no lesson applies.
    text: str
    #: An estimate of the text's size.
    tokens: int
    lessons: tuple[Lesson, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Skipped:
    """A file, or some lines of one, that could not be read."""

    path: Path
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Learned:
    """What was new. A failure that was captured already is not, though its fix may be."""

    sessions: int
    calls: int
    failures: int
    fixes: int
    skipped: tuple[Skipped, ...]
