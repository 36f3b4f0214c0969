"""A list that is kept on the disk once it is long, and leaves no file even if it is killed."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import Generic, TypeVar

from oncebitten.store.files import make_folder
from oncebitten.store.home import home_folder

_Item = TypeVar("_Item")
_IN_MEMORY_BYTES = 4 << 20


class Spool(Generic[_Item]):
    """Add every item, then read them as often as needed. Nothing unredacted may be added."""

    def __init__(self, batch_size: int) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=home_folder())  # noqa: SIM115
        self._batch_size, self._spooled = batch_size, 0
        self._latest: list[_Item] = []

    def add(self, item: _Item) -> None:
        if len(self._latest) == self._batch_size:
            make_folder(home_folder())
            pickle.dump(self._latest, self._file)
            self._latest, self._spooled = [], self._spooled + 1
        self._latest.append(item)

    def batches(self) -> Iterator[list[_Item]]:
        self._file.seek(0)
        for _ in range(self._spooled):
            yield pickle.load(self._file)
        yield self._latest

    def __iter__(self) -> Iterator[_Item]:
        return (item for batch in self.batches() for item in batch)

    def close(self) -> None:
        self._file.close()
