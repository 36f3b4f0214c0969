"""One line of `doctor`'s report."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Finding:
    subject: str
    status: Literal["ok", "warning", "fault"]
    message: str
    advice: str = ""

    @classmethod
    def of_error(cls, subject: str, error: Exception) -> Finding:
        """Our errors give the cause on their first line, and the next step after it."""
        cause, _, advice = str(error).partition("\n")
        return cls(subject, "fault", cause, advice)
