"""The hook's copy of what is known: a hash table in one file. Light.

A look-up reads one small bucket, so it takes the same time however much is known.

    header | version | where each bucket starts, and the last ends | buckets: a checksum, then JSON

It holds only data, so a host can take one from its server as it is.
"""

from __future__ import annotations

import os

from oncebitten.core import json_text
from oncebitten.core.errors import OncebittenError
from oncebitten.core.files import write_whole

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

_NAME, _FORMAT = b"oncebitten snapshot ", 3
_MAGIC = b"%s%d\n" % (_NAME, _FORMAT)
#: Format 2 has the same layout. Its lessons have no gate, so 0.1.0 must not read format 3's.
_READABLE = (_MAGIC, _NAME + b"2\n")
_VERSION_BYTES = 16
_HEAD_BYTES = len(_MAGIC) + _VERSION_BYTES
_WORD = 4
_PRIME = 4_294_967_291


def path_in(home: str, name: str = "snapshot") -> str:
    return os.path.join(home, name)


def write(home: str, entries: Mapping[str, Any]) -> None:
    write_whole(path_in(home), content_of(entries))


def content_of(entries: Mapping[str, Any]) -> bytes:
    """Encode entries, whose values are plain data, as a snapshot."""
    from hashlib import sha256

    from msgspec.json import encode

    count = len(entries) + 1
    buckets: list[list[str]] = [[] for _ in range(count)]
    for key in sorted(entries):
        buckets[_hash(key.encode()) % count].append(key)
    encoded = (encode({key: entries[key] for key in keys}) for keys in buckets)
    blocks = [_word(_hash(data)) + data for data in encoded]
    offsets = [_HEAD_BYTES + _WORD * (count + 2)]
    for block in blocks:
        offsets.append(offsets[-1] + len(block))
    body, version = [_word(count), *map(_word, offsets), *blocks], sha256()
    for piece in body:
        version.update(piece)
    return b"".join([_MAGIC, version.hexdigest()[:_VERSION_BYTES].encode(), *body])


def version_in(content: bytes) -> str:
    """The content hash in a snapshot's header. Empty if these bytes start no snapshot."""
    version = content[len(_MAGIC) : _HEAD_BYTES]
    return version.decode() if content.startswith(_READABLE) and version.isalnum() else ""


class Snapshot:
    """Open for as long as the `with` lasts. Where there is no file, nothing is known."""

    def __init__(
        self, home: str, name: str = "snapshot", loads: Callable[[str], Any] = json_text.loads
    ) -> None:
        """`loads` may be a faster reader of JSON than the hook can afford to import."""
        self._path, self._loads = path_in(home, name), loads
        self._file = -1
        self._buckets = self._size = 0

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
        return self._bucket(_hash(key.encode(errors="replace")) % self._count()).get(key)

    def version(self) -> str:
        """The snapshot's version. Empty if there is no file, or it is no snapshot."""
        return version_in(os.pread(self._file, _HEAD_BYTES, 0)) if self._file >= 0 else ""

    def refusal_if_newer(self) -> str:
        start = os.pread(self._file, _HEAD_BYTES, 0) if self._file >= 0 else b""
        number = start.partition(b"\n")[0][len(_NAME) :]
        if not (start.startswith(_NAME) and number.isdigit() and int(number) > _FORMAT):
            return ""
        return (
            f"{self._path} was written by a newer version of oncebitten.\n"
            "Nothing was changed. Upgrade oncebitten, or delete that file to have it made again."
        )

    def verify(self) -> None:
        """Raise if any part of the file is damaged."""
        for number in range(self._count() if self._file >= 0 else 0):
            self._bucket(number)

    def _count(self) -> int:
        if not self._buckets:
            self._size = os.fstat(self._file).st_size
            header = os.pread(self._file, _HEAD_BYTES + _WORD, 0)
            self._buckets = int.from_bytes(header[_HEAD_BYTES:]) if version_in(header) else 0
        if not self._buckets:
            raise self._damaged()
        return self._buckets

    def _bucket(self, number: int) -> dict[str, Any]:
        bounds = os.pread(self._file, 2 * _WORD, _HEAD_BYTES + _WORD * (number + 1))
        start, end = int.from_bytes(bounds[:_WORD]), int.from_bytes(bounds[_WORD:])
        if not start + _WORD < end <= self._size:
            raise self._damaged()
        block = os.pread(self._file, end - start, start)
        if block[:_WORD] != _word(_hash(block[_WORD:])):
            raise self._damaged()
        try:
            bucket = self._loads(block[_WORD:].decode())
        except ValueError:
            bucket = None
        if not isinstance(bucket, dict):
            raise self._damaged()
        return bucket

    def _damaged(self) -> OncebittenError:
        damage = f"{self._path} is damaged. Run `oncebitten doctor` to rebuild it."
        return OncebittenError(self.refusal_if_newer() or damage)


def _hash(data: bytes) -> int:
    return int.from_bytes(data) % _PRIME


def _word(number: int) -> bytes:
    return number.to_bytes(_WORD)
