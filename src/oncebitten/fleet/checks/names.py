"""Make names and faults safe to show. Those from Redis are anyone's bytes."""

from __future__ import annotations

from functools import lru_cache

from oncebitten import errors
from oncebitten.diagnose.redact import Redactor
from oncebitten.text.clean import shorten
from oncebitten.text.digest import digest

_MAX_NAME_CHARS = 100
_MAX_FAULT_CHARS = 500
#: Far past the cut, so that no secret is cut in two before it is seen.
_READ_CHARS = 4000


def decoded(raw: bytes | str) -> str:
    """`encoded` gives the same bytes back."""
    return raw.decode("utf-8", "surrogateescape") if isinstance(raw, bytes) else raw


def encoded(name: str) -> bytes:
    try:
        return name.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return name.encode("utf-8", "replace")


def shown(name: str, redactor: Redactor) -> str:
    """Safe to store, send and print. One that had to change gets a mark, to stay distinct."""
    safe = _safe(name[:_READ_CHARS], redactor)
    if safe == name:
        return name
    return f"{shorten(safe, _MAX_NAME_CHARS - 9)}~{digest(ascii(name))[:8]}"


def in_words(error: Exception, redactor: Redactor) -> str:
    """On one line, and redacted."""
    return shorten(redactor.text(errors.in_words(error)), _MAX_FAULT_CHARS)


@lru_cache(maxsize=20_000)
def _safe(name: str, redactor: Redactor) -> str:
    return shorten(redactor.text(name), _MAX_NAME_CHARS)
