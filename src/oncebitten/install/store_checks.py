"""The checks of `doctor` on the store: its folders, snapshot, database, learner and fleet."""

from __future__ import annotations

import json
import os
import shlex
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from oncebitten.browse.json_shapes import iso
from oncebitten.core.errors import OncebittenError
from oncebitten.core.files import learner_report_file
from oncebitten.curation.recover import Rebuilt, rebuild_if_damaged
from oncebitten.fleet.sync import status as sync_status
from oncebitten.fleet.sync.remote import Remote
from oncebitten.install.finding import Finding
from oncebitten.lessons.synthesis import synthesize
from oncebitten.store import fleet_files, outbox, session_records, snapshot
from oncebitten.store.database import Database
from oncebitten.store.database_faults import NO_ROOM_ERRNOS
from oncebitten.store.learner_process import try_lock
from oncebitten.store.sqlite_file import aside, backup

_MAX_BACKLOG_S = 3600
_BLOCK = b"\0" * 4096

#: The database itself waits a minute for a lock.
DATABASE_WAIT_S = 8.0
#: The tables that a person knows by their contents, each with what to do if rows are lost.
_KNOWN_AS = {
    "sessions": ("sessions", ""),
    "failures": ("failures", ""),
    "corrections": ("corrections", "correct"),
    "approvals": ("approvals", "approve"),
    "merges": ("merged errors", "merge"),
    "pattern_marks": ("invalid or stale marks", "invalidate"),
    "rules": ("rules", "rule add"),
    "joins": ("joined projects", "join"),
    "tokens": ("tokens", "token"),
}

#: Between two runs of a one-minute cron, something is always waiting.
_OVERDUE_S = 600
_LEAVE = "`oncebitten sync --leave` leaves the fleet."


# Can the hook write its captures and read its hints, and can the learner do its work?


def check_folder(folder: str) -> Finding:
    """Test a folder with a real write: neither a sandbox nor a full disk shows in its mode."""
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
        return Finding(
            "snapshot", "ok", "The hook has no lessons to read: nothing has been learned."
        )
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
    return Finding("snapshot", "ok", f"{path} is whole. The hook reads its lessons there.")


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
    """Check the learner's last run, and give its time."""
    try:
        report = json.loads(Path(learner_report_file(home)).read_bytes())
        at, error = datetime.fromtimestamp(report["at"], UTC).timestamp(), report["error"]
    except (OSError, ValueError, LookupError, TypeError, OverflowError):
        return Finding(
            "learner", "ok", "It learns when an agent's turn ends. No run is on record."
        ), None
    if error:
        advice = "It tries again when an agent's next turn ends; a scheduled job, an hour later."
        return Finding("learner", "fault", f"Its last run failed: {error}", advice), at
    if warnings := report.get("warnings"):
        said = "\n".join(map(str, warnings)) if isinstance(warnings, list) else str(warnings)
        return Finding("learner", "warning", f"Its last run ended with warnings:\n{said}"), at
    return Finding("learner", "ok", "Its last run ended well."), at


def check_backlog(home: str, now: float) -> Iterator[Finding]:
    """Warn of a backlog: a learner that is killed, or can't start, records no error."""
    with suppress(OSError):
        oldest = min(map(os.path.getmtime, session_records.due_files(home)), default=now)
        if now - oldest > _MAX_BACKLOG_S and not is_learner_running(home):
            message = "A turn ended over an hour ago, and the learner has not taken it up."
            yield Finding("learner", "warning", message, "Run `oncebitten learn --debug`.")


def last_capture_at(folders: Iterable[str]) -> float | None:
    """The latest capture's time, from the files' names, so that no database is needed."""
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


# Is the database sound? If it is damaged, have it rebuilt and say what came of that.


@dataclass(slots=True)
class Examined:
    findings: list[Finding] = field(default_factory=list)
    is_usable: bool = False
    rebuilt: Rebuilt | None = None


def check_database(home: str, now: float) -> Examined:
    examined = Examined()
    try:
        with closing(Database()) as database:
            examined.rebuilt = rebuild_if_damaged(database, now)
        state = _try_writing_in_time(home)
    except OncebittenError as error:
        return Examined([Finding.of_error("database", error)])
    except Exception as error:
        return Examined([_own_fault(error)])
    if examined.rebuilt:
        examined.findings += _account_of(examined.rebuilt)
        with suppress(OSError):  # its fault was the old database's
            os.unlink(learner_report_file(home))
    copies = [] if database.is_shared else backup.of_deleted(database.location)
    if database.exists() or not copies:
        examined.findings.append(state)
    examined.findings += (_way_back(database, copy) for copy in copies)
    for folder in () if database.is_shared else aside.folders(database.location):
        advice = "`forget` and `redact --stored` do not clean it. Delete it once you miss nothing."
        if aside.is_recovered(folder):
            advice = "Its lessons were all recovered. Delete it, or the next `forget` will."
        message = f"A damaged database is kept in {folder}."
        examined.findings.append(Finding("database", "warning", message, advice))
    examined.is_usable = state.status == "ok"
    return examined


def _way_back(database: Database, copy: str) -> Finding:
    path = database.location
    # The other database's log and backup must not be applied to the restored one.
    strays = [f"{path}-wal", f"{path}-shm", *{backup.path_of(path)} - {copy}]
    command = f"{shlex.join(['rm', '-f', *strays])} && {shlex.join(['mv', copy, path])}"
    message = f"It was deleted, but a backup is in {copy}."
    advice = f"To go back to that, stop your agents and run `{command} && oncebitten learn`."
    if database.exists():
        message = f"It was deleted and begun anew. A backup of the earlier one is in {copy}."
        advice += (
            " That drops the corrections and rules made since. Do it before any `forget`, `prune` "
            "or `redact --stored`, which delete the backup."
        )
    return Finding("database", "warning", message, f"{advice}\nIf you don't want it, delete it.")


def _account_of(rebuilt: Rebuilt) -> list[Finding]:
    def listed(counts: dict[str, int]) -> str:
        parts = [f"{word}: {counts[n]:,}" for n, (word, _) in _KNOWN_AS.items() if counts[n] > 0]
        return ", ".join(parts) or "nothing"

    gained = {name: rebuilt.stored[name] - rebuilt.salvaged[name] for name in _KNOWN_AS}
    lines = [
        "It was damaged. It has been set aside, and a new one built.",
        f"Read from the old file and its backup: {listed(rebuilt.salvaged)}.",
        f"Added from captures and transcripts: {listed(gained)}.",
        f"Transcripts read again: {rebuilt.transcripts_read:,}; "
        f"no longer there: {rebuilt.transcripts_gone:,}.",
    ]
    said = [("\n".join(lines), "")]
    if lost := [_KNOWN_AS[name] for name in _KNOWN_AS if name in rebuilt.incomplete]:
        commands = ", ".join(f"`{command}`" for _, command in lost if command)
        advice = "What no backup, file or transcript holds is lost. "
        advice += "`oncebitten sync` reads reports again."
        advice += f" Repeat what you miss with {commands}." if commands else ""
        said.append((f"Not all of these could be read: {', '.join(w for w, _ in lost)}.", advice))
    elif rebuilt.incomplete:
        said.append((f"Only bookkeeping lost rows: {', '.join(rebuilt.incomplete)}.", ""))
    if not rebuilt.knows_forgotten:
        message = "The record of what you had forgotten is lost, so no transcript was read."
        said.append((message, "`oncebitten learn` reads them, and brings all of that back."))
    return [Finding("database", "warning", *one) for one in said]


def _try_writing_in_time(home: str) -> Finding:
    findings: list[Finding] = []
    examiner = threading.Thread(target=lambda: findings.append(_try_writing()), daemon=True)
    examiner.start()
    examiner.join(DATABASE_WAIT_S)
    if findings:
        return findings[0]
    if is_learner_running(home):
        return Finding("database", "warning", "The learner is using it.", "Try again in a minute.")
    message = f"It gave no answer in {DATABASE_WAIT_S:.0f} s: it is locked, or out of reach."
    advice = "End the program that is writing to it, or check ONCEBITTEN_DATABASE_URL."
    return Finding("database", "fault", message, advice)


def _try_writing() -> Finding:
    try:
        with closing(Database()) as database:
            if not database.exists():
                return Finding("database", "ok", "There is none yet.")
            with database.write():
                return Finding("database", "ok", f"{database.location} can be written to.")
    except OncebittenError as error:
        return Finding.of_error("database", error)
    except Exception as error:
        return _own_fault(error)


def _own_fault(error: Exception) -> Finding:
    message = f"It could not be opened ({type(error).__name__})."
    return Finding("database", "fault", message, "Run `oncebitten learn --debug`.")


# Is this host in step with its fleet? Told from the last exchange, without the network.


def check_fleet(home: str, now: float, *, can_read: bool) -> Iterator[Finding]:
    """Check this host's sync, if it is in a fleet. `can_read`: the database is known to answer."""
    status = sync_status.read(home)
    try:
        remote = Remote.from_environment()
    except OncebittenError as error:
        yield Finding.of_error("fleet", error)
        return
    if not (remote or status.url):
        return
    if remote is None:
        message = (
            f"This host takes lessons from {status.url}, but ONCEBITTEN_SERVER_URL is not set."
        )
        yield Finding("fleet", "warning", message, f"Set it wherever agents run. {_LEAVE}")
    elif remote.url != status.url:
        message = f"Nothing has been exchanged with {remote.url} yet."
        yield Finding("fleet", "warning", message, "Run `oncebitten sync`.")
        return
    if status.faults:
        said = "\n".join(status.faults)
        yield Finding("fleet", "warning", f"The last exchange ended with warnings:\n{said}")
    yield _check_snapshot(home, status)
    if can_read:
        with suppress(OncebittenError), closing(Database()) as database:
            yield from _check_outbox(database, now, has_faults=bool(status.faults))


def _check_snapshot(home: str, status: sync_status.Status) -> Finding:
    path = snapshot.path_in(home, fleet_files.SNAPSHOT)
    if not (status.pulled_at and os.path.lexists(path)):
        message = "The fleet's lessons have not been fetched."
        return Finding("fleet", "warning", message, "Run `oncebitten sync`.")
    try:
        with snapshot.Snapshot(home, fleet_files.SNAPSHOT) as known:
            known.verify()
    except (OncebittenError, OSError):
        return Finding(
            "fleet", "fault", f"{path} is damaged.", "Delete it, and run `oncebitten sync`."
        )
    message = f"The fleet's lessons are as {status.url} had them at {iso(status.pulled_at)}."
    return Finding("fleet", "ok", message)


def _check_outbox(database: Database, now: float, *, has_faults: bool) -> Iterator[Finding]:
    if database.is_shared:
        message = "This host writes to PostgreSQL itself, so it sends nothing to the server."
        yield Finding("fleet", "ok", message, "That database must be the server's own.")
    elif database.exists():
        with database.read() as connection:
            backlog = outbox.backlog(connection)
        if backlog.since is None:
            yield Finding("fleet", "ok", "Nothing is waiting to be sent.")
            return
        is_stuck = has_faults or backlog.refusals or now - backlog.since > _OVERDUE_S
        lines = [
            f"Waiting to be sent since {iso(backlog.since)}: sessions, {backlog.sessions:,}; "
            f"corrections and marks, {backlog.others:,}.",
            *(f"Refused, {number:,}: {reason}." for reason, number in backlog.refusals.items()),
        ]
        advice = "They are kept until the server takes them. `oncebitten sync` tries again."
        if backlog.refusals:
            advice = "They are tried again each hour, with another token, and by `sync --resend`."
        yield Finding("fleet", "warning" if is_stuck else "ok", "\n".join(lines), advice)
