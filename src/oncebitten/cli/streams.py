"""Standard streams that are closed, full, or no longer read."""

from __future__ import annotations

import io
import os
import sys


def prepare() -> None:
    """Open a closed stream on the null device, or the next file opened would take its place."""
    for name in ("stdin", "stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            number = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(number, True)
            stream = os.fdopen(number, "r" if name == "stdin" else "w")
            setattr(sys, name, stream)
        if name != "stdin" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")


def abandon_unwritten() -> None:
    """Drop output that can't be flushed, or Python would retry at exit and print its own error."""
    for number, stream in ((1, sys.stdout), (2, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), number)
