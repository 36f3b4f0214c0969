"""The server's writes, and the work that need not delay an answer.

A crash may lose that work: the record of a briefed session, and the LLM's analysis.
"""

from __future__ import annotations

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from oncebitten.fleet.server.briefed_sessions import Start, record_starts
from oncebitten.fleet.server.faults import FaultLog, Refusal, refusal_for
from oncebitten.fleet.server.worker import Worker
from oncebitten.llm.analyses import enrich
from oncebitten.store.database import Database

_Result = TypeVar("_Result")
_PAUSE_S = 0.25
#: Beyond this, the oldest starts go unrecorded and the oldest sessions go without the LLM.
_MAX_WAITING = 20_000
_SESSIONS_AT_ONCE = 500


class Writer:
    def __init__(self, database: Database, faults: FaultLog, workers: int) -> None:
        self._database, self._faults = database, faults
        self._line, self._recording = ThreadPoolExecutor(workers, "writer"), threading.Lock()
        #: A write takes the first that is free, so another starts only if writes overlap. Upkeep
        #: takes the last, and never the only one.
        self._workers = [Worker() for _ in range(max(workers, 2))]
        self._busy: set[Worker] = set()
        self._freed, self._is_last_wanted = threading.Condition(), False
        self._starts: deque[Start] = deque(maxlen=_MAX_WAITING)
        self._sessions: deque[str] = deque(maxlen=_MAX_WAITING)
        self._stopped = threading.Event()
        #: How often a write has found every worker busy.
        self.times_queued = 0

    def start(self) -> None:
        self._workers[0].start()
        for chore in (self._send_starts, self._enrich):
            threading.Thread(target=self._repeat, args=[chore], daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._line.submit(self._record_starts)
        self._line.shutdown()
        for worker in self._workers:
            worker.kill()

    async def run(self, job: Callable[..., _Result], *arguments: object) -> _Result:
        """Return `job(database, *arguments)`, run in a worker process."""
        self.times_queued += len(self._busy) == len(self._workers)
        return await asyncio.wrap_future(self._line.submit(self._call, job, *arguments))

    @contextmanager
    def worker_for_upkeep(self) -> Iterator[Worker]:
        """For one thread, which goes before the writes that wait."""
        with self._worker(is_upkeep=True) as worker:
            yield worker

    def note_start(self, start: Start) -> None:
        """Queue a session's start. It is recorded soon, and before any later write."""
        self._starts.append(start)

    def enrich_later(self, session_ids: Iterable[str]) -> None:
        self._sessions.extend(session_ids)

    def _call(self, job: Callable[..., Any], *arguments: object) -> Any:
        self._record_starts()
        return self._in_worker(job, *arguments)

    def _in_worker(self, job: Callable[..., Any], *arguments: object) -> Any:
        with self._worker(is_upkeep=False) as worker:
            return worker.call(job, *arguments)

    @contextmanager
    def _worker(self, *, is_upkeep: bool) -> Iterator[Worker]:
        def free() -> list[Worker]:
            for_writes = self._workers[:-1] if self._is_last_wanted else self._workers
            choices = self._workers[-1:] if is_upkeep else for_writes
            return [one for one in choices if one not in self._busy]

        with self._freed:
            self._is_last_wanted |= is_upkeep
            self._busy.add(worker := self._freed.wait_for(free)[0])
            self._is_last_wanted &= not is_upkeep
        try:
            yield worker
        finally:
            with self._freed:
                self._busy.remove(worker)
                self._freed.notify_all()

    def _send_starts(self) -> None:
        if self._starts:
            self._line.submit(self._record_starts).result()

    def _record_starts(self) -> None:
        with self._recording:
            try:
                if starts := _taken(self._starts, _MAX_WAITING):
                    self._in_worker(record_starts, starts)
            except Refusal as refusal:
                self._faults.note(refusal.for_log)
                if refusal.status == 503:
                    self._starts.extendleft(reversed(starts))

    def _enrich(self) -> None:
        while session_ids := _taken(self._sessions, _SESSIONS_AT_ONCE):
            for warning in enrich(self._database, session_ids, time.time()):
                self._faults.note(warning)

    def _repeat(self, chore: Callable[[], None]) -> None:
        while not self._stopped.wait(_PAUSE_S):
            try:
                chore()
            except Exception as error:
                if not self._stopped.is_set():
                    self._faults.note(refusal_for(error).for_log)


def _taken(waiting: deque[_Result], most: int) -> list[_Result]:
    return [waiting.popleft() for _ in range(min(len(waiting), most))]
