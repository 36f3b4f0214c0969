"""An agent's stream, as one consumer of its group sees it.

All that is known of a task is in the group's list of pending entries, and so goes with the
acknowledgement. The owner is the executor that has it, or one of two names for tasks that are set
aside. The idle time is the time since the last heartbeat. The delivery count is one more than the
attempts that were begun.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any

from oncebitten.fleet.connection import faults_in_words
from oncebitten.fleet.dispatch import scripts
from oncebitten.fleet.dispatch.plan import Plan
from oncebitten.fleet.options import FleetOptions, key_of
from oncebitten.fleet.task import FIELDS
from oncebitten.text.digest import short_id

if TYPE_CHECKING:
    from redis import Redis

#: Owns the tasks that may be taken at once: those that were blocked, or handed back.
WAITING = "(waiting)"
#: Owns those whose last attempt failed.
RETRYING = "(retrying)"
#: After Redis has been away, every executor looks dead until it has had time to say otherwise.
_MAX_GRACE_S = 6
_NOTE_KEPT_S = 7 * 86400


@dataclass(slots=True)
class Delivery:
    entry_id: str
    #: None if the entry was trimmed or deleted while it was pending.
    fields: dict[str, str] | None
    #: The same wherever and whenever this entry is delivered.
    key: str
    attempts: int = 0
    #: Who had it before. Empty the first time.
    owner: str = ""


class Queue:
    """Each call may be made again if its answer was lost."""

    def __init__(
        self, redis: Redis, options: FleetOptions, plan: Plan, warn: Callable[[str], None]
    ) -> None:
        self._warn = warn
        self._redis, self._group, self._plan = redis, options.group, plan
        self.stream = key_of(options.agent_stream, plan.agent)
        self.dead_letters = key_of(options.dead_letter_stream, plan.agent)
        self._joined_at: float | None = None

    def join(self) -> None:
        """Make the group if it is missing, from the start of the stream."""
        if self._joined_at is None:
            if self._run(scripts.JOIN):
                self._warn(
                    f"{self.stream} has another consumer group, and the new group {self._group} "
                    "takes every task in it again. If executors read that one, stop this, and name "
                    "it as `fleet.group` in the config."
                )
            self._joined_at = time.monotonic()

    def note_outage(self) -> None:
        self._joined_at = None

    def take(self, waiting_after: str, wait_s: float) -> Delivery | None:
        """An earlier task before a new one. Of the waiting ones, only those after that id."""
        plan = self._plan
        grace_s = min(plan.claim_after_s, _MAX_GRACE_S)
        may_reclaim = time.monotonic() - (self._joined_at or 0) >= grace_s
        claim_after_ms = round(plan.claim_after_s * 1000) if may_reclaim else -1
        times = round(plan.retry_after_s * 1000), claim_after_ms
        if found := self._run(scripts.RECLAIM, WAITING, RETRYING, waiting_after, *times):
            entry_id, owner, deliveries, values = found
            fields = dict(zip(values[::2], values[1::2], strict=True)) if values else None
            return self._delivery(entry_id, fields, max(0, deliveries - 1), owner)
        with faults_in_words():
            read: Any = self._redis.xreadgroup(
                self._group, plan.consumer, {self.stream: ">"}, 1, round(wait_s * 1000) or None
            )
        return self._delivery(*read[0][1][0]) if read else None

    def hold(self, delivery: Delivery, note: str) -> bool:
        """A heartbeat, with a note for whoever finds the task. False if another has taken it."""
        values = delivery.entry_id, delivery.attempts + 1, note, _NOTE_KEPT_S
        return bool(self._run(scripts.HOLD, *values, keys=[self._note_key(delivery)]))

    def note_of(self, delivery: Delivery) -> str:
        with faults_in_words():
            return str(self._redis.get(self._note_key(delivery)) or "")

    def set_aside(self, delivery: Delivery, owner: str) -> None:
        values = delivery.entry_id, delivery.attempts + 1, owner
        self._run(scripts.SET_ASIDE, *values, keys=[self._note_key(delivery)])

    def acknowledge(self, delivery: Delivery) -> None:
        self._run(scripts.ACKNOWLEDGE, delivery.entry_id, keys=[self._note_key(delivery)])

    def bury(self, delivery: Delivery, reason: str, at: str) -> bool:
        """Add it to the dead letters and acknowledge it, in one step. False if it is not ours."""
        given = delivery.fields or {}
        letter = {name: given[name] for name in FIELDS if name in given} | {
            "reason": reason,
            "attempts": str(delivery.attempts),
            "entry_id": delivery.entry_id,
            "stream": self.stream,
            "failed_at": at,
        }
        keys = [self._note_key(delivery), self.dead_letters]
        values = delivery.entry_id, *chain.from_iterable(letter.items())
        return bool(self._run(scripts.BURY, *values, keys=keys))

    def backlog(self) -> tuple[int, int, dict[str, int]]:
        """How many tasks wait and are to be retried, and the last heartbeat of each other one."""
        waiting, retrying, held = self._run(scripts.BACKLOG, WAITING, RETRYING)
        return waiting, retrying, dict(held)

    def leave(self) -> None:
        self._run(scripts.LEAVE)

    def _delivery(
        self, entry_id: str, fields: dict[str, str] | None, attempts: int = 0, owner: str = ""
    ) -> Delivery:
        # A producer that chooses its ids may use one again in a new stream.
        texts = ((fields or {}).get(name, "") for name in FIELDS)
        key = short_id(self.stream, self._group, entry_id, *texts)
        return Delivery(entry_id, fields, key, attempts, owner)

    def _note_key(self, delivery: Delivery) -> str:
        return f"oncebitten:running:{delivery.key}"

    def _run(self, script: str, *values: str | int, keys: list[str] | None = None) -> Any:
        with faults_in_words():
            run = self._redis.register_script(script)
            return run([self.stream, *(keys or ())], [self._group, self._plan.consumer, *values])
