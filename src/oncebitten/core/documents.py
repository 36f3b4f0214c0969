"""Small text files, as editors save them."""

from __future__ import annotations

import re

from oncebitten.core import bounded
from oncebitten.core.decoding import file_encoding
from oncebitten.core.errors import InputError
from oncebitten.core.moments import parse_moment

MAX_DOCUMENT_BYTES = 16 << 20
_MAX_KEY_PARTS = 100
_DEEP_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{_MAX_KEY_PARTS}}}"""
)
_WHOLE_NUMBER = re.compile(r"([-+]?[0-9]{1,10})(?:\.0*)?")


class UnreadableError(Exception):
    """Why a file can't be used. It never quotes the file, which may not be redacted."""

    def __init__(self, reason: str, line: int = 0) -> None:
        super().__init__(f"line {line}: {reason}" if line else reason)


def read_bytes(path: str, max_bytes: int = MAX_DOCUMENT_BYTES) -> bytes:
    try:
        return bounded.read_file(path, max_bytes)
    except OSError as error:
        raise UnreadableError(error.strerror or "can't be read") from None


def read_text(path: str, errors: str = "replace") -> tuple[str, str]:
    """A file's text, with any byte order mark still in it, and its encoding."""
    content = read_bytes(path)
    encoding = file_encoding(content)
    return content.decode(encoding, errors if encoding == "utf-8" else "replace"), encoding


def check_key_depth(toml: str) -> None:
    """tomllib's time and memory grow with the square of a dotted key's length."""
    if deep := _DEEP_KEY.search(toml):
        line = toml.count("\n", 0, deep.start()) + 1
        raise UnreadableError(f"a key has more than {_MAX_KEY_PARTS} parts", line)


def moment(text: str, name: str, line: int) -> float:
    try:
        return parse_moment(text.strip().removesuffix(" UTC"))
    except InputError:
        raise UnreadableError(f"{name} is not a time such as 2026-03-24T10:15:00Z", line) from None


def whole_number(text: str, name: str, line: int) -> int:
    if match := _WHOLE_NUMBER.fullmatch(text.strip()):
        return int(match[1])
    raise UnreadableError(f"{name} is not a whole number", line)
