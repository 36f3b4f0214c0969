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
from typing import TYPE_CHECKING, Any, TypeVar

from oncebitten.core.digest import short_id
from oncebitten.fleet.connection import GroupGoneError, RedisDownError, faults_in_words
from oncebitten.fleet.executor.plan import Plan
from oncebitten.fleet.executor.shift import Shift
from oncebitten.fleet.options import FleetOptions, key_of
from oncebitten.fleet.task import FIELDS

if TYPE_CHECKING:
    from redis import Redis

#: Owns the tasks that may be taken at once: those that were blocked, or handed back.
WAITING = "(waiting)"
#: Owns those whose last attempt failed.
RETRYING = "(retrying)"
#: After a Redis outage, every executor looks dead until it has had time to send a heartbeat.
_MAX_GRACE_S = 6
_NOTE_KEPT_S = 7 * 86400

# The first key is the stream. The first two arguments are the group and the consumer.
_START = """
local stream, group, me = KEYS[1], ARGV[1], ARGV[2]
local function pending(...) return redis.call('XPENDING', stream, group, ...) end
local function owner_of(id) return (pending(id, id, 1)[1] or {})[2] end
local function give(id, owner, deliveries)
  redis.call('XCLAIM', stream, group, owner, 0, id, 'RETRYCOUNT', deliveries, 'JUSTID')
end
local function dismiss(owner)
  if #pending('-', '+', 1, owner) == 0 then
    redis.call('XGROUP', 'DELCONSUMER', stream, group, owner)
  end
end
"""
JOIN = f"""{_START}
local answer = redis.pcall('XGROUP', 'CREATE', stream, group, '0', 'MKSTREAM')
if answer.err and not answer.err:find('BUSYGROUP') then return answer end
if not answer.err then return #redis.call('XINFO', 'GROUPS', stream) - 1 end
"""
# XAUTOCLAIM can't tell one owner from another, and drops a trimmed entry from the list.
RECLAIM = f"""{_START}
local waiting, retrying, after, retry_ms, claim_ms = unpack(ARGV, 3)
local row
for _, consumer in ipairs(pending()[4] or {{}}) do
  local owner, found = consumer[1], nil
  if owner == waiting then
    found = pending('(' .. after, '+', 1, owner)[1]
  elseif owner == retrying then
    found = pending('IDLE', retry_ms, '-', '+', 1, owner)[1]
  elseif claim_ms ~= '-1' then
    found = pending('IDLE', claim_ms, '-', '+', 1, owner)[1]
  end
  if found and (not row or row[2] == waiting) then row = found end
end
if not row then return nil end
local entry = redis.call('XRANGE', stream, row[1], row[1])[1]
if entry then
  give(row[1], me, row[4])
  if row[2] ~= me then dismiss(row[2]) end
end
return {{row[1], row[2], row[4], entry and entry[2] or {{}}}}
"""
# A task with no owner was trimmed, or Redis lost its pending entry. Its run continues.
HOLD = f"""{_START}
local id, deliveries, note, kept_s = unpack(ARGV, 3)
local owner = owner_of(id)
if owner and owner ~= me then return 0 end
if owner then give(id, me, deliveries) end
if note ~= '' then redis.call('SET', KEYS[2], note, 'EX', kept_s) end
return 1
"""
SET_ASIDE = f"""{_START}
local id, deliveries, owner = unpack(ARGV, 3)
if owner_of(id) == me then
  give(id, owner, deliveries)
  redis.call('DEL', KEYS[2])
end
"""
ACKNOWLEDGE = f"""{_START}
redis.call('XACK', stream, group, ARGV[3])
redis.call('DEL', KEYS[2])
"""
# A script that fails is not rolled back, so what may fail comes first.
BURY = f"""{_START}
local id = ARGV[3]
local owner = owner_of(id)
if not owner or (owner ~= me and #redis.call('XRANGE', stream, id, id) > 0) then return 0 end
redis.call('XADD', KEYS[3], '*', unpack(ARGV, 4))
redis.call('XACK', stream, group, id)
redis.call('DEL', KEYS[2])
return 1
"""
BACKLOG = f"""{_START}
local counts, held, time = {{[ARGV[3]] = 0, [ARGV[4]] = 0}}, {{}}, redis.call('TIME')
for _, consumer in ipairs(pending()[4] or {{}}) do
  if counts[consumer[1]] then
    counts[consumer[1]] = tonumber(consumer[2])
  else
    for _, row in ipairs(pending('-', '+', 10, consumer[1])) do
      held[#held + 1] = {{row[1], time[1] * 1000 + time[2] / 1000 - row[3]}}
    end
  end
end
return {{counts[ARGV[3]], counts[ARGV[4]], held}}
"""
LEAVE = f"{_START}dismiss(me)"

T = TypeVar("T")
_RETRY_S = 0.5


@dataclass(slots=True)
class Delivery:
    entry_id: str
    #: None if the entry was trimmed or deleted while it was pending.
    fields: dict[str, str] | None
    #: The same wherever and whenever this entry is delivered.
    key: str
    attempts: int = 0
    #: Its previous owner. Empty on the first delivery.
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
            if self._run(JOIN):
                self._warn(
                    f"{self.stream} has another consumer group, and the new group {self._group} "
                    "takes every task in it again. If executors read that one, stop this, and name "
                    "it as `fleet.group` in the config."
                )
            self._joined_at = time.monotonic()

    def note_outage(self) -> None:
        self._joined_at = None

    def take(self, waiting_after: str, wait_s: float) -> Delivery | None:
        """Take a pending task if one is due, else a new one.

        Waiting tasks up to the id `waiting_after` are skipped.
        """
        plan = self._plan
        grace_s = min(plan.claim_after_s, _MAX_GRACE_S)
        may_reclaim = time.monotonic() - (self._joined_at or 0) >= grace_s
        claim_after_ms = round(plan.claim_after_s * 1000) if may_reclaim else -1
        times = round(plan.retry_after_s * 1000), claim_after_ms
        if found := self._run(RECLAIM, WAITING, RETRYING, waiting_after, *times):
            entry_id, owner, deliveries, values = found
            fields = dict(zip(values[::2], values[1::2], strict=True)) if values else None
            return self._delivery(entry_id, fields, max(0, deliveries - 1), owner)
        with faults_in_words():
            read: Any = self._redis.xreadgroup(
                self._group, plan.consumer, {self.stream: ">"}, 1, round(wait_s * 1000) or None
            )
        return self._delivery(*read[0][1][0]) if read else None

    def hold(self, delivery: Delivery, note: str) -> bool:
        """Send a heartbeat, with a note for the task's next owner.

        False if another has taken it.
        """
        values = delivery.entry_id, delivery.attempts + 1, note, _NOTE_KEPT_S
        return bool(self._run(HOLD, *values, keys=[self._note_key(delivery)]))

    def note_of(self, delivery: Delivery) -> str:
        with faults_in_words():
            return str(self._redis.get(self._note_key(delivery)) or "")

    def set_aside(self, delivery: Delivery, owner: str) -> None:
        values = delivery.entry_id, delivery.attempts + 1, owner
        self._run(SET_ASIDE, *values, keys=[self._note_key(delivery)])

    def acknowledge(self, delivery: Delivery) -> None:
        self._run(ACKNOWLEDGE, delivery.entry_id, keys=[self._note_key(delivery)])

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
        return bool(self._run(BURY, *values, keys=keys))

    def backlog(self) -> tuple[int, int, dict[str, int]]:
        """Count the waiting and the retrying tasks, and give each held task's last heartbeat."""
        waiting, retrying, held = self._run(BACKLOG, WAITING, RETRYING)
        return waiting, retrying, dict(held)

    def leave(self) -> None:
        self._run(LEAVE)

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


# Retry while Redis is down.


def patiently(queue: Queue, shift: Shift, step: Callable[[], T]) -> T:
    """Retry `step` until Redis answers. Raises RedisDownError once the shift is ending."""
    was_away = False
    while True:
        try:
            with faults_in_words():
                queue.join()
                answer = step()
        except GroupGoneError:
            queue.note_outage()
            shift.say(f"The group of {queue.stream} is gone. Making it again.")
        except RedisDownError as error:
            queue.note_outage()
            if shift.is_ending:
                raise
            if not was_away:
                shift.say(f"Waiting: {error}".partition("\n")[0])
            was_away = True
            shift.pause(_RETRY_S)
        else:
            if was_away:
                shift.say("Redis is back.")
            return answer
