"""Turn whatever a program printed into text that is safe to store and to show."""

from __future__ import annotations

from oncebitten.core.regex import regex

#: Of an agent, project, tool, model or id.
MAX_NAME_CHARS = 200
_ESCAPES = regex(
    r"(?:\x1b\[|\x9b)[0-?]{0,64}[ -/]{0,8}[@-~]"  # colours and cursor moves
    r"|\x1b[\]PX^_][^\x07\x1b\n]{0,4096}(?:\x07|\x1b\\)"  # titles and hyperlinks
    r"|\x1b[ -/]{0,4}[0-~]"
)
_CONTROLS = regex(r"[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufeff]")
_PLAIN_BYTES = b"\t\n" + bytes(range(0x20, 0x7F))
_HALF_CHARACTERS = regex(r"[\ud800-\udfff]")


def clean(text: str) -> str:
    """Cut at the first NUL, drop terminal controls, mend half characters, end lines in LF."""
    if text.isprintable():
        return text
    if text.isascii() and not text.encode().translate(None, _PLAIN_BYTES):
        return text
    text = text.partition("\0")[0]
    if "\x1b" in text or "\x9b" in text:
        text = _ESCAPES.sub("", text)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    return _HALF_CHARACTERS.sub("\ufffd", _CONTROLS.sub("", text))


def composed(text: str) -> str:
    """macOS may spell an accented letter in a file's name as two characters."""
    if text.isascii():
        return text
    from unicodedata import normalize

    return normalize("NFC", text)


def shorten(text: str, max_chars: int) -> str:
    """One line of at most `max_chars` characters, ending in an ellipsis if it was cut."""
    text = " ".join(text.split())
    return text if len(text) <= max_chars else text[: max_chars - 1].rstrip() + "…"
