"""What stands where a secret was."""

from __future__ import annotations

_OPENING = "[REDACTED:"


def placeholder(kind: str) -> str:
    return f"{_OPENING}{kind}]"


def holds_placeholder(text: str) -> bool:
    """Whether part of the text was removed, so that it can't be run as it stands."""
    return _OPENING in text
