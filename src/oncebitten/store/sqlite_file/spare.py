"""A file beside the database that lists its sources and forgotten ids, for a rebuild.

That is which transcripts it had leave to read, and what must not come back from them. Unlike the
backup, it names the latest transcripts too, and is small enough to be kept on a disk that is full.
"""

from __future__ import annotations

import os
from contextlib import suppress

import msgspec
from sqlalchemy import Connection

from oncebitten.core.durable_files import write_durably
from oncebitten.store.sql import each_row


class Spare(msgspec.Struct):
    sources: list[str]
    forgotten: list[str]


def keep(path: str, connection: Connection) -> None:
    """Update the spare if it has changed. The caller holds the file's lock."""
    queries = "SELECT path FROM sources", "SELECT target FROM verdicts WHERE kind = 'forgotten'"
    spare = Spare(*(sorted(row[0] for row in each_row(connection, query)) for query in queries))
    if spare != (old := read(path)):
        try:
            write_durably(_beside(path), msgspec.json.encode(spare))
        except OSError:
            if old and old.forgotten != spare.forgotten:  # it would undo a `forget`
                with suppress(OSError):
                    os.unlink(_beside(path))


def read(path: str) -> Spare | None:
    try:
        with open(_beside(path), "rb") as file:
            return msgspec.json.decode(file.read(), type=Spare)
    except (OSError, ValueError, msgspec.DecodeError):
        return None


def _beside(path: str) -> str:
    return f"{path}.spare"
