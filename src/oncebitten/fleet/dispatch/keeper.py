"""The process between an executor and its agent, which ends the agent when the executor is gone.

It is run as a script, with the standard library only. Its one argument is a socket. On that it
reads a line of JSON with its orders, and answers with the agent's process id or an error. Any byte
after that asks it to stop the agent, and the socket's end means that the executor has died.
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
from contextlib import suppress

_POLL_S = 0.05
_PR_SET_PDEATHSIG = 1


def main(link: socket.socket) -> int:
    # A service manager may signal every process at once. The executor decides what follows.
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    orders = json.loads(link.makefile("rb").readline())
    try:
        agent = subprocess.Popen(
            orders["command"],
            env=orders["environment"],
            start_new_session=True,
            preexec_fn=_die_with_parent,
        )
    except OSError as error:
        link.sendall(json.dumps({"errno": error.errno}).encode() + b"\n")
        return 1
    with suppress(OSError):
        link.sendall(json.dumps({"pid": agent.pid}).encode() + b"\n")
    if not _watch(agent, link, orders["grace_s"]):
        shutil.rmtree(orders["scratch"], ignore_errors=True)
    status = agent.wait()
    return 128 - status if status < 0 else status


def _watch(agent: subprocess.Popen[bytes], link: socket.socket, grace_s: float) -> bool:
    """Until the agent and its group are gone. Says whether the executor is still there."""
    groups, deadline, has_executor = {agent.pid}, float("inf"), True
    while has_executor and agent.poll() is None:
        if time.monotonic() > deadline:
            groups |= _groups_under(agent.pid)
            break
        if select.select([link], [], [], _POLL_S)[0]:
            # Now, while they can still be told by their parents.
            groups |= _groups_under(agent.pid)
            try:
                has_executor = bool(link.recv(1))
            except OSError:
                has_executor = False
            if has_executor:
                _signal(groups, signal.SIGTERM)
                deadline = min(deadline, time.monotonic() + grace_s)
    _signal(groups, signal.SIGKILL)
    return has_executor


def _groups_under(pid: int) -> set[int]:
    """Clients give each of their shell commands a process group of its own. Needs /proc."""
    children: dict[int, list[tuple[int, int]]] = {}
    for name in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else ()):
        with suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as file:
            parent, group = map(int, file.read().rpartition(b")")[2].split()[1:3])
            children.setdefault(parent, []).append((int(name), group))
    groups, parents = set(), [pid]
    while parents:
        for child, group in children.pop(parents.pop(), ()):
            parents.append(child)
            groups.add(group)
    return groups - {0, 1}


def _signal(groups: set[int], number: int) -> None:
    for group in groups:
        with suppress(OSError):
            os.killpg(group, number)


def _die_with_parent() -> None:
    """For when the keeper is killed along with the executor."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))


if __name__ == "__main__":
    sys.exit(main(socket.socket(fileno=int(sys.argv[1]))))
