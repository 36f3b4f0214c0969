"""The placeholders that replace secrets."""

from __future__ import annotations

_OPENING = "[REDACTED:"
_MAX_KIND_CHARS = 32

#: What the rules see in place of each character of a placeholder. Clean text never holds it.
HIDDEN = "\0"


def placeholder(kind: str) -> str:
    return f"{_OPENING}{kind}]"


def holds_placeholder(text: str) -> bool:
    """Whether part of the text was removed, so that it can't be run as it stands."""
    return hide_placeholders(text) != text


def is_redaction_of(redacted: str, text: str) -> bool:
    """Whether it is the text with placeholders for some of its parts."""
    first, *rest = hide_placeholders(redacted).split(HIDDEN)
    if not (rest and text.startswith(first)):
        return False
    at = len(first)
    for kept in filter(None, rest[:-1]):
        if (found := text.find(kept, at)) < 0:
            return False
        at = found + len(kept)
    return text.endswith(rest[-1], at)


def hide_placeholders(text: str) -> str:
    """The text at the same length, with its placeholders turned into `HIDDEN`."""
    if _OPENING not in text:
        return text
    first, *rest = text.split(_OPENING)
    pieces = [first]
    for piece in rest:
        kind, closer, after = piece.partition("]")
        is_kind = kind.replace("-", "").isalpha() and kind.islower()
        if closer and is_kind and len(kind) <= _MAX_KIND_CHARS:
            pieces.append(HIDDEN * len(placeholder(kind)) + after)
        else:
            pieces.append(_OPENING + piece)
    return "".join(pieces)
