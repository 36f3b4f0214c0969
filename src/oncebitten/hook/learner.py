"""The short-lived process that a hook leaves behind at the end of a turn, to learn from it."""

from __future__ import annotations

import json
import os
import signal
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from oncebitten.errors import in_words
from oncebitten.store import session_records
from oncebitten.store.files import write_whole
from oncebitten.store.learner_lock import try_lock
from oncebitten.store.session_records import Due

if TYPE_CHECKING:
    from oncebitten.pipeline.lessons.scheduling import Scheduled

_DEADLINE_S = 300
#: Claude Code's transcript lags behind its hooks.
_SETTLE_S = 0.2
_MAX_OPEN_FILES = 1024


def main(home: str) -> None:
    os.closerange(3, _MAX_OPEN_FILES)  # a client waits for every holder of its pipes
    signal.alarm(_DEADLINE_S)
    os.nice(10)
    os.environ["ONCEBITTEN_HOME"] = home
    os.chdir(home)
    has_learned = False
    # A hook that finds the lock held leaves its mark and goes, so look again after letting go.
    while session_records.due_files(home) and (lock := try_lock(home)) is not None:
        try:
            _learn_and_report(home)
        finally:
            os.close(lock)
        has_learned = True
    # Without the lock, so that a slow server holds up no learning here.
    if has_learned and os.environ.get("ONCEBITTEN_SERVER_URL"):
        _exchange(time.time())


def _learn_and_report(home: str) -> None:
    time.sleep(_SETTLE_S)
    faults: list[str] = []
    warnings: list[str] = []
    taken = session_records.take_due(home)
    for due in taken:
        with _noting(faults, "Run `oncebitten learn --debug`."):
            _learn(due, time.time())
    with _noting(faults, "It came while the LLM was being asked."):
        warnings += _enrich(taken, time.time())
    with _noting(faults, "Run `oncebitten synthesize --debug`."):
        scheduled = _run_due(time.time())
        faults += scheduled.faults
        warnings += scheduled.warnings
    fault = "\n".join(dict.fromkeys(faults)) or None
    report = json.dumps({"at": time.time(), "error": fault, "warnings": warnings})
    write_whole(os.path.join(home, "learner.json"), report.encode())
    session_records.drop_old(home, time.time())
    _renew_launcher(home)


@contextmanager
def _noting(faults: list[str], next_step: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        faults.append(in_words(error, next_step))


def _renew_launcher(home: str) -> None:
    """After an upgrade the launcher does without its bundle, and is slow until this has run."""
    from oncebitten.hook import launcher

    if launcher.is_ours(home) and not launcher.is_current(home):
        launcher.write(home)


def _learn(due: Due, now: float) -> None:
    # Imported under the lock: a second learner that starts meanwhile has ended before this is done.
    from oncebitten.clients import transcripts
    from oncebitten.pipeline.transcripts.learning import learn
    from oncebitten.store.database import Database

    paths, only_session = [Path(path) for path in due.transcripts], ""
    if due.client == "opencode":  # one database holds every session
        folders = transcripts.history_folders(Path.home(), os.environ)[due.client]
        paths = [
            file for place in folders for file in (place, *place.glob("*.db")) if file.is_file()
        ]
        only_session = due.session_id
    files = list(transcripts.find([path for path in paths if os.path.exists(path)]))
    with closing(Database()) as database:
        learn(database, files, now, agent=due.agent, only_session=only_session, roots=[due.root])


def _enrich(taken: list[Due], now: float) -> list[str]:
    from oncebitten.learn.identity import session_id
    from oncebitten.model.session import Session
    from oncebitten.pipeline.llm.enriching import enrich
    from oncebitten.store.database import Database

    ids = sorted({session_id(Session(due.client, due.session_id)) for due in taken})
    with closing(Database()) as database:
        return enrich(database, ids, now) if database.exists() else []


def _exchange(now: float) -> None:
    """It leaves its warnings for `doctor`."""
    from oncebitten.pipeline.hosts.exchanging import exchange
    from oncebitten.store.database import Database

    with closing(Database()) as database:
        exchange(database, now)


def _run_due(now: float) -> Scheduled:
    from oncebitten.pipeline.lessons.scheduling import run_due
    from oncebitten.store.database import Database

    with closing(Database()) as database:
        return run_due(database, now)
