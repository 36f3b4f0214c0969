"""Take text that was removed from the tables out of every other place that held it.

The removal leaves a note in its own transaction, and the note goes last. So whichever command
comes after one that was killed finishes the work.
"""

from __future__ import annotations

from contextlib import suppress

from sqlalchemy import select

from oncebitten.core.errors import OncebittenError
from oncebitten.lessons.publish.files import republish
from oncebitten.lessons.synthesis import synthesize
from oncebitten.store import notes, places, snapshot_rows
from oncebitten.store.database import Database
from oncebitten.store.schema import upload_counts
from oncebitten.store.snapshot_copies import catch_up, drop_snapshot_drafts
from oncebitten.store.sqlite_file import aside


def erase(database: Database, now: float, warnings: list[str]) -> None:
    """Adds a warning for each published file or damaged database that may still hold the text."""
    owed = notes.read_note(database, "unerased")
    synthesize(database, now)
    warnings += republish(database)
    if owed:
        drop_snapshot_drafts()
        places.drop_all()
        database.scrub()
        for folder in () if database.is_shared else aside.delete_recovered(database.location):
            warnings.append(
                f"the damaged database in {folder} may still hold what was removed. "
                "Delete that folder once you miss nothing."
            )
        notes.settle_note(database, "unerased", owed)


def erase_for_hosts(database: Database) -> None:
    """Take out of a server's snapshot what its hosts have forgotten or redacted.

    An upload only replaces sessions, and does not say why.
    """
    with database.read() as connection:
        has_hosts = connection.scalar(select(upload_counts.c.host).limit(1)) is not None
    if has_hosts:
        with database.derive() as connection:
            snapshot_rows.drop_history(connection)
        catch_up(database)


def erase_if_owed(database: Database, now: float) -> None:
    """For a command that is about something else. If this fails, the next one tries again."""
    if notes.read_note(database, "unerased"):
        with suppress(OncebittenError, OSError):
            erase(database, now, [])
