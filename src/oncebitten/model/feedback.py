"""What a session was told, and what it did."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from oncebitten.text.digest import short_id

#: followed  It ran what the advice says.
#: unaided   The command that used to fail worked, unchanged and without the advice.
#: worked    It met the error, followed the advice, and got past the error.
#: failed    It met the error, followed the advice, and met the error again.
UseKind = Literal["followed", "unaided", "worked", "failed"]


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
