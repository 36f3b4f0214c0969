"""A lock among the processes of one machine. The system frees it if its holder dies."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from oncebitten.store.files import make_folder


@contextmanager
def locked(path: str, *, waits: bool = True) -> Iterator[bool]:
    """Gives whether it is held, which it always is if it `waits`."""
    make_folder(os.path.dirname(os.path.abspath(path)))
    lock = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if waits else fcntl.LOCK_NB))
            is_held = True
        except BlockingIOError:
            is_held = False
        yield is_held
    finally:
        os.close(lock)
