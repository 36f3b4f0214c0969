"""Worker processes and progress bars, for long reads."""

from __future__ import annotations

import gc
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

from oncebitten.core.errors import OncebittenError

if TYPE_CHECKING:
    from concurrent.futures import Executor

#: Each takes about 50 MB, and storing keeps up with no more than these.
_MAX_WORKERS = 3
#: Reading makes many objects and few cycles, and Python's own 700 costs a twentieth of the time.
_OBJECTS_PER_COLLECTION = 30_000
#: Threads carry the jobs and results. At Python's own 5 ms, the workers wait for them.
_SWITCH_INTERVAL_S = 0.0003
#: For each worker: enough to last while this process stores a batch, or reads a large file.
_JOBS_QUEUED = 24

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

Advance = Callable[[int], object]
#: From a label and a total.
Bar = Callable[[str, int], AbstractContextManager[Advance]]
#: Fewer things than these are done before a bar could be read.
_WORTH_A_BAR = 500
_progress_bar: ContextVar[Bar | None] = ContextVar("attendant", default=None)


# Worker processes, for reading that is worth sharing out.


def worker_count() -> int:
    return min(_cores(), _MAX_WORKERS)


def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return cores or 1


@contextmanager
def shared_map(workers: int, what: str) -> Iterator[SharedMap]:
    """A `map` whose work this process shares with workers, so that it takes the place of one."""
    helpers = max(1, min(workers, _cores() - 1))
    with _pool(helpers if workers > 1 else 0, what) as pool:
        yield SharedMap(pool, helpers)


class SharedMap:
    def __init__(self, pool: Executor | None, workers: int) -> None:
        self.pool, self._most_queued = pool, workers * _JOBS_QUEUED

    def __call__(
        self, work: Callable[[_Job], _Result], jobs: Iterable[_Job], most_ahead: int
    ) -> Iterator[_Result]:
        """The results in order. Rather than wait for one, this process does a later job."""
        if self.pool is None:
            yield from map(work, jobs)
            return
        from concurrent.futures import Future

        left, ahead, queued = deque(jobs), deque[Future[_Result]](), list[Future[_Result]]()
        while left or ahead:
            queued = [one for one in queued if not one.done()]
            has_room = left and len(ahead) < most_ahead
            # Fewer towards the end, so that all finish together.
            if has_room and len(queued) < min(self._most_queued, len(left)):
                queued.append(self.pool.submit(work, left.popleft()))
                ahead.append(queued[-1])
            elif has_room and not ahead[0].done():
                ahead.append(Future())
                ahead[-1].set_result(work(left.popleft()))
            else:
                yield ahead.popleft().result()


def reading_pool(workers: int, what: str) -> AbstractContextManager[Executor | None]:
    """None if this process must read alone. A pool needs a `__main__` that is guarded."""
    return _pool(workers if workers > 1 else 0, what)


@contextmanager
def _pool(workers: int, what: str) -> Iterator[Executor | None]:
    if (pool := _new_pool(workers)) is None:
        yield None
        return
    from concurrent.futures import BrokenExecutor

    thresholds, interval_s = gc.get_threshold(), sys.getswitchinterval()
    try:
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        sys.setswitchinterval(_SWITCH_INTERVAL_S)
        yield pool
    except BrokenExecutor:
        raise OncebittenError(
            f"a process that was reading {what} was killed, perhaps for want of memory.\n"
            "Nothing is half-stored; run it again to carry on."
        ) from None
    finally:
        gc.set_threshold(*thresholds)
        sys.setswitchinterval(interval_s)
        pool.shutdown(cancel_futures=True)


def _new_pool(workers: int) -> Executor | None:
    if not workers:
        return None
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    try:
        return ProcessPoolExecutor(workers, get_context("spawn"), _prepare_worker)
    except (OSError, NotImplementedError):  # a sandbox may have no semaphores
        return None


def _prepare_worker() -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""
    from multiprocessing import parent_process

    def follow_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()


# How long indexing is shown, and shared out. A command chooses, for all that it then calls.


@contextmanager
def showing_progress(bar: Bar) -> Iterator[None]:
    """It may start processes, which needs a `__main__` that is guarded."""
    token = _progress_bar.set(bar)
    try:
        yield
    finally:
        _progress_bar.reset(token)


def is_interactive() -> bool:
    return _progress_bar.get() is not None


def progress(label: str, total: int) -> AbstractContextManager[Advance]:
    bar = _progress_bar.get()
    return bar(label, total) if bar and total >= _WORTH_A_BAR else nullcontext(abs)
