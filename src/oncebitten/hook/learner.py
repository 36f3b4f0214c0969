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

from oncebitten.core import durable_files
from oncebitten.core.errors import in_words
from oncebitten.core.files import learner_report_file, write_whole
from oncebitten.store import session_records
from oncebitten.store.learner_process import try_lock
from oncebitten.store.session_records import Due

if TYPE_CHECKING:
    from oncebitten.curation.cycle import Scheduled
    from oncebitten.store.database import Database

_DEADLINE_S = 300
#: Claude Code's transcript lags behind its hooks.
_SETTLE_S = 0.2
_MAX_OPEN_FILES = 1024
_DEBUG_LEARN = "Run `oncebitten learn --debug`."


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
            if _is_store_refused():
                return  # the marks wait, and `doctor` says why
            _learn_and_report(home)
        finally:
            os.close(lock)
        has_learned = True
    # Without the lock, so that a slow server holds up no learning here.
    if has_learned and os.environ.get("ONCEBITTEN_SERVER_URL"):
        _exchange(time.time())


def _is_store_refused() -> bool:
    from oncebitten.store.database_faults import RefusedError

    try:
        with _opened() as database:
            database.check()
    except Exception as error:  # any other fault is met again, and recorded
        return isinstance(error, RefusedError)
    return False


def _learn_and_report(home: str) -> None:
    time.sleep(_SETTLE_S)
    faults: list[str] = []
    warnings: list[str] = []
    taken = session_records.take_due(home)
    with _noting(faults, _DEBUG_LEARN), _opened() as database:
        for due in taken:
            with _noting(faults, _DEBUG_LEARN):
                _learn(database, due, time.time())
        with _noting(faults, "It came while the LLM was being asked."):
            warnings += _enrich(database, taken, time.time())
        with _noting(faults, "Run `oncebitten synthesize --debug`."):
            scheduled = _run_due(database, time.time())
            faults += scheduled.faults
            warnings += scheduled.warnings
    fault = "\n".join(dict.fromkeys(faults)) or None
    report = json.dumps({"at": time.time(), "error": fault, "warnings": warnings})
    write_whole(learner_report_file(home), report.encode())
    session_records.drop_old(home, time.time())
    durable_files.drop_abandoned_drafts(home)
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


def _opened() -> closing[Database]:
    # Imported under the lock: a second learner that starts meanwhile has ended before this is done.
    from oncebitten.store.database import Database

    return closing(Database())


def _learn(database: Database, due: Due, now: float) -> None:
    from oncebitten.clients import transcripts
    from oncebitten.clients.registry import CLIENTS
    from oncebitten.ingest.transcripts.learn import learn

    paths, only_session = [Path(path) for path in due.transcripts], ""
    client = CLIENTS.get(due.client)
    if client and client.database:  # one file holds every session, so no event names it
        paths = client.settings.history_folders(Path.home(), os.environ)
        only_session = due.session_id
    files = list(transcripts.find([path for path in paths if os.path.exists(path)]))
    learn(database, files, now, agent=due.agent, only_session=only_session, roots=[due.root])


def _enrich(database: Database, taken: list[Due], now: float) -> list[str]:
    from oncebitten.core.identity import session_id
    from oncebitten.core.session import Session
    from oncebitten.llm.analyses import enrich

    ids = sorted({session_id(Session(due.client, due.session_id)) for due in taken})
    return enrich(database, ids, now) if database.exists() else []


def _exchange(now: float) -> None:
    """It leaves its warnings for `doctor`."""
    from oncebitten.fleet.sync.exchange import exchange

    with _opened() as database:
        exchange(database, now)


def _run_due(database: Database, now: float) -> Scheduled:
    from oncebitten.curation.cycle import run_due

    return run_due(database, now)
