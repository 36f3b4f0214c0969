"""Wait for Redis when it is away."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from oncebitten.fleet.connection import GroupGoneError, RedisDownError, faults_in_words
from oncebitten.fleet.dispatch.queue import Queue
from oncebitten.fleet.dispatch.shift import Shift

T = TypeVar("T")

_RETRY_S = 0.5


def patiently(queue: Queue, shift: Shift, step: Callable[[], T]) -> T:
    """Take a step in Redis as soon as it can be. Raises RedisDownError once the shift is ending."""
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
