"""Turn the bytes of a file or a pipe into text. Light.

Windows PowerShell redirects output as UTF-16, and Notepad offers it. A file that a person edits may
also be in Windows-1252. Any other byte that is not UTF-8 becomes `UNDECODED`.

No library does this: the hook reads config and terms without site-packages, and a statistical guess
takes short UTF-8, such as "Task: €5", for Windows-1252.
"""

from __future__ import annotations

UNDECODED = "\ufffd"
WINDOWS_1252 = "cp1252"
_ACCENTED_AS_FF = bytes(range(0xC0)) + b"\xff" * 0x40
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


def file_encoding(content: bytes) -> str:
    """For a whole file. One that has any character in UTF-8 is UTF-8, whatever else it holds."""
    encoding = encoding_of(content)
    if encoding != "utf-8" or content.isascii() or not content.decode(errors="ignore").isascii():
        return encoding
    is_text = b"\0" not in content and UNDECODED not in content.decode(WINDOWS_1252, "replace")
    # No Western word has four accented letters in a row. Cyrillic, Greek and CJK look so.
    is_western = b"\xff" * 4 not in content.translate(_ACCENTED_AS_FF)
    return WINDOWS_1252 if is_text and is_western else encoding


def file_text(content: bytes) -> str:
    """As `decoded`, for a whole file that a person may have edited."""
    return content.decode(file_encoding(content), "replace").removeprefix("\ufeff")
