"""Set a damaged database aside, and make another from its rows, its backup and the sources.

Rows come from the damaged file where they can be read, and else from the backup. Then the capture
files are read again, and only those transcripts that the store had learned from: nobody gave leave
to read the others.

If both files lack them, a report's session needs `sync` again, and a token or a verdict is lost,
unless it is a correction in a capture's file or is in an export.
"""

from __future__ import annotations

import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select

from oncebitten.config.origin import project_at
from oncebitten.core.errors import OncebittenError
from oncebitten.core.workers import worker_count
from oncebitten.ingest.costs.audit import hourly_findings
from oncebitten.ingest.intake import ingest
from oncebitten.ingest.transcripts.learn import learn
from oncebitten.lessons.synthesis import synthesize
from oncebitten.store import migrations as schema
from oncebitten.store import origins, refill, sessions, verdicts
from oncebitten.store import schema as store_schema
from oncebitten.store.database import Database, url_of
from oncebitten.store.database_faults import RefusedError, check_revision
from oncebitten.store.old_fixes import take_apart_old_fixes
from oncebitten.store.schema import overspends
from oncebitten.store.sqlite_file import admission, aside, backup, spare
from oncebitten.store.sqlite_file.salvage import open_backup, open_damaged

#: If none of these lost a row, the damaged file is of no further use.
_VALUABLE = {"projects", "sessions", "failures", *backup.MIRRORED} - {"store_notes"}


@dataclass(frozen=True, slots=True)
class Rebuilt:
    old_file: str
    #: Rows by table: those that were read from the old file or its backup, and all there are now.
    salvaged: dict[str, int]
    stored: dict[str, int]
    #: The tables of which not all could be read.
    incomplete: list[str]
    transcripts_read: int
    transcripts_gone: int
    #: If not, no transcript is read: that would undo `forget`.
    knows_forgotten: bool


def rebuild_if_damaged(database: Database, now: float) -> Rebuilt | None:
    """Rebuild a damaged SQLite store, which must not have been opened.

    Raises RefusedError for one that must be left as it is.
    """
    path = database.location
    if database.is_shared or not database.exists():
        return None
    if not (os.path.lexists(admission.note_of(path)) or aside.is_damaged(path)):
        return None
    try:
        with admission.file_lock(path):
            # Another `doctor` may have been first, or a person may have put a backup there.
            is_due = aside.is_unfinished(path) or _begin_if_damaged(path, now)
            rebuilt = _rebuild(path, aside.move(path), now) if is_due else None
            shutil.rmtree(_draft_folder(path), ignore_errors=True)
            aside.lift_note(path)
    except RefusedError:
        raise
    except (OSError, sqlite3.Error, OncebittenError) as error:
        cause = error.strerror if isinstance(error, OSError) else str(error).partition("\n")[0]
        raise OncebittenError(
            f"{path} is damaged, and could not be rebuilt: {str(cause).rstrip('.')}.\n"
            "The old file is kept. Mend that, then run `oncebitten doctor` again."
        ) from None
    return rebuilt


def _begin_if_damaged(path: str, now: float) -> bool:
    if not (os.path.exists(path) and aside.is_damaged(path)):
        return False
    if not aside.is_ours(path):
        raise RefusedError(
            f"{path} is no database, and shows no sign of having been one of ours.\n"
            "It is left where it is. Check ONCEBITTEN_DATABASE_URL, or move the file yourself."
        )
    with open_damaged(path) as damaged, open_backup(backup.path_of(path)) as copy:
        numbered = [one for one in damaged.revisions() + copy.revisions() if str(one).isdecimal()]
        check_revision(path, (), numbered, schema.REVISION)
    aside.begin(path, now)
    return True


def _rebuild(path: str, old: str, now: float) -> Rebuilt:
    """Build the new database in a separate folder, so that no one sees it until it is complete."""
    shutil.rmtree(_draft_folder(path), ignore_errors=True)
    draft = os.path.join(_draft_folder(path), os.path.basename(old))
    try:
        with closing(Database(url_of(draft))) as database:
            rebuilt = _fill(database, path, old, now)
            database.scrub()
        if _VALUABLE.isdisjoint(rebuilt.incomplete):
            aside.mark_recovered(old)
        aside.put_in_place(draft, path)
        if os.path.exists(backup.path_of(draft)):  # there may have been no room for it
            backup.install(backup.path_of(draft), path)
    finally:
        shutil.rmtree(_draft_folder(path), ignore_errors=True)
    return rebuilt


def _fill(database: Database, path: str, old: str, now: float) -> Rebuilt:
    kept, outdated = spare.read(path), backup.outdated_tables(path)
    with (
        open_damaged(old) as damaged,
        open_backup(backup.path_of(path)) as copy,
        database.write() as connection,
    ):
        broken = refill.refill(connection, damaged, copy, outdated, project_at)
        take_apart_old_fixes(connection)
        origins.realign(connection)
        salvaged = refill.row_counts(connection)
        verdicts.add_forgotten(connection, kept.forgotten if kept else ())
        # The hook's session records are noted there too, under a host's name.
        sources = {*sessions.stamps(connection), *(kept.sources if kept else ())}
        transcripts = [Path(one) for one in sorted(sources) if os.path.isabs(one)]
        with ingest(connection, now, is_regrouped=True) as intake:
            # No transcript shows these again, since its spending is stored already.
            overspent = set(connection.scalars(select(overspends.c.session_id)))
            intake.renew_failures(hourly_findings(connection, overspent))
            intake.touched.update(connection.scalars(select(store_schema.sessions.c.id)))
    # A command that was killed before it reached the backup did not reach the spare either.
    knows_forgotten = "forgotten" not in broken or (bool(kept) and "forgotten" not in outdated)
    # A client may since have compressed one.
    transcripts = list(
        dict.fromkeys(one if one.exists() else Path(f"{one}.zst") for one in transcripts)
    )
    present = list(filter(os.path.isfile, transcripts))
    files = present if knows_forgotten else []
    learn(database, files, now, workers=worker_count())
    synthesize(database, now)
    with database.read() as connection:
        stored = refill.row_counts(connection)
    gone = len(transcripts) - len(present)
    return Rebuilt(old, salvaged, stored, sorted(broken), len(files), gone, knows_forgotten)


def _draft_folder(path: str) -> str:
    return f"{os.path.realpath(path)}.rebuilding"
