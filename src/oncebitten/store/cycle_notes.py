"""What this host remembers of a store's cycles, in small files under home."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

import msgspec

from oncebitten.store import locks
from oncebitten.store.database import Database
from oncebitten.store.files import write_whole
from oncebitten.store.home import home_folder
from oncebitten.text.digest import digest

_Value = TypeVar("_Value")


class Notes(Generic[_Value]):
    """Values by name. A file that is missing or damaged holds none."""

    def __init__(self, database: Database, subject: str, kind: type[_Value]) -> None:
        # The store in home is still the same store when home is moved.
        store = digest(database.location.removeprefix(home_folder()))[:12]
        self._path = os.path.join(home_folder(), "cycles", f"{subject}-{store}.json")
        self._kind = kind

    def read(self) -> dict[str, _Value]:
        try:
            with open(self._path, "rb") as file:
                plain = json.load(file)
            return {name: msgspec.convert(value, self._kind) for name, value in plain.items()}
        except (OSError, ValueError, AttributeError, RecursionError, msgspec.ValidationError):
            return {}

    def write(self, values: dict[str, _Value]) -> None:
        if values != self.read():
            write_whole(self._path, json.dumps(msgspec.to_builtins(values)).encode())

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Wait for any other process that is at work on these notes."""
        with locks.locked(f"{self._path.removesuffix('.json')}.lock"):
            yield
