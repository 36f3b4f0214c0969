"""Something that is wrong with a fleet, or the reason for which work is refused."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Finding:
    kind: str
    severity: Literal["warning", "critical"]
    #: The agent, stream or session.
    subject: str
    message: str
