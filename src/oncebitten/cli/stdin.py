"""Read what is piped to a command."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator
from typing import IO

from oncebitten.core import bounded
from oncebitten.core.decoding import decoded, encoding_of
from oncebitten.core.errors import InputError

MAX_STDIN_BYTES = 64 << 20
TOO_LONG = f"longer than {bounded.size_in_words(MAX_STDIN_BYTES)}"


def stdin_text(start: bytes = b"") -> str:
    """Read all of stdin, after the `start` that has been read already."""
    try:
        return decoded(bounded.read_rest(stdin_stream(), MAX_STDIN_BYTES, "stdin", start))
    except bounded.Refusal as refusal:
        raise InputError(
            f"stdin is {refusal.strerror}.\nNothing was done. Give less at a time, as `tail` does."
        ) from None


def stdin_lines() -> Iterator[str | None]:
    """Yield stdin's lines as they come; None for one that is too long."""
    for number, line in enumerate(bounded.lines(stdin_stream(), MAX_STDIN_BYTES)):
        if not number and encoding_of(line) != "utf-8":
            yield from stdin_text(line).split("\n")
            return
        yield decoded(line) if line else None


def stdin_stream() -> IO[bytes]:
    """Binary stdin, or an empty stream if it is closed."""
    return sys.stdin.buffer if sys.stdin else io.BytesIO()
