"""Small Markdown files with front matter, as editors save them."""

from __future__ import annotations

import codecs
import os
import re
import stat

from oncebitten.errors import InputError
from oncebitten.text.moments import parse_moment

_MAX_BYTES = 16 << 20
_ENCODINGS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_WHOLE_NUMBER = re.compile(r"([-+]?[0-9]{1,10})(?:\.0*)?")


class UnreadableError(Exception):
    """Why a file can't be used. It never quotes the file, which may not be redacted."""

    def __init__(self, reason: str, line: int = 0) -> None:
        super().__init__(f"line {line}: {reason}" if line else reason)


def read_text(path: str, errors: str = "replace") -> tuple[str, str]:
    """A file's text, with any byte order mark still in it, and its encoding."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableError("not a plain file")
        if status.st_size > _MAX_BYTES:
            raise UnreadableError(f"larger than {_MAX_BYTES >> 20} MB")
        with open(path, "rb") as file:
            content = file.read()
    except OSError as error:
        raise UnreadableError(error.strerror or "can't be read") from None
    encoding = encoding_of(content)
    return content.decode(encoding, errors if encoding == "utf-8" else "replace"), encoding


def encoding_of(start: bytes) -> str:
    return _ENCODINGS.get(start[:2], "utf-8")


def moment(text: str, name: str, line: int) -> float:
    try:
        return parse_moment(text.strip().removesuffix(" UTC"))
    except InputError:
        raise UnreadableError(f"{name} is not a time such as 2026-03-24T10:15:00Z", line) from None


def whole_number(text: str, name: str, line: int) -> int:
    if match := _WHOLE_NUMBER.fullmatch(text.strip()):
        return int(match[1])
    raise UnreadableError(f"{name} is not a whole number", line)
