"""Why a database can't be used, in words. It needs no SQLAlchemy."""

from __future__ import annotations

import errno
import os
import re
import sqlite3
from collections.abc import Callable, Collection
from typing import Any

from oncebitten.core.errors import NoRoomError, OncebittenError
from oncebitten.store.migrations import BASELINE

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
#: SQLite gives the last two for a quota, and for the index that even a reader must write.
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)
NO_ROOM_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class RefusedError(OncebittenError):
    """The store must be left as it is."""


class DamagedError(RefusedError):
    def __init__(self, location: str, evidence: str = "part of it can't be read") -> None:
        super().__init__(
            f"the database {location} is damaged: {evidence}.\n"
            "It is left as it is. Run `oncebitten doctor` to set it aside and rebuild it."
        )


class _GarbledError(sqlite3.DatabaseError):
    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


def stored_json(loads: Callable[[str], Any], text: str) -> Any:
    """Parse stored JSON. SQLite keeps no checksums, so damage inside a value shows only here."""
    try:
        return loads(text)
    except ValueError:
        raise _GarbledError from None


def check_revision(
    location: str, tables: Collection[str], revisions: Collection[object], latest: str
) -> None:
    """Raise unless the database is empty, or this version can bring it up to date."""
    if tables and "session_learnings" not in tables:
        raise RefusedError(
            f"{location} holds another program's tables.\n"
            "Nothing was changed. Set ONCEBITTEN_DATABASE_URL to a database of oncebitten's own."
        )
    if not all(re.fullmatch("(?!0000)[0-9]{4}", str(r)) and str(r) <= latest for r in revisions):
        raise RefusedError(
            f"{location} was written by a newer version of oncebitten.\n"
            "Nothing was changed. Upgrade oncebitten to use it."
        )
    if any(str(revision) < BASELINE for revision in revisions):
        raise RefusedError(
            f"{location} was written by a version of oncebitten from before 0.1.0.\n"
            "Nothing was changed. Open it once with 0.1.0, which brings it up to date."
        )


def is_damage(cause: BaseException | None) -> bool:
    """Whether the error means corruption, and not a lock, a permission or a full disk."""
    return isinstance(cause, sqlite3.Error) and (
        getattr(cause, "sqlite_errorcode", 0) & 0xFF in _DAMAGE
        or str(cause).startswith("Could not decode to UTF-8")
    )


def is_lack_of_room(cause: BaseException | None) -> bool:
    return (
        getattr(cause, "sqlite_errorcode", 0) in _NO_ROOM
        or getattr(cause, "errno", 0) in NO_ROOM_ERRNOS
        or getattr(cause, "sqlstate", "") == "53100"
    )


def worded(location: str, cause: BaseException | None) -> OncebittenError:
    """Turn an error from the driver or the system into one for the user."""
    if is_damage(cause):  # SQLite's own message may quote what is stored
        return DamagedError(location)
    reason = getattr(cause, "strerror", None) or str(cause).partition("\n")[0]
    kind = NoRoomError if is_lack_of_room(cause) else OncebittenError
    if kind is NoRoomError:
        next_step = "Free some disk space, then try again."
    elif "locked" in reason:
        next_step = "Another process is writing to it; try again when that has ended."
    elif os.environ.get("ONCEBITTEN_DATABASE_URL"):
        next_step = "Check ONCEBITTEN_DATABASE_URL, and that you can reach it and write to it."
    else:
        next_step = "Check that you can write to it, or set ONCEBITTEN_HOME to another folder."
    return kind(
        f"can't use the database {location}: {reason}.\n"
        f"What was already stored is unchanged. {next_step}"
    )
