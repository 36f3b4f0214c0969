"""A process for the server's heavy work, so that answers never wait for its share of the GIL."""

from __future__ import annotations

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any

from oncebitten.core.files import home_folder
from oncebitten.fleet.server.faults import Refusal, refusal_for, try_later
from oncebitten.store.database import Database

#: A batch makes many objects, and hardly any reference cycles.
_OBJECTS_PER_COLLECTION = 20_000


class Worker:
    """For one thread at a time. It is started again if it dies, and ends when the server does."""

    def __init__(self, folder: str | None = None) -> None:
        """`folder` is its working directory."""
        self._folder = folder
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> tuple[IO[bytes], IO[bytes]]:
        if self._process is None or self._process.poll() is not None:
            self.stop()
            # -P: no file of the working directory is imported.
            command = [sys.executable, "-P", "-m", __name__]
            self._process = subprocess.Popen(
                command,
                cwd=self._folder,
                env=os.environ | {"ONCEBITTEN_HOME": home_folder()},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
        assert self._process.stdin
        assert self._process.stdout
        return self._process.stdin, self._process.stdout

    def call(self, job: Callable[..., Any], *arguments: object) -> Any:
        """Return `job(database, *arguments)`, run in the worker process. Raises only Refusal."""
        try:
            jobs, results = self.start()
            pickle.dump((job, arguments), jobs)
            jobs.flush()
            result = pickle.load(results)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.stop()
            detail = "The request may not have been stored. Send it again; nothing counts twice."
            cause = "a worker process has ended, perhaps for want of memory"
            raise try_later(503, detail, for_log=cause) from None
        if isinstance(result, Refusal):
            raise result
        return result

    def kill(self) -> None:
        """From any thread. Its open transaction, if any, is rolled back."""
        if process := self._process:
            process.kill()

    def stop(self) -> None:
        """Kill the process, and wait for its end."""
        if process := self._process:
            process.kill()
            with suppress(OSError), process:
                self._process = None


def _take_jobs(given: IO[bytes], jobs: SimpleQueue[Any]) -> None:
    """End the process, even in the middle of a job, once the server is gone."""
    try:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                jobs.put(pickle.load(given))
    finally:
        os._exit(0)


def _work(given: IO[bytes], results: IO[bytes]) -> None:
    # Here, so that the first request does not wait for the imports.
    import oncebitten.fleet.server.jobs  # noqa: F401

    jobs: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_take_jobs, args=[given, jobs], daemon=True).start()
    database = Database()
    gc.freeze()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    while True:
        job, arguments = jobs.get()
        try:
            result = job(database, *arguments)
            database.flush()  # the sender drops its copy once it has the answer
        except Exception as error:
            result = refusal_for(error)
        pickle.dump(result, results)
        results.flush()


if __name__ == "__main__":
    # These reach the whole group, and the server still has requests to finish.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.nice(5)  # an agent waits for its briefing, and hardly for this
    pipe, sys.stdout = sys.stdout.buffer, sys.stderr
    with suppress(OSError):
        _work(sys.stdin.buffer, pipe)
    os._exit(0)
