"""Write a snapshot, whole or only its changes. One process at a time: the caller holds a lock.

Each step replaces one file, and a reader between any two steps has a whole version.
"""

from __future__ import annotations

import os
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate, chain, pairwise
from math import isqrt
from typing import Any

import msgspec
from msgspec import Raw
from msgspec.json import encode

from oncebitten.core.errors import OncebittenError
from oncebitten.core.files import write_whole
from oncebitten.store.snapshot import (
    BASE_KEY,
    HEAD_BYTES,
    MAGIC,
    WORD,
    Snapshot,
    Table,
    changes_of,
    hash_of,
    path_in,
)

#: Keys, each with its value in JSON.
Entries = Iterable[tuple[str, bytes]]
#: Among changes, the value of an entry that is gone.
GONE = b"null"

#: In the changes, the size and time of the base as it was written.
_STAMP_KEY = "\0stamp"
#: The changes are folded in once they outgrow the geometric mean of this and the base. Rewriting
#: them at every turn then costs about as much as rewriting the base now and then.
_TURN_BYTES = 8192
#: A table is laid out anew once its buckets hold more entries than this.
_CROWDED = 4
_PIECE_BYTES, _BLOCKS_AT_ONCE = 1 << 18, 1000
#: Decodes a bucket's keys, and leaves its values as JSON.
raw_bucket = msgspec.json.Decoder(dict[str, Raw]).decode


def write(home: str, entries: Mapping[str, Any]) -> None:
    """A snapshot of plain data, which is no store's."""
    replace(home, "snapshot", table_of(encoded(entries), os.urandom(8).hex()))


def encoded(entries: Mapping[str, Any]) -> Entries:
    return ((key, encode(value)) for key, value in entries.items())


def held_version(home: str, name: str) -> str:
    """Empty if there is no snapshot to amend: none at all, or one that something else wrote to."""
    try:
        with Snapshot(home, name) as held:
            is_ours = held.is_changed() and held.get(_STAMP_KEY) == _stamp(held.base)
            return held.version() if is_ours else ""
    except (OncebittenError, OSError):
        return ""


def replace(home: str, name: str, table: Iterable[bytes]) -> None:
    write_whole(path_in(home, name), table)
    _clear_changes(path_in(home, name))


def adopt(home: str, name: str, draft: str) -> None:
    """Replace it with a table that is in a file beside it."""
    os.replace(draft, path_in(home, name))
    _clear_changes(path_in(home, name))


def amend(home: str, name: str, changes: Entries, version: str, *, erases: bool = False) -> None:
    """For a snapshot with a `held_version`. Raises OncebittenError if it proves damaged.

    With `erases`, no file keeps what the changes replace.
    """
    path = path_in(home, name)
    with Table(path) as base, Table(changes_of(path)) as earlier:
        merged = dict(entries_in(earlier)) | dict(changes)
        size = sum(len(key) + len(value) for key, value in merged.items())
        if size > (0 if erases else isqrt(_TURN_BYTES * os.fstat(base.file).st_size)):
            replace(home, name, _patched(base, merged, version))
        else:
            write_whole(changes_of(path), _changes_to(base, merged, version))


def in_one_table(home: str, name: str) -> Iterator[bytes]:
    """The snapshot as it is when the first piece, its header, is asked for."""
    with Snapshot(home, name) as held:
        if version := held.version():
            changes = dict(entries_in(held.changes)) if held.is_changed() else {}
            yield from _patched(held.base, changes, version)


def entries_of_file(path: str) -> dict[str, bytes]:
    """All that one table holds. Raises OncebittenError if any part of it is damaged."""
    with Table(path) as table:
        return dict(entries_in(table))


def entries_in(table: Table) -> Entries:
    for number in range(table.count()):
        for key, value in table.bucket(number, raw_bucket).items():
            if key not in (BASE_KEY, _STAMP_KEY):
                yield key, bytes(value)


def table_of(entries: Entries, version: str) -> Iterator[bytes]:
    members = [(hash_of(key.encode()), encode(key) + b":" + value) for key, value in entries]
    blocks = [b""] * (len(members) + 1)
    while members:
        number, member = members.pop()
        number %= len(blocks)
        blocks[number] = b",".join((member, blocks[number])) if blocks[number] else member
    for number, block in enumerate(blocks):
        blocks[number] = _block(b"{%s}" % block)
    yield _head(version, list(map(len, blocks)))
    for start in range(0, len(blocks), _BLOCKS_AT_ONCE):
        yield b"".join(blocks[start : start + _BLOCKS_AT_ONCE])


def size_in(head: bytes) -> int:
    """Of the whole table whose first piece this is."""
    return int.from_bytes(head[-WORD:])


def _clear_changes(path: str) -> None:
    with Table(path) as base:
        write_whole(changes_of(path), _changes_to(base, {}, base.version()))


def _changes_to(base: Table, changes: Mapping[str, bytes], version: str) -> Iterator[bytes]:
    about = encoded({BASE_KEY: base.version(), _STAMP_KEY: _stamp(base)})
    return table_of(chain(about, changes.items()), version)


def _patched(base: Table, changes: Mapping[str, bytes], version: str) -> Iterator[bytes]:
    """Buckets without a change are copied unread."""
    count, by_bucket = base.count(), defaultdict[int, dict[str, Raw]](dict)
    for key, value in changes.items():
        by_bucket[hash_of(key.encode()) % count][key] = Raw(value)
    blocks, members = {}, 0
    for number, changed in by_bucket.items():
        kept = {
            k: v for k, v in (base.bucket(number, raw_bucket) | changed).items() if bytes(v) != GONE
        }
        blocks[number], members = _block(encode(kept)), members + len(kept)
    if members > _CROWDED * len(blocks):
        unchanged = (pair for pair in entries_in(base) if pair[0] not in changes)
        added = (pair for pair in changes.items() if pair[1] != GONE)
        yield from table_of(chain(unchanged, added), version)
        return
    bounds = os.pread(base.file, WORD * (count + 1), HEAD_BYTES + WORD)
    offsets = struct.unpack(f">{count + 1}I", bounds)
    sizes = [end - start for start, end in pairwise(offsets)]
    for number, block in blocks.items():
        sizes[number] = len(block)
    yield _head(version, sizes)
    copied = 0
    for number in (*sorted(blocks), count):
        for start in range(offsets[copied], offsets[number], _PIECE_BYTES):
            yield os.pread(base.file, min(_PIECE_BYTES, offsets[number] - start), start)
        yield blocks.get(number, b"")
        copied = number + 1


def _head(version: str, sizes: list[int]) -> bytes:
    offsets = accumulate(sizes, initial=HEAD_BYTES + WORD * (len(sizes) + 2))
    return MAGIC + version.encode() + struct.pack(f">{len(sizes) + 2}I", len(sizes), *offsets)


def _block(bucket: bytes) -> bytes:
    return hash_of(bucket).to_bytes(WORD) + bucket


def _stamp(table: Table) -> list[int]:
    status = os.fstat(table.file)
    return [status.st_size, status.st_mtime_ns]
