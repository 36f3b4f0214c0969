"""An agent's process, under its keeper."""

from __future__ import annotations

import errno
import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress

from oncebitten.hook import detaching

_KEEPER = os.path.join(os.path.dirname(__file__), "keeper.py")
#: From SIGTERM to SIGKILL.
_GRACE_S = 5


class AgentProcess:
    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], stdin: str, scratch: str
    ) -> None:
        """`stdin` is a file's path. Raises OSError if the command can't be started."""
        self._link, theirs = socket.socketpair()
        with theirs, open(stdin, "rb") as file:
            self._keeper = subprocess.Popen(
                [sys.executable, "-I", "-S", _KEEPER, str(theirs.fileno())],
                stdin=file,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                env=environment,
                start_new_session=True,
            )
        assert self._keeper.stdout
        assert self._keeper.stderr
        self.stdout, self.stderr = self._keeper.stdout, self._keeper.stderr
        orders = {
            "command": command,
            "environment": environment,
            "scratch": scratch,
            "grace_s": _GRACE_S,
            # The hook's learner is no part of the agent, and ends by itself.
            "spared": detaching.PROGRAM,
        }
        with suppress(OSError):
            self._link.sendall(json.dumps(orders).encode() + b"\n")
        with self._link.makefile("rb") as answers:
            answer = json.loads(answers.readline() or b"{}")
        if "pid" not in answer:
            self._link.close()
            self._keeper.communicate()
            number = answer.get("errno") or errno.ECHILD
            raise OSError(number, os.strerror(number))
        self._pid: int = answer["pid"]

    def wait(self, timeout_s: float) -> int | None:
        """Its exit status as a shell would give it, once it has ended."""
        try:
            status = self._keeper.wait(timeout_s)
        except subprocess.TimeoutExpired:
            return None
        if status < 0:  # the keeper itself was killed
            with suppress(OSError):
                os.killpg(self._pid, signal.SIGKILL)
        return 128 - status if status < 0 else status

    def stop(self) -> None:
        with suppress(OSError):
            self._link.sendall(b".")

    def close(self) -> None:
        """Kills it, if it has not ended. Whoever reads its output closes those pipes."""
        self._link.close()
        self._keeper.wait()
