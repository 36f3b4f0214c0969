"""Catch up with a store that is read-only to this process, as in an agent's sandbox.

What a command does before it reads (migrate, index, score) is done to a private copy, so that it
gives the answers that it would give outside.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory

from oncebitten.core.files import home_folder
from oncebitten.core.skipped import Skipped
from oncebitten.ingest.captures.index import index_captures
from oncebitten.lessons.synthesis import redo_touched, refresh, rescore_if_old
from oncebitten.store.database import Database
from oncebitten.store.sqlite_file import read_only


def is_needed(database: Database) -> bool:
    return read_only.is_read_only(home_folder()) or database.is_read_only()


@contextmanager
def caught_up(database: Database, now: float, *, is_scored: bool) -> Iterator[list[Skipped]]:
    """Only for a command's own process, since it changes ONCEBITTEN_HOME while it lasts.

    Nothing may index captures meanwhile: they are known by their paths in the real home.
    """
    database.work_on_copy()
    skipped = index_captures(database, now).skipped
    if not database.exists():
        yield skipped
    elif read_only.temporary_folder():
        with _writable_home():
            refresh(database, now)
            if is_scored:
                rescore_if_old(database, now)
            yield skipped
    else:  # with no place for a new snapshot, the advice is the hook's as it stands
        if not database.is_shared:
            with database.derive() as connection:
                redo_touched(connection, now)
        yield skipped


@contextmanager
def _writable_home() -> Iterator[None]:
    """A folder of links to all that is in the home. A new snapshot replaces only its link."""
    home, given = home_folder(), os.environ.get("ONCEBITTEN_HOME")
    with TemporaryDirectory(prefix="oncebitten-") as folder:
        with suppress(FileNotFoundError):
            for name in os.listdir(home):
                if not name.endswith(".lock"):
                    os.symlink(os.path.join(home, name), os.path.join(folder, name))
        os.environ["ONCEBITTEN_HOME"] = folder
        try:
            yield
        finally:
            del os.environ["ONCEBITTEN_HOME"]
            os.environ.update({} if given is None else {"ONCEBITTEN_HOME": given})
