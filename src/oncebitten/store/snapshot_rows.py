"""The snapshot as rows, each with the version that last changed it. Files are copies of these.

A file is replaced only after the commit, so one that is behind or spoilt catches up at the next
refresh. A full rebuild starts a new line of versions: every copy is then made anew, and so keeps no
text that was removed.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable
from hashlib import blake2b
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from oncebitten.store.database import upsert
from oncebitten.store.schema import snapshot_entries, snapshot_versions
from oncebitten.store.snapshot_writer import GONE, Entries
from oncebitten.store.sql import in_lists, rows_among

#: The project id of an entry that every host needs.
FOR_ALL = 0
#: A copy that is more versions behind than this is made anew.
_VERSIONS_KEPT = 100_000
_ROWS_AT_ONCE = 5000
_GONE = GONE.decode()
_ENTRY, _VERSION = snapshot_entries.c, snapshot_versions.c
_LATEST = select(_VERSION.name).order_by(_VERSION.number.desc()).limit(1)
_CONTENT = select(_ENTRY.content).where(_ENTRY.id == bindparam("id"))


def id_of(name: str) -> int:
    """A key may be too long for an index, and holds a character that PostgreSQL refuses."""
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest(), signed=True)


def as_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def latest_version(connection: Connection) -> str:
    """Empty until there is a snapshot."""
    return connection.scalar(_LATEST) or ""


def save(connection: Connection, entries: Iterable[tuple[str, int, Any]], *, anew: bool) -> None:
    """Make a version of those that differ. Each is a key, its project's id, and a value or None.

    With `anew` they are all that there is, and no copy of an earlier version can be amended.
    """
    number, is_changed = _next_number(connection), anew
    if anew:
        connection.execute(snapshot_entries.delete())
    for some in in_lists(entries):
        ids, rows = [id_of(key) for key, _, _ in some], []
        query = "SELECT id, project_id, content FROM snapshot_entries WHERE id IN :among"
        before = {row[0]: row[1:] for row in rows_among(connection, query, () if anew else ids)}
        for key_id, (key, project_id, value) in zip(ids, some, strict=True):
            had_it, old = before.get(key_id, (project_id, _GONE))
            if (content := as_json(value)) != old:
                # Whoever was sent an entry must hear what becomes of it.
                told = had_it if value is None or had_it == project_id else FOR_ALL
                row = {"id": key_id, "version": number, "project_id": told}
                rows.append(row | {"key": as_json(key), "content": content})
        upsert(connection, snapshot_entries, rows)
        is_changed = is_changed or bool(rows)
    if is_changed:
        _add_version(connection, number, 0 if anew else _VERSIONS_KEPT)


def drop_history(connection: Connection) -> None:
    """Drop the keys of removed entries, and have every copy made anew. Within `derive`."""
    if connection.scalar(select(_VERSION.number).offset(1).limit(1)):
        connection.execute(snapshot_entries.delete().where(_ENTRY.content == _GONE))
        _add_version(connection, _next_number(connection), 0)


def _next_number(connection: Connection) -> int:
    return (connection.scalar(select(func.max(_VERSION.number))) or 0) + 1


def _add_version(connection: Connection, number: int, earlier_kept: int) -> None:
    # Its random half tells it from a version of a store that was restored, or is another.
    name = f"{number:08x}{os.urandom(4).hex()}"
    connection.execute(snapshot_versions.delete().where(_VERSION.number < number - earlier_kept))
    connection.execute(snapshot_versions.insert().values(number=number, name=name))


def get(connection: Connection, key: str) -> Any:
    return msgspec.json.decode(connection.scalar(_CONTENT, {"id": id_of(key)}) or _GONE)


def all_entries(connection: Connection, project_ids: Collection[int] | None = None) -> Entries:
    return _entries(connection, _ENTRY.content != _GONE, project_ids)


def changes_since(
    connection: Connection, version: str, project_ids: Collection[int] | None = None
) -> Entries | None:
    """None if that is no version that can be amended. Ask for the `latest_version` first."""
    number = connection.scalar(select(_VERSION.number).filter_by(name=version))
    return None if number is None else _entries(connection, _ENTRY.version > number, project_ids)


def _entries(
    connection: Connection, where: ColumnElement[bool], project_ids: Collection[int] | None
) -> Entries:
    query = select(_ENTRY.key, _ENTRY.content).where(where)
    if project_ids is not None:
        query = query.where(_ENTRY.project_id.in_([FOR_ALL, *project_ids]))
    for key, content in connection.execute(query.execution_options(yield_per=_ROWS_AT_ONCE)):
        yield msgspec.json.decode(key), content.encode()
