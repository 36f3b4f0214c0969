"""Read many transcripts on several cores, and give the results in order."""

from __future__ import annotations

from collections import deque
from collections.abc import Generator, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from oncebitten.model.session import Skipped
from oncebitten.pipeline.processes import reading_pool
from oncebitten.pipeline.transcripts.reading import ReadSession, age_key, read_sessions, size_of

if TYPE_CHECKING:
    from concurrent.futures import Future

Items = Iterable[ReadSession | Skipped]

#: Below this, starting the workers takes longer than they save.
MIN_SHARED_BYTES = 32 << 20
_FILES_AHEAD = 48
_FILES_DATED_AT_ONCE = 32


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
    if only_session or len(files) < 2 or sum(map(size_of, files)) < MIN_SHARED_BYTES:
        workers = 1
    with reading_pool(workers, "transcripts") as pool:
        if pool is None:
            for path in sorted(files, key=age_key) if oldest_first else files:
                yield path, read_sessions(path, now, only_session, target_root)
            return
        ahead: deque[tuple[Path, Future[Items]]] = deque()
        if oldest_first:
            keys = list(pool.map(age_key, files, chunksize=_FILES_DATED_AT_ONCE))
            files = [files[place] for place in sorted(range(len(files)), key=keys.__getitem__)]
        for file in [*files, *[None] * _FILES_AHEAD]:
            if file:
                ahead.append((file, pool.submit(_read_whole, file, now, target_root)))
            if ahead and (not file or len(ahead) > _FILES_AHEAD):
                first, future = ahead.popleft()
                yield first, future.result()


def _read_whole(file: Path, now: float, target_root: str) -> Items:
    return list(read_sessions(file, now, target_root=target_root))
