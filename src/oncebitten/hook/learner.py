"""The short-lived process that a hook leaves behind at the end of a turn, to learn from it."""

from __future__ import annotations

import gc
import json
import os
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any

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
#: After a full run, quiet turns wait for the longest of these in which no scheduled job falls due.
_QUIET_S = (3600, 600, 60)
#: Where others' lessons come by a server or a shared database, and this host's go to them.
_QUIET_IN_FLEET_S = (60,)
#: A file's time may lag the clock by a tick.
_TICK_NS = 20_000_000
#: Each quiet turn looks at the capture folders of so many projects, those that were latest at work.
_MOST_ROOTS = 8
_DEBUG_LEARN = "Run `oncebitten learn --debug`."


def main(home: str, *to_fetch: str) -> None:
    os.closerange(3, _MAX_OPEN_FILES)  # a client waits for every holder of its pipes
    signal.alarm(_DEADLINE_S)
    os.nice(10)
    os.environ["ONCEBITTEN_HOME"] = home
    os.chdir(home)
    has_learned = False
    # A hook that finds the lock held leaves its mark and goes, so look again after letting go.
    while session_records.due_files(home) and (lock := try_lock(home)) is not None:
        try:
            time.sleep(_SETTLE_S)
            if session_records.put_off_if(home, partial(_can_wait, home)):
                continue
            gc.enable()
            if _is_store_refused():
                return  # the marks wait, and `doctor` says why
            _learn_and_report(home)
        finally:
            os.close(lock)
        has_learned = True
    # Without the lock, so that a slow server holds up no learning here.
    if (has_learned or to_fetch) and os.environ.get("ONCEBITTEN_SERVER_URL"):
        _exchange(time.time(), to_fetch)


def _can_wait(home: str, taken: list[Due]) -> bool:
    """Whether all these turns were quiet, and nothing else is due."""
    # Whatever is wrong, a full run meets it too, and records it.
    with suppress(Exception):
        report = _last_report(home)
        since_ns, until = report["began_ns"], report["quiet_until"]
        is_due = not since_ns / 1e9 <= time.time() < until or any(one.is_last for one in taken)
        if report["error"] or is_due or report["settings"] != _settings(home):
            return False
        if any(one.root not in report["roots"] for one in taken):
            return False
        from oncebitten.hook import quiet

        if not quiet.has_changed(report["folders"], since_ns) and quiet.are_quiet(taken):
            _write_report(home, report)
            return True
    return False


def _settings(home: str) -> list[object]:
    """A full run follows a change in any of these."""
    is_set = (bool(os.environ.get(f"ONCEBITTEN_{name}_URL")) for name in ("SERVER", "DATABASE"))
    return [*is_set, os.path.exists(os.path.join(home, "snapshot"))]


def _last_report(home: str) -> dict[str, Any]:
    with suppress(OSError, TypeError, ValueError), open(learner_report_file(home), "rb") as file:
        return dict(json.load(file))
    return {}


def _write_report(home: str, report: dict[str, Any]) -> None:
    write_whole(learner_report_file(home), json.dumps(report | {"at": time.time()}).encode())


def _is_store_refused() -> bool:
    from oncebitten.store.database_faults import RefusedError

    try:
        with _opened() as database:
            database.check()
    except Exception as error:  # any other fault is met again, and recorded
        return isinstance(error, RefusedError)
    return False


def _learn_and_report(home: str) -> None:
    from oncebitten.core.durable_files import drop_abandoned_drafts

    faults: list[str] = []
    warnings: list[str] = []
    taken: list[Due] = []
    report: dict[str, Any] = {"began_ns": time.time_ns() - _TICK_NS}
    with _noting(faults, _DEBUG_LEARN), _reached(home) as database:
        for due in session_records.take_due(home):
            taken.append(due)
            with _noting(faults, _DEBUG_LEARN):
                _learn(database, due, time.time())
        with _noting(faults, "It came while the LLM was being asked."):
            warnings += _enrich(database, taken, time.time())
        with _noting(faults, "Run `oncebitten synthesize --debug`."):
            scheduled = _run_due(database, time.time())
            faults += scheduled.faults
            warnings += scheduled.warnings
            report |= _while_quiet(database, home, taken, time.time())
    fault = "\n".join(dict.fromkeys(faults)) or None
    _write_report(
        home, report | {"error": fault, "warnings": warnings, "settings": _settings(home)}
    )
    session_records.drop_old(home, time.time())
    drop_abandoned_drafts(home)
    _renew_launcher(home)


def _while_quiet(database: Database, home: str, taken: list[Due], now: float) -> dict[str, object]:
    """Until when quiet turns may wait, and the folders in which a new capture ends that."""
    from oncebitten.curation.cycle import is_anything_due
    from oncebitten.store.captures.folders import Folders

    if not database.exists():
        return {}
    is_in_fleet = database.is_shared or os.environ.get("ONCEBITTEN_SERVER_URL")
    waits = _QUIET_IN_FLEET_S if is_in_fleet else _QUIET_S
    wait = next((one for one in waits if not is_anything_due(database, now + one)), 0)
    latest = dict.fromkeys((*(due.root for due in taken), *_last_report(home).get("roots", ())))
    roots = list(latest)[:_MOST_ROOTS]
    folders = [folder.path for folder in Folders().find(roots, [])]
    return {"quiet_until": now + wait, "roots": roots, "folders": folders}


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


@contextmanager
def _reached(home: str) -> Iterator[Database]:
    """If the database can't be read, all turns wait for a run that can read it."""
    with ExitStack() as stack:
        try:
            database = stack.enter_context(_opened())
            with database.read():
                pass
        except Exception:
            session_records.put_off_if(home, lambda _: True)
            raise
        yield database


def _learn(database: Database, due: Due, now: float) -> None:
    from oncebitten.hook.quiet import files_of
    from oncebitten.ingest.transcripts.learn import learn

    files, only_session = files_of(due)
    learn(
        database,
        files,
        now,
        agent=due.agent,
        only_session=only_session,
        roots=[due.root],
        is_live=True,
        is_last=due.is_last,
    )


def _enrich(database: Database, taken: list[Due], now: float) -> list[str]:
    from oncebitten.core.identity import session_id
    from oncebitten.core.session import Session
    from oncebitten.llm.analyses import enrich

    ids = sorted({session_id(Session(due.client, due.session_id)) for due in taken})
    return enrich(database, ids, now) if database.exists() else []


def _exchange(now: float, to_fetch: tuple[str, ...]) -> None:
    """It leaves its warnings for `doctor`."""
    from oncebitten.core.project import Project
    from oncebitten.fleet.sync.exchange import exchange

    with _opened() as database:
        exchange(database, now, also=Project(*to_fetch) if to_fetch else None)


def _run_due(database: Database, now: float) -> Scheduled:
    from oncebitten.curation.cycle import run_due

    return run_due(database, now)
