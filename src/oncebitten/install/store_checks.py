"""Can the hook write its captures and read its hints, and can the learner do its work?"""

from __future__ import annotations

import errno
import json
import os
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from oncebitten.errors import OncebittenError
from oncebitten.install.finding import Finding
from oncebitten.store import session_records, snapshot
from oncebitten.store.database import Database
from oncebitten.store.learner_lock import try_lock

#: The database itself waits a minute for a lock.
DATABASE_WAIT_S = 8.0
_MAX_BACKLOG_S = 3600
_BLOCK = b"\0" * 4096


def check_folder(folder: str) -> Finding:
    """Writes a block for real, since neither a sandbox nor a full disk shows in the mode."""
    path = Path(folder)
    nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
    try:
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as file:
            file.write(_BLOCK)
    except OSError as error:
        advice = (
            "Free some space; `oncebitten prune` deletes old captures."
            if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            else "Check its owner and mode. If the client runs in a sandbox, let it write there."
        )
        return Finding("folder", "fault", f"Can't write to {folder}: {error.strerror}.", advice)
    return Finding("folder", "ok", f"{folder} can be written to.")


def check_snapshot(home: str) -> Finding:
    path = snapshot.path_in(home)
    if not os.path.lexists(path):
        return Finding("snapshot", "ok", "There is none yet: nothing has been learned.")
    try:
        with snapshot.Snapshot(home) as known:
            known.verify()
    except OncebittenError as error:
        return Finding.of_error("snapshot", error)
    except OSError as error:
        advice = "Remove it, then run `oncebitten learn`."
        return Finding("snapshot", "fault", f"Can't read {path}: {error.strerror}.", advice)
    return Finding("snapshot", "ok", f"{path} is whole.")


def check_database(home: str) -> Finding:
    findings: list[Finding] = []
    examiner = threading.Thread(target=lambda: findings.extend(_examine_database()), daemon=True)
    examiner.start()
    examiner.join(DATABASE_WAIT_S)
    if findings:
        return findings[-1]
    if _is_learner_running(home):
        return Finding("database", "warning", "The learner is using it.", "Try again in a minute.")
    message = f"It gave no answer in {DATABASE_WAIT_S:.0f} s: it is locked, or out of reach."
    advice = "End the program that is writing to it, or check ONCEBITTEN_DATABASE_URL."
    return Finding("database", "fault", message, advice)


def check_learner(home: str) -> tuple[Finding, float | None]:
    """With the time of its last run."""
    try:
        report = json.loads(Path(home, "learner.json").read_bytes())
        at, error = datetime.fromtimestamp(report["at"], UTC).timestamp(), report["error"]
    except (OSError, ValueError, LookupError, TypeError, OverflowError):
        return Finding("learner", "ok", "No run is on record. It runs when a turn ends."), None
    if error:
        advice = "It tries again when an agent's next turn ends; a scheduled job, an hour later."
        return Finding("learner", "fault", f"Its last run failed: {error}", advice), at
    if warnings := report.get("warnings"):
        said = "\n".join(map(str, warnings)) if isinstance(warnings, list) else str(warnings)
        return Finding("learner", "warning", f"Its last run ended with warnings:\n{said}"), at
    return Finding("learner", "ok", "Its last run ended well."), at


def check_backlog(home: str, now: float) -> Iterator[Finding]:
    """A learner that is killed, or can't start, records no error."""
    with suppress(OSError):
        oldest = min(map(os.path.getmtime, session_records.due_files(home)), default=now)
        if now - oldest > _MAX_BACKLOG_S and not _is_learner_running(home):
            message = "A turn ended over an hour ago, and the learner has not taken it up."
            yield Finding("learner", "warning", message, "Run `oncebitten learn --debug`.")


def last_capture_at(folders: Iterable[str]) -> float | None:
    """From the files' names, so that it needs no database."""
    names: list[str] = []
    for folder in folders:
        with suppress(OSError):
            names += os.listdir(folder)
    for name in sorted(names, reverse=True):
        with suppress(ValueError):
            moment = name.rpartition("-")[0] + "Z"
            return datetime.strptime(moment, "learning-%Y%m%d-%H%M%S%z").timestamp()
    return None


def _examine_database() -> Iterator[Finding]:
    """The last finding stands: a large file may take longer to verify than `doctor` waits."""
    try:
        with closing(Database()) as database:
            if not database.exists():
                yield Finding("database", "ok", "There is none yet.")
                return
            with database.write():
                pass
            yield Finding("database", "ok", f"{database.location} can be written to.")
            with database.read() as connection:
                is_file = connection.dialect.name == "sqlite"
                if is_file and connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
                    advice = "Move the file aside, then run `oncebitten learn` to build a new one."
                    yield Finding("database", "fault", f"{database.location} is damaged.", advice)
    except OncebittenError as error:
        yield Finding.of_error("database", error)
    except Exception as error:
        message = f"It could not be opened ({type(error).__name__})."
        yield Finding("database", "fault", message, "Run `oncebitten learn --debug`.")


def _is_learner_running(home: str) -> bool:
    with suppress(OSError):
        if (lock := try_lock(home)) is None:
            return True
        os.close(lock)
    return False
