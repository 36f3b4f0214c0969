"""The hook's copy of what is known: a hash table in one file. Light.

A look-up reads one small bucket, so it takes the same time however much is known.

    header | where each bucket starts, and the last ends | buckets: a checksum, then marshal data
"""

from __future__ import annotations

import marshal
import os

from oncebitten.errors import OncebittenError
from oncebitten.store.files import write_whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

_MAGIC = b"oncebitten snapshot 1\n"
_WORD = 4
_KEYS_PER_BUCKET = 4
_PRIME = 4_294_967_291


def path_in(home: str) -> str:
    return os.path.join(home, "snapshot")


def write(home: str, entries: Mapping[str, Any]) -> None:
    """Replace the snapshot. The values are plain data."""
    count = len(entries) // _KEYS_PER_BUCKET + 1
    buckets: list[dict[str, Any]] = [{} for _ in range(count)]
    for key, value in entries.items():
        buckets[_hash(key.encode()) % count][key] = value
    blocks = [_word(_hash(data)) + data for data in map(marshal.dumps, buckets)]
    offsets = [len(_MAGIC) + _WORD * (count + 2)]
    for block in blocks:
        offsets.append(offsets[-1] + len(block))
    write_whole(path_in(home), b"".join([_MAGIC, _word(count), *map(_word, offsets), *blocks]))


class Snapshot:
    """Open for as long as the `with` lasts. Where there is no file, nothing is known."""

    def __init__(self, home: str) -> None:
        self._path = path_in(home)
        self._file = -1

    def __enter__(self) -> Snapshot:
        try:
            self._file = os.open(self._path, os.O_RDONLY | os.O_NONBLOCK)
        except (FileNotFoundError, NotADirectoryError):
            pass
        return self

    def __exit__(self, *_error: object) -> None:
        if self._file >= 0:
            os.close(self._file)

    def get(self, key: str) -> Any:
        if self._file < 0:
            return None
        return self._bucket(_hash(key.encode()) % self._count()).get(key)

    def verify(self) -> None:
        """Raise if any part of the file is damaged."""
        for number in range(self._count() if self._file >= 0 else 0):
            self._bucket(number)

    def _count(self) -> int:
        header = os.pread(self._file, len(_MAGIC) + _WORD, 0)
        count = int.from_bytes(header[len(_MAGIC) :])
        if not (header.startswith(_MAGIC) and count):
            raise self._damaged()
        return count

    def _bucket(self, number: int) -> dict[str, Any]:
        bounds = os.pread(self._file, 2 * _WORD, len(_MAGIC) + _WORD * (number + 1))
        start, end = int.from_bytes(bounds[:_WORD]), int.from_bytes(bounds[_WORD:])
        if not start + _WORD < end <= os.fstat(self._file).st_size:
            raise self._damaged()
        block = os.pread(self._file, end - start, start)
        # marshal trusts its input, and damaged data can bring the interpreter down.
        if block[:_WORD] != _word(_hash(block[_WORD:])):
            raise self._damaged()
        bucket: dict[str, Any] = marshal.loads(block[_WORD:])
        return bucket

    def _damaged(self) -> OncebittenError:
        return OncebittenError(f"{self._path} is damaged. Run `oncebitten learn` to rebuild it.")


def _hash(data: bytes) -> int:
    return int.from_bytes(data) % _PRIME


def _word(number: int) -> bytes:
    return number.to_bytes(_WORD)
