"""Is the database sound? If it is damaged, have it rebuilt and say what came of that."""

from __future__ import annotations

import os
import threading
from contextlib import closing, suppress
from dataclasses import dataclass, field

from oncebitten.errors import OncebittenError
from oncebitten.install.finding import Finding
from oncebitten.install.store_checks import is_learner_running
from oncebitten.pipeline.upkeep.rebuilding import Rebuilt, rebuild_if_damaged
from oncebitten.store.database import Database
from oncebitten.store.home import learner_report_file
from oncebitten.store.sqlite_file import aside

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
    "tokens": ("tokens", "token"),
}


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
    examined.findings.append(state)
    for folder in () if database.is_shared else aside.folders(database.location):
        advice = "`forget` and `redact --stored` do not clean it. Delete it once you miss nothing."
        if aside.is_recovered(folder):
            advice = "Its lessons were all recovered. Delete it, or the next `forget` will."
        message = f"A damaged database is kept in {folder}."
        examined.findings.append(Finding("database", "warning", message, advice))
    examined.is_usable = state.status == "ok"
    return examined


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
