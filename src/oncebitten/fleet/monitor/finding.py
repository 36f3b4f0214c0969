"""Something that is wrong with a fleet, or the reason for which work is refused."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from oncebitten.core.digest import short_id
from oncebitten.lessons import findings

STREAM_LENGTH = "stream-length"
CONSUMER_LAG = "consumer-lag"
DEAD_LETTERS = "dead-letters"
REDIS_UNREADABLE = "redis-unreadable"
SPEND_UNREADABLE = "spend-unreadable"

COST_KINDS = (findings.SESSION_COST, findings.HOURLY_COST, findings.DAILY_COST)
STREAM_KINDS = (STREAM_LENGTH, CONSUMER_LAG, DEAD_LETTERS)
LOOP_KINDS = (
    findings.POSSIBLE_LOOP,
    findings.HOOK_CYCLE,
    findings.HOOK_DEPTH,
    findings.MONITORING_TRIGGER,
)


@dataclass(frozen=True, slots=True)
class Finding:
    kind: str
    severity: Literal["warning", "critical"]
    #: The agent, stream or session.
    subject: str
    message: str

    @property
    def key(self) -> str:
        """An id that stays the same when the finding's figures change."""
        return short_id(self.kind, self.severity, self.subject)
