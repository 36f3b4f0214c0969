"""What a host last saw of the capture files in one folder."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from oncebitten.core.text import clean
from oncebitten.store.sql import Reader, each_row, rows, rows_among, sqlite_of

_FILES = "SELECT path, stamp, failure_id FROM capture_files WHERE host = :host"
_ADVISING = """
    SELECT path, failure_id, is_trusted FROM capture_files CROSS JOIN failures
    WHERE host = :host AND id = failure_id AND file = path AND source = 'project'
        AND (suggestion <> '' OR id IN (SELECT detail FROM verdicts WHERE kind = 'correction'))"""
_CORRECTED = """
    SELECT path FROM verdicts CROSS JOIN capture_files
    WHERE kind = 'correction' AND failure_id = detail AND host || '' = :host"""


class IndexedFile(NamedTuple):
    path: str
    #: Its size and time when it was read.
    stamp: str
    failure_id: str


class KnownFolder:
    """With no connection, nothing is known."""

    def __init__(self, connection: Reader | None, host: str, path: str) -> None:
        self._connection = connection if clean(path) == path else None
        self._host, self._start = host, path.rstrip(os.sep) + os.sep
        self.key = folder_key(host, path)

    def note(self) -> str:
        """The note that was saved when the folder was last indexed."""
        return source_stamp(self._connection, self.key) if self._connection else ""

    def files(self, among: Iterable[str] | None = None) -> Iterator[IndexedFile]:
        return map(IndexedFile._make, self._rows(_FILES, among))

    def names(self) -> set[str]:
        """As one text, which for a large folder is several times as quick as its `files`."""
        joined = (
            "group_concat" if self._connection and sqlite_of(self._connection) else "string_agg"
        )
        name = f"substr(path, {len(self._start) + 1})"
        query = f"""
            SELECT {joined}({name}, '/') FROM capture_files
            WHERE host = :host AND {name} NOT LIKE '%/%'"""
        return {name for row in self._below(query) if row[0] for name in row[0].split("/")}

    def advising(self, among: Iterable[str] | None = None) -> dict[str, tuple[str, bool]]:
        """The files that give advice in a project, each with its failure's id and its trust."""
        return {row[0]: (row[1], bool(row[2])) for row in self._rows(_ADVISING, among)}

    def corrected(self) -> list[str]:
        found = rows(self._connection, _CORRECTED, host=self._host) if self._connection else ()
        return [row[0] for row in found if self.holds(row[0])]

    def last_by_name(self, count: int) -> list[str]:
        return [row[0] for row in self._rows(_FILES, None, f"ORDER BY path DESC LIMIT {count:d}")]

    def holds(self, path: str) -> bool:
        return path.startswith(self._start) and os.sep not in path[len(self._start) :]

    def _rows(
        self, query: str, among: Iterable[str] | None, rest: str = ""
    ) -> Iterable[Sequence[Any]]:
        if not self._connection:
            return ()
        if among is not None:
            query, inside = f"{query} AND path IN :among", filter(self.holds, among)
            return rows_among(self._connection, query, inside, host=self._host)
        return (row for row in self._below(query, rest) if self.holds(row[0]))

    def _below(self, query: str, rest: str = "") -> Iterable[Sequence[Any]]:
        if not self._connection:
            return ()
        path = "path" if sqlite_of(self._connection) else 'path COLLATE "C"'
        query = f"{query} AND {path} > :start AND {path} < :end {rest}"
        end = self._start[:-1] + chr(ord(os.sep) + 1)
        return each_row(self._connection, query, host=self._host, start=self._start, end=end)


def folder_key(host: str, path: str) -> str:
    return clean(f"captures:{host}:{path}")


def source_stamp(connection: Reader, key: str) -> str:
    found = rows(connection, "SELECT stamp FROM sources WHERE path = :key", key=key)
    return found[0][0] if found else ""


def at_paths(connection: Reader, host: str, paths: Iterable[str]) -> dict[str, IndexedFile]:
    found = rows_among(connection, f"{_FILES} AND path IN :among", paths, host=host)
    return {row[0]: IndexedFile(*row) for row in found}


def of_failures(connection: Reader, host: str, ids: Iterable[str]) -> list[IndexedFile]:
    # The `||` stops SQLite from using the host's index, and so scanning all of its files.
    query = _FILES.replace("host =", "host || '' =") + " AND failure_id IN :among"
    return [IndexedFile(*row) for row in rows_among(connection, query, ids, host=host)]
