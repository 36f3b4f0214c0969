"""Start the learner, of which one runs at a time for each store. Light."""

from __future__ import annotations

import fcntl
import os
import sys

import oncebitten
from oncebitten.core.files import make_folder

# The agent's project may hold modules of any name, so neither it nor PYTHONPATH is searched.
# Looking for garbage among the modules, as they load and at exit, is a tenth of a quiet turn.
PROGRAM = (
    "import gc, sys; gc.disable(); sys.path.append(sys.argv[1]);"
    "from oncebitten.hook.learner import main; main(*sys.argv[2:]); gc.freeze()"
)


# One learner at a time for each store. The system frees the lock if its holder dies.


def open_lock(home: str) -> int:
    """Open the lock file, without locking it."""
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


# Start the learner, detached from the client so that nothing waits for it.


def start_learner(home: str, *to_fetch: str) -> bool:
    """Start a learner. False if one is running on this store: it will find the new work.

    `to_fetch` is the key, name and root of a project whose lessons are wanted from the server.
    """
    if (lock := try_lock(home)) is not None:
        os.close(lock)
    elif not to_fetch:
        return False
    installed_in = os.path.dirname(oncebitten.__path__[0])
    words = [sys.executable, "-EP", "-c", PROGRAM, installed_in, home, *to_fetch]
    silenced = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1, 2)]
    try:
        os.posix_spawn(sys.executable, words, os.environ, file_actions=silenced, setsid=True)
    except NotImplementedError:  # a Python that was built for an old C library, as conda's is
        from subprocess import DEVNULL, Popen

        Popen(words, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)
    return True
