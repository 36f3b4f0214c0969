"""Start the learner, cut loose from the client so that nothing waits for it."""

from __future__ import annotations

import os
import sys

import oncebitten
from oncebitten.store.learner_lock import try_lock

# The agent's project may hold modules of any name, so neither it nor PYTHONPATH is searched.
PROGRAM = (
    "import sys; sys.path.append(sys.argv[1]);"
    "from oncebitten.hook.learner import main; main(sys.argv[2])"
)


def start_learner(home: str) -> bool:
    """False if one is at work on this store: it will find what has come due."""
    lock = try_lock(home)
    if lock is None:
        return False
    os.close(lock)
    installed_in = os.path.dirname(oncebitten.__path__[0])
    os.posix_spawn(
        sys.executable,
        [sys.executable, "-EP", "-c", PROGRAM, installed_in, home],
        os.environ,
        file_actions=[(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1, 2)],
        setsid=True,
    )
    return True
