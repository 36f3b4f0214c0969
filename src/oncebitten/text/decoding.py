"""Turn the bytes of a file or a pipe into text. Light.

Windows PowerShell redirects output as UTF-16, and Notepad offers it. A legacy code page is never
guessed at: a byte that is not UTF-8 becomes `UNDECODED`.
"""

from __future__ import annotations

UNDECODED = "\ufffd"
_MARKS = (
    (b"\xff\xfe\0\0", "utf-32-le"),
    (b"\0\0\xfe\xff", "utf-32-be"),
    (b"\xff\xfe", "utf-16-le"),
    (b"\xfe\xff", "utf-16-be"),
)
#: Enough of the start to tell UTF-16 with no mark from text that happens to hold a NUL.
_SAMPLE_BYTES = 16


def encoding_of(start: bytes) -> str:
    """A codec that leaves the byte order mark in the text, so that it can be written back."""
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    if b"\0" in start[:2] and len(start) >= _SAMPLE_BYTES:
        even, odd = start[:_SAMPLE_BYTES:2], start[1:_SAMPLE_BYTES:2]
        if all(even) and not any(odd):
            return "utf-16-le"
        if all(odd) and not any(even):
            return "utf-16-be"
    return "utf-8"


def decoded(content: bytes) -> str:
    """Without the byte order mark."""
    return content.decode(encoding_of(content), "replace").removeprefix("\ufeff")
