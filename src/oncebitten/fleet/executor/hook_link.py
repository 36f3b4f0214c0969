"""Work with the hook, where it is installed in the agent's client."""

from __future__ import annotations

import fcntl
import os
from contextlib import suppress

from oncebitten.store.learner_process import open_lock, start_learner
from oncebitten.store.session_records import due_files


class LearnerHold:
    """Keeps the hook from starting its learner in an environment that lacks the fleet's keys.

    The hook leaves its mark, as when a learner is running, and the executor starts one afterwards.
    Executors that share a home can start one only when none of them is running an agent.
    """

    def __init__(self, home: str) -> None:
        self._home, self._lock = home, open_lock(home)

    def take(self) -> None:
        """Take the lock unless a learner holds it. Executors with one home share it."""
        with suppress(BlockingIOError):
            fcntl.flock(self._lock, fcntl.LOCK_SH | fcntl.LOCK_NB)

    def close(self) -> None:
        os.close(self._lock)
        with suppress(OSError):  # no other child is left by now, and an earlier learner is over
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        if due_files(self._home):
            start_learner(self._home)
