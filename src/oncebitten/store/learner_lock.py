"""One learner at a time for each store. The system frees the lock if its holder dies. Light."""

from __future__ import annotations

import fcntl
import os

from oncebitten.store.files import make_folder


def open_lock(home: str) -> int:
    """A file descriptor that holds nothing yet."""
    make_folder(home)
    return os.open(os.path.join(home, "learner.lock"), os.O_RDWR | os.O_CREAT, 0o600)


def try_lock(home: str) -> int | None:
    """A file descriptor that holds the lock until it is closed, or None if another has it."""
    lock = open_lock(home)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(lock)
        return None
    return lock
