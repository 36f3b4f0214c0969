"""Whether a task may run: the rules for triggers, and the cost gate."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from oncebitten.fleet.alerts import raise_alerts
from oncebitten.fleet.executor.queue import Delivery
from oncebitten.fleet.executor.shift import Shift
from oncebitten.fleet.gate import gate
from oncebitten.fleet.monitor.finding import Finding
from oncebitten.fleet.options import FleetOptions
from oncebitten.fleet.task import Task, place_of
from oncebitten.fleet.triggers import record, refusal
from oncebitten.store.database import Database

if TYPE_CHECKING:
    from redis import Redis

#: How often a shut gate is checked again.
_REVIEW_S = 5
_FIRST_ID = "0-0"


class Admission:
    def __init__(
        self, database: Database, redis: Redis, options: FleetOptions, agent: str, shift: Shift
    ) -> None:
        self._database, self._redis, self._options = database, redis, options
        self._agent, self._shift = agent, shift
        #: The values of `critical` for which the gate is shut.
        self._shut: set[bool] = set()
        self._review_at = 0.0
        #: The waiting tasks up to this one have been looked at, and are blocked.
        self.passed_over = _FIRST_ID

    def refusal(self, task: Task, delivery: Delivery) -> Finding | None:
        """Return why the task may not run, or else record its trigger: not every producer does."""
        source, now = task.source_agent, self._shift.now()
        found = refusal(
            self._redis, self._options, source, self._agent, task.hook_origin_depth, now
        )
        if not found:
            at = min(now, place_of(delivery.entry_id)[0] / 1000)
            record(self._redis, self._options, source, self._agent, at)
        return found

    def alert(self, finding: Finding) -> None:
        now = self._shift.now()
        stores = self._database, self._redis
        for warning in raise_alerts(*stores, self._options, [finding], now, agent=self._agent):
            self._shift.warn(warning)

    def blocks(self, task: Task, delivery: Delivery) -> bool:
        if task.critical not in self._shut:
            findings = self._gate(task.critical)
            if not findings:
                return False
            self._shut.add(task.critical)
            self._review_at = time.monotonic() + _REVIEW_S
            for finding in findings:
                self._shift.say(f"Blocked: {finding.message}")
        self.passed_over = max(self.passed_over, delivery.entry_id, key=place_of)
        return True

    @property
    def is_shut(self) -> bool:
        return bool(self._shut)

    def is_review_due(self) -> bool:
        return self.is_shut and time.monotonic() >= self._review_at

    def review(self, *, is_idle: bool) -> None:
        """Recheck the gate. If it has opened, or when idle, go back to the first waiting task."""
        still_shut = set(filter(self._gate, self._shut))
        if still_shut != self._shut:
            self._shift.say("The gate is open again.")
        if is_idle or still_shut != self._shut:
            self.passed_over = _FIRST_ID
        self._shut, self._review_at = still_shut, time.monotonic() + _REVIEW_S

    def _gate(self, is_critical: bool) -> list[Finding]:
        now, warn = self._shift.now(), self._shift.warn
        return gate(
            self._database, self._options, self._agent, now, is_critical=is_critical, warn=warn
        )
