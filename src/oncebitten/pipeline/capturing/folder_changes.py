"""Read the capture files that have changed, in batches. It never reads the database."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from oncebitten.errors import OncebittenError
from oncebitten.model.capture import Capture
from oncebitten.model.correction import MAX_CORRECTION_CHARS, is_placeholder
from oncebitten.model.failure import Failure
from oncebitten.model.project import Project
from oncebitten.model.session import Skipped
from oncebitten.pipeline.capturing import attending, captures
from oncebitten.pipeline.capturing.folders import Folder, Folders, project_of
from oncebitten.pipeline.capturing.freshness import Differences
from oncebitten.pipeline.processes import reading_pool, worker_count
from oncebitten.store.captures import capture_reader, terraphim
from oncebitten.store.captures.listing import stamp_of
from oncebitten.store.documents import UnreadableError
from oncebitten.text.clean import clean

#: The files that one transaction stores.
BATCH = 1000
#: Below this many files, starting the workers takes longer than they save.
MIN_SHARED = 4000
_Job = list[tuple[Folder, str]]


@dataclass(slots=True)
class ReadFile:
    """A capture file that is new or has changed. Redacted."""

    path: str
    stamp: str
    modified_at: float
    source: str
    project: Project
    capture: Capture
    failure: Failure
    is_trusted: bool = True


@dataclass(slots=True)
class Batch:
    #: How many files were tried.
    size: int
    read: list[ReadFile] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)


def count_to_read(found: Sequence[Differences]) -> int:
    return sum(len(one.new) + len(one.edited) for one in found)


def read_changed(found: Sequence[Differences]) -> Generator[Batch, None, None]:
    files = (pair for one in found for pair in _oldest_first(one))
    jobs = iter(lambda: list(islice(files, BATCH)), [])
    if attending.is_attended() and count_to_read(found) >= MIN_SHARED:
        yield from _in_workers(jobs)
    yield from map(_read_batch, jobs)


def _oldest_first(found: Differences) -> Iterator[tuple[Folder, str]]:
    """So that of a file and its copy, the file keeps its id."""

    def changed_at(name: str) -> float:
        with suppress(OSError):
            return os.path.getmtime(os.path.join(found.folder.path, name))
        return 0

    names = found.new + [os.path.basename(file.path) for file in found.edited]
    if len(names) > BATCH:  # within a batch, they are put in order when they are stored
        names.sort(key=changed_at)
    return ((found.folder, os.path.join(found.folder.path, name)) for name in names)


def _in_workers(jobs: Iterator[_Job]) -> Iterator[Batch]:
    """It leaves the jobs alone where there can be no workers."""
    workers = worker_count()
    with reading_pool(workers, "captures") as pool:
        if pool is None:
            return
        ahead = deque(pool.submit(_read_batch, job) for job in islice(jobs, workers + 1))
        while ahead:
            yield ahead.popleft().result()
            ahead.extend(pool.submit(_read_batch, job) for job in islice(jobs, 1))


def _read_batch(job: _Job) -> Batch:
    folders, batch = Folders(), Batch(len(job))
    advising: dict[Folder, list[ReadFile]] = {}
    for folder, path in job:
        if file := _read(path, folder, folders, batch.skipped):
            batch.read.append(file)
            if file.capture.correction or file.capture.suggestion:
                advising.setdefault(folder, []).append(file)
    for folder, files in advising.items():
        untrusted = folders.untrusted(folder, [file.path for file in files])
        for file in files:
            file.is_trusted = file.path not in untrusted
    return batch


def _read(path: str, folder: Folder, folders: Folders, skipped: list[Skipped]) -> ReadFile | None:
    # Terraphim's configuration may have both tools write to one folder.
    if terraphim.is_theirs(path) or (stamp := stamp_of(path)) is None:
        return None
    try:
        if clean(path) != path:
            raise UnreadableError("its name is not plain text; rename it")
        capture = capture_reader.read(path)
        if capture is None:
            return None
        # What came with a repository has no say in another project.
        project = folder.project or project_of(capture)
        capture = captures.redacted(capture, folders.redactor(project.root))
        modified_at = capture_reader.modified_at(path)
    except (UnreadableError, OncebittenError) as error:
        skipped.append(Skipped(clean(path), str(error).partition("\n")[0]))
        return None
    if len(capture.correction) > MAX_CORRECTION_CHARS:
        reason = (
            f"its correction may not fit in a hint; cut it to {MAX_CORRECTION_CHARS} characters"
        )
        skipped.append(Skipped(path, reason))
    elif is_placeholder(capture.correction):
        skipped.append(Skipped(path, "its correction names no fix, so it is not served; write one"))
    failure = captures.failure_of(capture)
    return ReadFile(path, stamp, modified_at, folder.source, project, capture, failure)
