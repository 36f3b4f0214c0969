"""Read many transcripts on several cores, and give the results in order."""

from __future__ import annotations

import gc
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from pathlib import Path

from oncebitten.errors import OncebittenError
from oncebitten.model.session import Skipped
from oncebitten.pipeline.transcripts.reading import ReadSession, age_key, read_sessions, size_of

Items = Iterable[ReadSession | Skipped]

#: Below this, starting the workers takes longer than they save.
MIN_SHARED_BYTES = 32 << 20
#: Each takes about 50 MB, and storing keeps up with no more than these.
_MAX_WORKERS = 3
_FILES_AHEAD = 48
_FILES_DATED_AT_ONCE = 32
#: Reading makes many objects and few cycles, and Python's own 700 costs a twentieth of the time.
_OBJECTS_PER_COLLECTION = 30_000


def worker_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MAX_WORKERS)


def read_files(
    files: Sequence[Path],
    now: float,
    workers: int = 1,
    *,
    only_session: str = "",
    target_root: str = "",
    oldest_first: bool = False,
) -> Generator[tuple[Path, Items], None, None]:
    """Each file with what it holds. More than one worker needs a `__main__` that is guarded."""
    if only_session or workers < 2 or len(files) < 2 or sum(map(size_of, files)) < MIN_SHARED_BYTES:
        files = sorted(files, key=age_key) if oldest_first else files
        yield from ((file, read_sessions(file, now, only_session, target_root)) for file in files)
        return
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
    from multiprocessing import get_context

    try:
        pool = ProcessPoolExecutor(workers, get_context("spawn"), _prepare_worker)
    except (OSError, NotImplementedError):  # a sandbox may have no semaphores
        yield from read_files(files, now, target_root=target_root, oldest_first=oldest_first)
        return
    ahead: deque[tuple[Path, Future[Items]]] = deque()
    thresholds = gc.get_threshold()
    try:
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        if oldest_first:
            keys = list(pool.map(age_key, files, chunksize=_FILES_DATED_AT_ONCE))
            files = [files[place] for place in sorted(range(len(files)), key=keys.__getitem__)]
        for file in [*files, *[None] * _FILES_AHEAD]:
            if file:
                ahead.append((file, pool.submit(_read_whole, file, now, target_root)))
            if ahead and (not file or len(ahead) > _FILES_AHEAD):
                first, future = ahead.popleft()
                yield first, future.result()
    except BrokenExecutor:
        raise OncebittenError(
            "a process that was reading transcripts was killed, perhaps for want of memory.\n"
            "Nothing is half-stored; run it again to carry on."
        ) from None
    finally:
        gc.set_threshold(*thresholds)
        pool.shutdown(cancel_futures=True)


def _read_whole(file: Path, now: float, target_root: str) -> Items:
    return list(read_sessions(file, now, target_root=target_root))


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
