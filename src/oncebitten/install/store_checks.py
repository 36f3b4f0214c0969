"""Can the hook write its captures and read its hints, and can the learner do its work?"""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from oncebitten.errors import OncebittenError
from oncebitten.install.finding import Finding
from oncebitten.pipeline.lessons.synthesis import synthesize
from oncebitten.store import session_records, snapshot
from oncebitten.store.database import Database
from oncebitten.store.database_faults import NO_ROOM_ERRNOS
from oncebitten.store.home import learner_report_file
from oncebitten.store.learner_lock import try_lock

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
            if error.errno in NO_ROOM_ERRNOS
            else "Check its owner and mode. If the client runs in a sandbox, let it write there."
        )
        return Finding("folder", "fault", f"Can't write to {folder}: {error.strerror}.", advice)
    return Finding("folder", "ok", f"{folder} can be written to.")


def check_snapshot(home: str, now: float, *, can_rebuild: bool) -> Finding:
    path = snapshot.path_in(home)
    if not os.path.lexists(path):
        return Finding("snapshot", "ok", "There is none yet: nothing has been learned.")
    try:
        with snapshot.Snapshot(home) as known:
            known.verify()
    except OncebittenError as error:
        if not can_rebuild:
            return Finding.of_error("snapshot", error)
        return _rebuild_snapshot(path, now)
    except OSError as error:
        advice = "Remove it, then run `oncebitten learn`."
        return Finding("snapshot", "fault", f"Can't read {path}: {error.strerror}.", advice)
    return Finding("snapshot", "ok", f"{path} is whole.")


def _rebuild_snapshot(path: str, now: float) -> Finding:
    try:
        with closing(Database()) as database:
            with snapshot.Snapshot(os.path.dirname(path)) as known:
                if refusal := known.refusal_if_newer():
                    raise OncebittenError(refusal)
            os.unlink(path)
            synthesize(database, now)
    except (OncebittenError, OSError) as error:
        return Finding.of_error("snapshot", error)
    return Finding("snapshot", "warning", f"{path} was damaged, and has been made again.")


def check_learner(home: str) -> tuple[Finding, float | None]:
    """With the time of its last run."""
    try:
        report = json.loads(Path(learner_report_file(home)).read_bytes())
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
        if now - oldest > _MAX_BACKLOG_S and not is_learner_running(home):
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


def is_learner_running(home: str) -> bool:
    with suppress(OSError):
        if (lock := try_lock(home)) is None:
            return True
        os.close(lock)
    return False
