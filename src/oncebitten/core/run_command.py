"""Run a command for a person, passing its output through and keeping both ends of it."""

from __future__ import annotations

import os
import select
import shlex
import signal
import subprocess
from collections.abc import Sequence

#: Of each end. Far more than is stored, so that redaction sees the whole of any secret there.
_KEPT_BYTES = 1 << 19
_POLL_S = 0.1
_CHUNK_BYTES = 1 << 16
#: What can be left in a pipe when its writer ends.
_LAST_CHUNKS = 32
_SHELLS = ("bash", "dash", "sh", "zsh")


def command_line(words: Sequence[str]) -> str:
    """As a person would type it. For `sh -c SCRIPT`, the script."""
    if len(words) == 3 and os.path.basename(words[0]) in _SHELLS and words[1] in ("-c", "-lc"):
        return words[2]
    return shlex.join(words)


def run(words: Sequence[str], stdout: int = 1) -> tuple[int, str]:
    """The exit status as a shell would give it, and stdout and stderr as they came."""
    try:
        process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    except OSError as error:
        is_missing = isinstance(error, FileNotFoundError)
        reason = "command not found" if is_missing and "/" not in words[0] else error.strerror
        message = f"sh: {words[0]}: {reason}\n"
        os.write(2, os.fsencode(message))
        return 127 if is_missing else 126, message
    # Ctrl-C reaches the command from the terminal; the other signals have to be handed on.
    handlers = {signal.SIGINT: signal.signal(signal.SIGINT, lambda *_: None)}
    for number in (signal.SIGTERM, signal.SIGHUP):
        handlers[number] = signal.signal(number, lambda sent, _: process.send_signal(sent))
    try:
        with process:
            output = _relay(process, stdout)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    status = process.returncode
    return 128 - status if status < 0 else status, output.decode(errors="replace")


def _relay(process: subprocess.Popen[bytes], stdout: int) -> bytearray:
    assert process.stdout
    assert process.stderr
    targets, kept, chunks_left = (
        {process.stdout: stdout, process.stderr: 2},
        bytearray(),
        _LAST_CHUNKS,
    )
    while targets and chunks_left:
        has_ended = process.poll() is not None
        ready = select.select(list(targets), [], [], 0 if has_ended else _POLL_S)[0]
        # A server that it left running may hold the pipes for ever.
        chunks_left = (chunks_left - 1 if ready else 0) if has_ended else chunks_left
        for pipe in ready:
            chunk = os.read(pipe.fileno(), _CHUNK_BYTES)
            kept += chunk
            del kept[_KEPT_BYTES:-_KEPT_BYTES]
            if not chunk or not _write(targets[pipe], chunk):
                del targets[pipe]
                pipe.close()
    return kept


def _write(target: int, chunk: bytes) -> bool:
    try:
        while chunk:
            select.select([], [target], [])
            chunk = chunk[os.write(target, chunk) :]
    except OSError:
        return False
    return True
