"""The keys under which advice is filed, so that a command finds what bears on it. Light."""

from __future__ import annotations

from zlib import crc32

from oncebitten.core.regex import regex

NAMES = regex(r"[^\s\"'`,=();|&/]+")
_LEADING_CD = regex(r"^cd \S+ *(?:&&|;) *")
_VIEW = r"(?:2>&1|\| *(?:head|tail)(?: +-?\w+){0,2})"
_VIEWING = regex(rf"{_VIEW}(?: *{_VIEW})*$")


def essence(command: str) -> str:
    """Without the `cd` before it and the pager after it."""
    return _VIEWING.sub("", _LEADING_CD.sub("", " ".join(command[:400].split()))).rstrip()


def key_of(kind: str, text: str) -> int:
    """`kind` is "word", "command" or "advice". Two texts may share a key."""
    return crc32(f"{kind} {text}".encode(errors="replace"))


def keys_of_command(command: str) -> set[int]:
    """Of the advice that it may follow, and of the errors that it once met."""
    words = {key_of("word", name) for name in NAMES.findall(command)}
    return words | {key_of("command", essence(command))}
