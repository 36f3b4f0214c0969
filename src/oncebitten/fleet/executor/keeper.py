"""The process between an executor and its agent, which ends the agent when the executor is gone.

It is run as a script, with the standard library only. Its one argument is a socket. On that it
reads a line of JSON with its orders, and answers with the agent's process id or an error. Any byte
after that asks it to stop the agent, and the socket's end means that the executor has died.

It reaches only descendants, and so not a session that OpenCode 2 runs in its background service.
"""

from __future__ import annotations

import ctypes
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress

_POLL_S = 0.05
_IS_LINUX = sys.platform == "linux"
_PS = ("/bin/ps", "-A", "-ww", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "args=")
_PS_TIMEOUT_S = 5
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def main(link: socket.socket) -> int:
    # A service manager may signal every process at once. The executor decides what follows.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    orders = json.loads(link.makefile("rb").readline())
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)  # an orphan stays among the keeper's descendants
    try:
        agent = subprocess.Popen(
            orders["command"],
            env=orders["environment"],
            start_new_session=True,
            # For when the keeper is killed along with the executor.
            preexec_fn=lambda: _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),
        )
    except OSError as error:
        link.sendall(json.dumps({"errno": error.errno}).encode() + b"\n")
        return 1
    with suppress(OSError):
        link.sendall(json.dumps({"pid": agent.pid}).encode() + b"\n")
    if not _watch(agent, link, orders["grace_s"], os.fsencode(orders["spared"])):
        shutil.rmtree(orders["scratch"], ignore_errors=True)
    status = agent.wait()
    return 128 - status if status < 0 else status


def _watch(
    agent: subprocess.Popen[bytes], link: socket.socket, grace_s: float, spared: bytes
) -> bool:
    """Wait until the agent and its children are gone. Return whether the executor is alive."""
    deadline, has_executor = None, True
    # Only on Linux can the agent's children still be found once it has ended.
    seen: set[int] = set()
    while has_executor and not _has_ended(agent):
        if deadline and time.monotonic() > deadline:
            break
        if select.select([link], [], [], _POLL_S)[0]:
            try:
                has_executor = bool(link.recv(1))
            except OSError:
                has_executor = False
            if not _IS_LINUX:
                seen |= _descendants_groups(spared)
            if has_executor and not deadline:
                _signal({agent.pid, *_descendants_groups(spared)}, signal.SIGTERM)
                deadline = time.monotonic() + grace_s
    _signal({agent.pid}, signal.SIGKILL)
    # A run that went well may have been asked to start a daemon.
    if deadline or agent.returncode != 0:
        _signal(seen | _descendants_groups(spared), signal.SIGKILL)
    return has_executor


def _has_ended(agent: subprocess.Popen[bytes]) -> bool:
    """Whether the agent has exited. Also reaps the orphans that have."""
    while agent.returncode is None:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if not pid:
            return False
        if pid == agent.pid:
            agent.returncode = os.waitstatus_to_exitcode(status)
    return True


def _descendants_groups(spared: bytes) -> set[int]:
    """Return the process groups of all descendants.

    Clients give each shell command a group of its own. A process that has `spared` in its arguments
    is left out, with its children.
    """
    children: dict[int, list[tuple[int, int, bytes]]] = {}
    for pid, parent, group, arguments in _from_proc() if _IS_LINUX else _from_ps():
        children.setdefault(parent, []).append((pid, group, arguments))
    groups, parents = set(), [os.getpid()]
    while parents:
        for child, group, arguments in children.pop(parents.pop(), ()):
            if not (spared in arguments or _has_argument(child, spared)):
                parents.append(child)
                groups.add(group)
    return groups - {0, 1, os.getpgrp()}


def _from_proc() -> Iterator[tuple[int, int, int, bytes]]:
    """Each process with its parent and group. Arguments are read later, of descendants only."""
    for name in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else ()):
        with suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as file:
            parent, group = map(int, file.read().rpartition(b")")[2].split()[1:3])
            yield int(name), parent, group, b""


def _from_ps() -> Iterator[tuple[int, int, int, bytes]]:
    with suppress(OSError, subprocess.TimeoutExpired):
        listed = subprocess.run(_PS, capture_output=True, timeout=_PS_TIMEOUT_S).stdout
        for line in listed.splitlines():
            with suppress(ValueError):
                pid, parent, group, arguments = line.split(None, 3)
                yield int(pid), int(parent), int(group), arguments


def _has_argument(pid: int, argument: bytes) -> bool:
    with suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as file:
        return argument in file.read().split(b"\0")
    return False


def _signal(groups: set[int], number: int) -> None:
    for group in groups:
        with suppress(OSError):
            os.killpg(group, number)


def _prctl(option: int, value: int) -> None:
    if _IS_LINUX:
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value))


if __name__ == "__main__":
    sys.exit(main(socket.socket(fileno=int(sys.argv[1]))))
