"""The snapshot in the database, from which each host that shares it takes its copy."""

from __future__ import annotations

import zlib
from collections.abc import Iterator

from sqlalchemy import Connection, select

from oncebitten.store.schema.knowledge import snapshot_parts
from oncebitten.store.snapshot import version_in

_PART_BYTES = 1 << 20
_VERSION = select(snapshot_parts.c.version).filter_by(number=0)


def version(connection: Connection) -> str:
    return connection.scalar(_VERSION) or ""


def save(connection: Connection, content: bytes) -> None:
    if version(connection) != version_in(content):
        packed = zlib.compress(content, 1)
        parts = (packed[at : at + _PART_BYTES] for at in range(0, len(packed), _PART_BYTES))
        rows = [{"number": number, "content": part} for number, part in enumerate(parts)]
        connection.execute(snapshot_parts.delete())
        connection.execute(snapshot_parts.insert().values(version=version_in(content)), rows)


def pieces(connection: Connection) -> Iterator[bytes]:
    """The snapshot, a little at a time."""
    unpacker = zlib.decompressobj()
    for part in connection.scalars(select(snapshot_parts.c.content).order_by("number")):
        while part:
            yield unpacker.decompress(part, _PART_BYTES)
            part = unpacker.unconsumed_tail
    yield unpacker.flush()
