"""A server's work in the background: turn what is stored into lessons, and run what is due."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from oncebitten.core.errors import OncebittenError
from oncebitten.core.files import home_folder
from oncebitten.curation.cycle import is_anything_due
from oncebitten.fleet.server import jobs
from oncebitten.fleet.server.faults import FaultLog, Refusal, refusal_for
from oncebitten.fleet.server.worker import Worker
from oncebitten.fleet.server.writer import Writer
from oncebitten.lessons import learnings
from oncebitten.lessons.synthesis import refresh
from oncebitten.store import snapshot_copies, touched
from oncebitten.store.database import Database

#: Up to this size a store is refreshed before a write is answered, so its writer sees it at once.
_SMALL_STORE = 2000
#: The fingerprints in one round. A new lesson waits for the round in hand, and then leads the next.
_AT_ONCE = 100
#: While writes queue for a worker, each round is followed by a rest, and what can wait gets only
#: this share of the time.
_REST_S, _SHARE = 1.0, 0.1
#: After a round of this length, the process has grown, and is replaced.
_LONG_ROUND_S = 10
_TICK_S = 0.25
_RETRY_S = 5.0
_SCHEDULE_S = 60.0


class Upkeep:
    """Safe to use from many threads. It also takes up what other servers have stored."""

    def __init__(
        self, database: Database, writer: Writer, faults: FaultLog, clock: Callable[[], float]
    ) -> None:
        self._database, self._writer, self._faults, self._clock = database, writer, faults, clock
        self.is_small = True
        self._times_queued, self._next_full_round = 0, 0.0
        self._refreshing, self._stopping = threading.Lock(), threading.Event()
        #: A cycle is rare and long, and looks for captures in its working directory.
        self._scheduler = Worker(home_folder())

    def start(self) -> None:
        self.note_write()  # the last server may have been killed between a write and its refresh
        with self._database.read() as connection:
            is_behind = snapshot_copies.is_behind(connection)
        if is_behind:  # or the first briefings would be empty
            with self._writer.worker_for_upkeep() as worker, suppress(Refusal):
                worker.call(snapshot_copies.catch_up)
                worker.stop()
        for chore, first_s in ((self._keep_up, 0), (self._keep_schedule, _SCHEDULE_S)):
            threading.Thread(target=self._repeat, args=[chore, first_s], daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        self._scheduler.kill()

    def note_write(self) -> None:
        """Refresh now if the store is small, else leave it to the background. Never raises."""
        with suppress(OncebittenError):
            self._refresh_if_small()

    def _refresh_if_small(self) -> bool:
        if self.is_small:
            with self._refreshing:
                with self._database.read() as connection:
                    self.is_small = not learnings.has_more_than(connection, _SMALL_STORE)
                if self.is_small:
                    refresh(self._database, self._clock())
        return self.is_small

    def _keep_up(self) -> float:
        with self._database.read() as connection:
            is_due = touched.has_any(connection) or snapshot_copies.is_behind(connection)
        if not is_due or self._refresh_if_small():
            return _TICK_S
        with self._writer.worker_for_upkeep() as worker:
            began, is_pressed = time.monotonic(), self._writer.times_queued > self._times_queued
            self._times_queued = self._writer.times_queued
            only_urgent = is_pressed and began < self._next_full_round
            has_more = worker.call(jobs.refresh_some, self._clock(), _AT_ONCE, only_urgent)
            if (took_s := time.monotonic() - began) > _LONG_ROUND_S:
                worker.stop()
        if not only_urgent:
            self._next_full_round = began + min(took_s, _LONG_ROUND_S) / _SHARE
        if is_pressed:
            return _REST_S
        return 0 if has_more else _TICK_S

    def _keep_schedule(self) -> float:
        self._database.roll_backup()
        if is_anything_due(self._database, self._clock()):
            try:
                for fault in self._scheduler.call(jobs.run_schedule, self._clock()):
                    self._faults.note(fault)
            finally:
                self._scheduler.stop()
        return _SCHEDULE_S

    def _repeat(self, chore: Callable[[], float], pause_s: float) -> None:
        """A chore returns the pause before its next turn."""
        while not self._stopping.wait(pause_s):
            try:
                pause_s = chore()
            except Exception as error:
                pause_s = _RETRY_S
                if not self._stopping.is_set():
                    self._faults.note(f"upkeep failed: {refusal_for(error).for_log}")
