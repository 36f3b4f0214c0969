"""Runs of characters, found without `re`, whose import costs more than the search."""

from __future__ import annotations

from oncebitten.core.cache import cached

DIGITS = "0123456789"
LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
ALPHANUMERIC = LETTERS + DIGITS
BASE64 = ALPHANUMERIC + "+/="
BASE64_URL = ALPHANUMERIC + "_-"
TOKEN = BASE64 + "_-"
QUOTES = "\"'`"

_STRIDE = 128
_MAX_LINE_CHARS = 1024


def run_end(text: str, start: int, allowed: str) -> int:
    """Where the run of allowed characters that begins at `start` ends."""
    while True:
        piece = text[start : start + _STRIDE]
        length = len(piece) - len(piece.lstrip(allowed))
        start += length
        if length < _STRIDE:
            return start


def run_start(text: str, end: int, allowed: str) -> int:
    """Where the run of allowed characters that ends at `end` begins, a short way back at most."""
    piece = text[max(end - _STRIDE, 0) : end]
    return end - len(piece) + len(piece.rstrip(allowed))


def line_before(text: str, at: int) -> str:
    """What precedes `at` on its line. Of a very long line, only the nearest part."""
    return text[max(at - _MAX_LINE_CHARS, 0) : at].rpartition("\n")[2]


def line_after(text: str, at: int) -> str:
    """The rest of the line from `at`. Of a very long line, only the nearest part."""
    return text[at : at + _MAX_LINE_CHARS].partition("\n")[0]


def positions(text: str, needle: str) -> list[int]:
    found = []
    at = text.find(needle)
    while at >= 0:
        found.append(at)
        at = text.find(needle, at + len(needle))
    return found


def split_outside(text: str, allowed: str) -> list[str]:
    """The runs of allowed characters, which must be ASCII."""
    return blank_outside(text, allowed).split()


def blank_outside(text: str, allowed: str) -> str:
    """The text at the same length, with a space for each character that is not allowed."""
    return text.encode("ascii", "replace").translate(_tables(allowed)[0]).decode()


def long_runs(text: str, allowed: str, min_chars: int) -> list[tuple[int, str]]:
    """Those of `split_outside` that are long enough, each with its start."""
    marks = text.encode("ascii", "replace").translate(_tables(allowed)[1]) + b" "
    found, shortest, end = [], b"x" * min_chars, 0
    while (start := marks.find(shortest, end)) >= 0:
        end = marks.find(b" ", start)
        found.append((start, text[start:end]))
    return found


@cached
def _tables(allowed: str) -> tuple[bytearray, bytearray]:
    """Each blanks what is not allowed. The first keeps the rest, and the second makes it `x`."""
    kept, marked = bytearray(b" " * 256), bytearray(b" " * 256)
    for byte in allowed.encode():
        kept[byte], marked[byte] = byte, ord("x")
    return kept, marked
