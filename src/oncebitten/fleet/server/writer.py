"""The server's writes, and the work that need not delay an answer."""

from __future__ import annotations

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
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
        #: One per thread, used as a stack, so a second process starts only if writes overlap.
        self._idle = [Worker() for _ in range(workers)]
        self._starts: deque[Start] = deque(maxlen=_MAX_WAITING)
        self._sessions: deque[str] = deque(maxlen=_MAX_WAITING)
        self._stopped = threading.Event()

    def start(self) -> None:
        self._idle[-1].start()
        for chore in (self._send_starts, self._enrich):
            threading.Thread(target=self._repeat, args=[chore], daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._line.submit(self._record_starts)
        self._line.shutdown()
        for worker in self._idle:
            worker.stop()

    async def run(self, job: Callable[..., _Result], *arguments: object) -> _Result:
        """Return `job(database, *arguments)`, run in a worker process."""
        return await asyncio.wrap_future(self._line.submit(self._call, job, *arguments))

    def note_start(self, start: Start) -> None:
        """Queue a session's start. It is recorded soon, and before any later write."""
        self._starts.append(start)

    def enrich_later(self, session_ids: Iterable[str]) -> None:
        self._sessions.extend(session_ids)

    def _call(self, job: Callable[..., Any], *arguments: object) -> Any:
        self._record_starts()
        return self._in_worker(job, *arguments)

    def _in_worker(self, job: Callable[..., Any], *arguments: object) -> Any:
        worker = self._idle.pop()
        try:
            return worker.call(job, *arguments)
        finally:
            self._idle.append(worker)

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
