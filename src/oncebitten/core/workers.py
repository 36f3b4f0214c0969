"""Worker processes and progress bars, for long reads."""

from __future__ import annotations

import gc
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TYPE_CHECKING

from oncebitten.core.errors import OncebittenError

if TYPE_CHECKING:
    from concurrent.futures import Executor

#: Each takes about 50 MB, and storing keeps up with no more than these.
_MAX_WORKERS = 3
#: Reading makes many objects and few cycles, and Python's own 700 costs a twentieth of the time.
_OBJECTS_PER_COLLECTION = 30_000

Advance = Callable[[int], object]
#: From a label and a total.
Bar = Callable[[str, int], AbstractContextManager[Advance]]
#: Fewer things than these are done before a bar could be read.
_WORTH_A_BAR = 500
_progress_bar: ContextVar[Bar | None] = ContextVar("attendant", default=None)


# Worker processes, for reading that is worth sharing out.


def worker_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MAX_WORKERS)


@contextmanager
def reading_pool(workers: int, what: str) -> Iterator[Executor | None]:
    """None if this process must read alone. A pool needs a `__main__` that is guarded."""
    if (pool := _new_pool(workers)) is None:
        yield None
        return
    from concurrent.futures import BrokenExecutor

    thresholds = gc.get_threshold()
    try:
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        yield pool
    except BrokenExecutor:
        raise OncebittenError(
            f"a process that was reading {what} was killed, perhaps for want of memory.\n"
            "Nothing is half-stored; run it again to carry on."
        ) from None
    finally:
        gc.set_threshold(*thresholds)
        pool.shutdown(cancel_futures=True)


def _new_pool(workers: int) -> Executor | None:
    if workers < 2:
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
