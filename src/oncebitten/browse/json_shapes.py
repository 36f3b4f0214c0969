"""The JSON that both the commands and the server give. Fields are never renamed or removed."""

from __future__ import annotations

from dataclasses import asdict
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from oncebitten.core.variables import without_placeholders

if TYPE_CHECKING:
    from oncebitten.core.pattern import Pattern
    from oncebitten.core.token import Token
    from oncebitten.lessons.briefings import Briefing

Json = dict[str, object]


def iso(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def of_pattern(pattern: Pattern) -> Json:
    names = (name for name in pattern.__dataclass_fields__ if name != "remedy")
    return {name: getattr(pattern, name) for name in names} | {
        "solution": pattern.solution and without_placeholders(pattern.solution),
        "windows": asdict(pattern.windows),
        "first_seen": iso(pattern.first_seen),
        "last_seen": iso(pattern.last_seen),
        "last_matched": iso(pattern.last_matched),
        "incident": pattern.windows.is_incident,
    }


def of_briefing(briefing: Briefing) -> Json:
    names = ("id", "fingerprint", "confidence", "score", "advice")
    lessons = [{name: getattr(lesson, name) for name in names} for lesson in briefing.lessons]
    return {"text": briefing.text, "tokens": briefing.tokens, "lessons": lessons}


def of_token(token: Token) -> Json:
    return asdict(token) | {
        "created_at": iso(token.created_at),
        "revoked_at": token.revoked_at and iso(token.revoked_at),
    }
