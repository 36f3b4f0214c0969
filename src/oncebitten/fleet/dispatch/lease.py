"""Keep a task from being reclaimed for as long as its executor lives."""

from __future__ import annotations

import threading
from contextlib import suppress

from oncebitten.errors import OncebittenError
from oncebitten.fleet.dispatch.queue import Delivery, Queue

_MAX_BEAT_S = 1


class Lease:
    """It beats in a thread, since a briefing or a gate may wait long for a database."""

    def __init__(self, queue: Queue, delivery: Delivery, claim_after_s: float) -> None:
        self._queue, self._delivery = queue, delivery
        self._beat_s = min(_MAX_BEAT_S, claim_after_s / 4)
        self._is_over, self._lock = threading.Event(), threading.Lock()
        self._thread = threading.Thread(target=self._keep, daemon=True)
        #: Goes to Redis with each beat.
        self.note = ""
        #: Another executor has taken the task.
        self.is_lost = False

    def __enter__(self) -> Lease:
        self._thread.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self.end()

    def end(self) -> None:
        self._is_over.set()
        self._thread.join()

    def beat(self) -> None:
        with self._lock:
            self.is_lost = self.is_lost or not self._queue.hold(self._delivery, self.note)

    def _keep(self) -> None:
        while not self._is_over.wait(self._beat_s):
            # The work goes on while Redis is away.
            with suppress(OncebittenError):
                self.beat()
