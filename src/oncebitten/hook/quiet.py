"""Tell, without the heavy libraries, whether a turn can wait to be learned from.

A wrong "quiet" loses nothing: the turn waits, and the next full run reads it with the rest.

A turn is quiet if no call failed, none may be a fix, and none bears on the project's advice.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path

from oncebitten.clients import transcripts
from oncebitten.clients.checkpoints import Checkpoint, Progress
from oncebitten.core.programs import program
from oncebitten.core.session import Session
from oncebitten.core.shell import split
from oncebitten.core.step import Step
from oncebitten.diagnose.verdict import has_failed
from oncebitten.hook import marks
from oncebitten.lessons.watch_keys import keys_of_command
from oncebitten.store import places
from oncebitten.store.fast.capture_files import source_stamp
from oncebitten.store.fast.connection import FastConnection
from oncebitten.store.places import Place, SessionPlace
from oncebitten.store.session_records import Due
from oncebitten.store.sql import Reader, rows_among

#: Each quiet turn reads all the calls that wait, so there must not be many.
_MOST_WAITING_CALLS = 200
_MOST_CAPTURES_CHECKED = 2000
_WATCHED = """
    SELECT 1 FROM watched WHERE key IN :among
        AND project_id = (SELECT project_id FROM sessions WHERE id = :session) LIMIT 1"""


def files_of(due: Due, *, is_rough: bool = False) -> tuple[list[Path], str]:
    """Its transcripts and, where one file holds every session, which to read."""
    paths, only_session = [Path(path) for path in due.transcripts], ""
    if not paths and transcripts.module_of(due.client, "database"):
        settings = transcripts.module_of(due.client, "settings")
        paths, only_session = settings.history_folders(Path.home(), os.environ), due.session_id
    present = [path for path in paths if os.path.exists(path)]
    return list(transcripts.find(present, client=due.client if is_rough else "")), only_session


def are_quiet(due: Sequence[Due]) -> bool:
    """Whether these sessions have no new failure, nor a call that may be a fix or feedback."""
    with ExitStack() as stack:
        # A shared database is not asked, so feedback waits for the next full run.
        store = FastConnection.at_default()
        connection = (
            stack.enter_context(stack.enter_context(closing(store)).read()) if store else None
        )
        return all(_is_quiet(one, connection) for one in due)


def has_changed(folders: Iterable[str], since_ns: int) -> bool:
    """Whether a capture has come or gone, or has been edited in a folder that is not large."""
    for folder in filter(os.path.isdir, folders):
        with os.scandir(folder) as entries:
            files = list(islice(entries, _MOST_CAPTURES_CHECKED + 1))
        stamps = map(os.DirEntry.stat, files if len(files) <= _MOST_CAPTURES_CHECKED else ())
        if max(one.st_ctime_ns for one in (os.stat(folder), *stamps)) >= since_ns:
            return True
    return False


def _is_quiet(due: Due, connection: Reader | None) -> bool:
    files, only_session = files_of(due, is_rough=True)
    for file in files:
        place = places.load(places.name_of(file, only_session))
        if place is None:
            return False
        if connection and source_stamp(connection, place.source) != place.stamp:
            return False
        if place.file_stamp != transcripts.stamp(file) and not (
            place.fits(file) and _has_no_news(due, file, only_session, place, connection)
        ):
            return False
    return True


def _has_no_news(
    due: Due, file: Path, only_session: str, place: Place, connection: Reader | None
) -> bool:
    progress = Progress(Checkpoint(*place.checkpoint), with_usage=False)
    sessions, keys, waiting = list(place.sessions), set[int](), 0
    was_stopped = marks.exists(marks.STOPS, due.session_id)
    for item in transcripts.read(
        file,
        only_session,
        with_contents=True,
        has_failed=has_failed,
        progress=progress,
        client=due.client,
    ):
        if isinstance(item, Step | Session) and not (sessions and sessions[0].id):
            return False
        if isinstance(item, Session):
            key = sessions.pop(0).id
            if keys and connection and any(rows_among(connection, _WATCHED, keys, session=key)):
                return False
            keys = set()
        elif isinstance(item, Step) and not sessions[0].knows(item):
            waiting += 1
            if waiting > _MOST_WAITING_CALLS or _is_news(item, sessions[0]):
                return False
            if item.command:
                if was_stopped:  # it may show that the guard was wrong
                    return False
                keys |= keys_of_command(item.command)
    return not sessions


def _is_news(step: Step, session: SessionPlace) -> bool:
    # One of our own commands may have left its note in the transcript.
    if step.number < session.open_before or "oncebitten" in step.command or has_failed(step):
        return True
    retried = {mark for mark, before in session.open_programs if step.number < before}
    stages = (stage for part in split(step.command) for stage in part.leaves(substituted=True))
    called = (places.program_mark(program(one).partition(" ")[0]) for one in stages)
    return bool(retried) and not retried.isdisjoint(called)
