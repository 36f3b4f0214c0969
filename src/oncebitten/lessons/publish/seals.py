"""Tell that a published file is up to date, without wording it or reading it.

A file's *seal* is a hash of all that it was worded from, of the code that worded it, and of its
stamp once it was written. Without its seal a file is worded again, and nothing is lost.
"""

from __future__ import annotations

import hashlib
from collections.abc import Container
from functools import cache
from pathlib import Path

import oncebitten
from oncebitten.lessons.publish.marked_files import stamp_of
from oncebitten.store.database import Database
from oncebitten.store.notes import HostNotes


class Seals:
    """This host's. Use it under the lock of the published files."""

    def __init__(self, database: Database) -> None:
        self._notes = HostNotes(database, "seals", str)
        self._seals = self._notes.read()

    def holds(self, path: str, basis: str) -> bool:
        return self._seals.get(path) == _seal(basis, stamp_of(path))

    def set(self, path: str, basis: str, stamp: str) -> None:
        if stamp:
            self._seals[path] = _seal(basis, stamp)

    def save(self, paths: Container[str]) -> None:
        """Keep those of these files."""
        self._notes.write({path: seal for path, seal in self._seals.items() if path in paths})


def _seal(basis: str, stamp: str) -> str:
    sealed = f"{_code()} {stamp} {basis}".encode(errors="backslashreplace")
    return hashlib.sha256(sealed).hexdigest()[:24]


@cache
def _code() -> str:
    """The version is not enough: in an install from a repository, the wording changes alone."""
    stamps = sorted(stamp_of(str(one)) for one in Path(oncebitten.__file__).parent.rglob("*.py"))
    return hashlib.sha256(" ".join([oncebitten.__version__, *stamps]).encode()).hexdigest()
