"""The hook's copy of what is known: a hash table in a file, under a small one of changes. Light.

A look-up reads one small bucket of each, so it takes the same time however much is known.

    header | version | where each bucket starts, and the last ends | buckets: a checksum, then JSON

It holds only data, so a host can take one from its server as it is.
"""

from __future__ import annotations

import os

from oncebitten.core import json_text
from oncebitten.core.errors import OncebittenError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_NAME, _FORMAT = b"oncebitten snapshot ", 3
MAGIC = b"%s%d\n" % (_NAME, _FORMAT)
#: Format 2 has the same layout. Its lessons have no gate, so 0.1.0 must not read format 3's.
_READABLE = (MAGIC, _NAME + b"2\n")
_VERSION_BYTES = 16
HEAD_BYTES = len(MAGIC) + _VERSION_BYTES
WORD = 4
_PRIME = 4_294_967_291
#: In a table of changes, the version that they are changes to. There, null removes an entry.
BASE_KEY = "\0base"


def path_in(home: str, name: str = "snapshot") -> str:
    return os.path.join(home, name)


def changes_of(path: str) -> str:
    return f"{path}.changes"


def version_in(content: bytes) -> str:
    """The version in a table's header. Empty if these bytes start no table."""
    version = content[len(MAGIC) : HEAD_BYTES]
    return version.decode() if content.startswith(_READABLE) and version.isalnum() else ""


def hash_of(data: bytes) -> int:
    return int.from_bytes(data) % _PRIME


class Table:
    """One file, open for as long as the `with` lasts. Where there is none, it holds nothing."""

    def __init__(self, path: str, loads: Callable[[str], Any] = json_text.loads) -> None:
        self.path, self._loads = path, loads
        self.file = -1
        self._buckets = self._size = 0

    def __enter__(self) -> Table:
        try:
            self.file = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
        except (FileNotFoundError, NotADirectoryError):
            pass
        return self

    def __exit__(self, *_error: object) -> None:
        if self.file >= 0:
            os.close(self.file)
            self.file = -1

    def bucket_of(self, key: str) -> dict[str, Any]:
        return self.decoded(self.block_of(key)) if self.file >= 0 else {}

    def block_of(self, key: str) -> bytes:
        """The key's bucket as it is stored, not yet checked."""
        return self._block(hash_of(key.encode(errors="replace")) % self.count())

    def version(self) -> str:
        """Empty if there is no file, or it is no table."""
        return version_in(os.pread(self.file, HEAD_BYTES, 0)) if self.file >= 0 else ""

    def refusal_if_newer(self) -> str:
        start = os.pread(self.file, HEAD_BYTES, 0) if self.file >= 0 else b""
        number = start.partition(b"\n")[0][len(_NAME) :]
        if not (start.startswith(_NAME) and number.isdigit() and int(number) > _FORMAT):
            return ""
        return (
            f"{self.path} was written by a newer version of oncebitten.\n"
            "Nothing was changed. Upgrade oncebitten, or delete that file to have it made again."
        )

    def count(self) -> int:
        """Of its buckets."""
        if self.file >= 0 and not self._buckets:
            self._size = os.fstat(self.file).st_size
            header = os.pread(self.file, HEAD_BYTES + WORD, 0)
            self._buckets = int.from_bytes(header[HEAD_BYTES:]) if version_in(header) else 0
            if not self._buckets:
                raise self._damaged()
        return self._buckets

    def bucket(self, number: int, loads: Callable[[str], Any] | None = None) -> dict[str, Any]:
        return self.decoded(self._block(number), loads)

    def _block(self, number: int) -> bytes:
        bounds = os.pread(self.file, 2 * WORD, HEAD_BYTES + WORD * (number + 1))
        start, end = int.from_bytes(bounds[:WORD]), int.from_bytes(bounds[WORD:])
        if not start + WORD < end <= self._size:
            raise self._damaged()
        return os.pread(self.file, end - start, start)

    def decoded(self, block: bytes, loads: Callable[[str], Any] | None = None) -> dict[str, Any]:
        if int.from_bytes(block[:WORD]) != hash_of(block[WORD:]):
            raise self._damaged()
        try:
            bucket = (loads or self._loads)(block[WORD:].decode())
        except ValueError:
            bucket = None
        if not isinstance(bucket, dict):
            raise self._damaged()
        return bucket

    def verify(self) -> None:
        for number in range(self.count()):
            self.bucket(number)

    def _damaged(self) -> OncebittenError:
        damage = f"{self.path} is damaged. Run `oncebitten doctor` to rebuild it."
        return OncebittenError(self.refusal_if_newer() or damage)


class Snapshot:
    """Open for as long as the `with` lasts. Where there is no file, nothing is known."""

    def __init__(
        self, home: str, name: str = "snapshot", loads: Callable[[str], Any] = json_text.loads
    ) -> None:
        """`loads` may be a faster reader of JSON than the hook can afford to import."""
        path = path_in(home, name)
        self.base, self.changes = Table(path, loads), Table(changes_of(path), loads)
        self._is_changed: bool | None = None

    def __enter__(self) -> Snapshot:
        # In this order: a base that is newer than its changes already holds them.
        self.changes.__enter__()
        try:
            self.base.__enter__()
        except BaseException:
            self.changes.__exit__()
            raise
        return self

    def __exit__(self, *_error: object) -> None:
        self.base.__exit__()
        self.changes.__exit__()

    def get(self, key: str) -> Any:
        if self.is_changed() and key in (bucket := self.changes.bucket_of(key)):
            return bucket[key]
        return self.base.bucket_of(key).get(key)

    def is_changed(self) -> bool:
        """Whether the changes are this base's."""
        if self._is_changed is None:
            version = self.base.version()
            self._is_changed = bool(version) and (
                self.changes.bucket_of(BASE_KEY).get(BASE_KEY) == version
            )
        return self._is_changed

    def version(self) -> str:
        """Empty if there is no file, or it is no snapshot."""
        return (self.changes if self.is_changed() else self.base).version()

    def refusal_if_newer(self) -> str:
        return self.base.refusal_if_newer()

    def verify(self) -> None:
        """Raise if any part of it is damaged."""
        self.base.verify()
        if self.is_changed():
            self.changes.verify()
