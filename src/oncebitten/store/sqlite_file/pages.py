"""Read the rows of a SQLite file page by page, passing over what is damaged.

SQLite itself gives up on a table at its first bad page, and on the file at a bad header; its
recovery tool is not in Python. The format is at https://www.sqlite.org/fileformat2.html.
"""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from oncebitten.store.sqlite_file.admission import LOG_HEADER_BYTES

_MAGIC = b"SQLite format 3\0"
_HEADER_BYTES, _USUAL_PAGE_BYTES, _FRAME_HEADER_BYTES = 100, 4096, 24
_INTERIOR, _LEAF = 5, 13
_INTEGER_BYTES = (0, 1, 2, 3, 4, 6, 8)
_UNREADABLE = (IndexError, ValueError, struct.error)

#: A row's id and its values.
Record = tuple[int, list[Any]]


@dataclass(slots=True)
class Tree:
    leaves: list[int] = field(default_factory=list)
    is_whole: bool = True


class Pages:
    def __init__(self, file: BinaryIO, log: BinaryIO) -> None:
        header = file.read(_HEADER_BYTES)
        size = int.from_bytes(header[16:18]) if header.startswith(_MAGIC) else 0
        self._size = size if size >= 512 and size.bit_count() == 1 else _USUAL_PAGE_BYTES
        self._file, self._log, self._logged = file, log, self._committed(log)
        self._count = file.seek(0, 2) // self._size
        self._reached: set[int] = set()

    def tree(self, root: int) -> Tree:
        tree, waiting = Tree(), [root]
        while waiting:
            number = waiting.pop()
            try:
                if number in self._reached:
                    raise ValueError
                page, start = self._page(number), _start(number)
                if page[start] == _LEAF:
                    tree.leaves.append(number)
                elif page[start] == _INTERIOR:
                    places = [*_cells(page, start, 12), start + 8]
                    waiting += [int.from_bytes(page[at : at + 4]) for at in reversed(places)]
                else:
                    raise ValueError
                self._reached.add(number)
            except _UNREADABLE:
                tree.is_whole = False
        return tree

    def stray_leaves(self) -> Iterator[int]:
        """Those that no `tree` has reached. A free page may be one, and hold deleted rows."""
        for number in sorted({*range(2, self._count + 1), *self._logged} - self._reached):
            if self._page(number)[:1] == bytes([_LEAF]):
                yield number

    def free(self) -> set[int] | None:
        """None if their list can't be read."""
        header, free = self._page(1), set[int]()
        with suppress(*_UNREADABLE):
            trunk, count = struct.unpack_from(">II", header, 32)
            while header.startswith(_MAGIC) and trunk and trunk not in free:
                page = self._page(trunk)
                free |= {trunk, *struct.unpack_from(f">{int.from_bytes(page[4:8])}I", page, 8)}
                trunk = int.from_bytes(page[:4])
            if header.startswith(_MAGIC) and len(free) == count:
                return free
        return None

    def records(self, leaf: int) -> Iterator[Record | None]:
        """None stands for what can't be read."""
        page = self._page(leaf)
        try:
            cells = _cells(page, _start(leaf), 8)
        except _UNREADABLE:
            cells = (len(page),)
        for at in cells:
            try:
                size, at = _varint(page, at)
                row_id, at = _varint(page, at)
                yield row_id - (row_id >> 63 << 64), _values(self._payload(page, at, size))
            except _UNREADABLE:
                yield None

    def _payload(self, page: bytes, at: int, size: int) -> bytes:
        room, most, least = self._size - 4, self._size - 35, (self._size - 12) * 32 // 255 - 23
        if size <= most:
            return page[at : at + size]
        here = least + (size - least) % room
        here = here if here <= most else least
        parts, following = [page[at : at + here]], page[at + here : at + here + 4]
        if size > (self._count + len(self._logged)) * room:
            raise ValueError
        for _ in range(here, size, room):
            page = self._page(int.from_bytes(following))
            parts.append(page[4:])
            following = page[:4]
            if not page:
                raise ValueError
        return b"".join(parts)[:size]

    def _page(self, number: int) -> bytes:
        """Empty if there is no such page."""
        source = self._log if number in self._logged else self._file
        try:
            source.seek(self._logged.get(number, (number - 1) * self._size))
            return source.read(self._size)
        except OSError:
            return b""

    def _committed(self, log: BinaryIO) -> dict[int, int]:
        """Where each page is in the log. Frames of an earlier round have another salt."""
        committed: dict[int, int] = {}
        pending, salt, step = {}, None, _FRAME_HEADER_BYTES + self._size
        for at in range(LOG_HEADER_BYTES, log.seek(0, 2) - step + 1, step):
            log.seek(at)
            number, pages_after, its_salt = struct.unpack(">IIQ", log.read(16))
            if its_salt != (salt := salt or its_salt):
                break
            pending[number] = at + _FRAME_HEADER_BYTES
            if pages_after:
                committed |= pending
                pending.clear()
        return committed


def _start(number: int) -> int:
    return _HEADER_BYTES if number == 1 else 0


def _cells(page: bytes, start: int, header_bytes: int) -> tuple[int, ...]:
    count = int.from_bytes(page[start + 3 : start + 5])
    return struct.unpack_from(f">{count}H", page, start + header_bytes)


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for place in range(at, at + 8):
        value = value << 7 | data[place] & 0x7F
        if data[place] < 0x80:
            return value, place + 1
    return value << 8 | data[at + 8], at + 9


def _values(payload: bytes) -> list[Any]:
    values: list[Any] = []
    header_end, at = _varint(payload, 0)
    start = header_end
    while at < header_end:
        kind, at = _varint(payload, at)
        size = _INTEGER_BYTES[kind] if kind < 7 else 8 if kind == 7 else max(0, kind - 12) // 2
        data, start = payload[start : start + size], start + size
        if kind >= 12:
            values.append(data.decode() if kind % 2 else data)
        elif kind >= 7:
            values.append(struct.unpack(">d", data)[0] if kind == 7 else (0, 1)[kind - 8])
        else:
            values.append(int.from_bytes(data, signed=True) if kind else None)
    if start != len(payload):
        raise ValueError
    return values
