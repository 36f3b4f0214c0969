"""Our block in a Markdown text that is otherwise someone else's."""

from __future__ import annotations

import re
from typing import NamedTuple

from oncebitten.store.documents import UnreadableError

BEGIN, END = "<!-- oncebitten:begin -->", "<!-- oncebitten:end -->"
_MARKER_WORD = re.compile(r"(?i)(oncebitten:)(begin|end)")
_LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n|\Z)")
_CONFLICT = re.compile(r"(?:<{7}|>{7}) ")
_BOM = "\ufeff"


class _Block(NamedTuple):
    #: From the first character of one marker's line to the last of the other's.
    start: int
    end: int
    newline: str


def body_of(text: str) -> str | None:
    """What stands between the markers, with LF line ends. None if there is no block."""
    block = _find(text)
    lines = re.split(r"\r\n|\r|\n", text[block.start : block.end]) if block else None
    return None if lines is None else "\n".join(lines[1:-1]).strip()


def with_block(text: str, body: str) -> str:
    """The text with this as its block, which goes at the end if it has none yet."""
    block = _find(text)
    newline = block.newline if block else _first_newline(text)
    body = _MARKER_WORD.sub(r"\1 \2", body)
    ours = f"{BEGIN}\n\n{body}\n\n{END}".replace("\n", newline)
    if block:
        return text[: block.start] + ours + text[block.end :]
    if not text.removeprefix(_BOM):
        return text + ours + newline
    return text + newline + (ours + newline if text.endswith(("\r", "\n")) else newline + ours)


def without_block(text: str) -> str:
    """Undoes `with_block`, the blank line that it put before the block included."""
    block = _find(text)
    if block is None:
        return text
    before, after, newline = text[: block.start], text[block.end :], block.newline
    if not after:
        return before.removesuffix(newline * 2)
    if after == newline and before.removesuffix(newline).endswith(("\r", "\n")):
        return before.removesuffix(newline)
    return before + after.removeprefix(newline)


def is_blank(text: str) -> bool:
    return not text.removeprefix(_BOM).strip()


def _find(text: str) -> _Block | None:
    """Raises UnreadableError where it can't be told what is ours."""
    markers: list[re.Match[str]] = []
    first_line = 0
    for number, line in enumerate(_LINE.finditer(text, text.startswith(_BOM)), 1):
        if _CONFLICT.match(line[1]):
            raise UnreadableError("it has a merge conflict", number)
        word = _MARKER_WORD.search(line[1])
        if not word or "`" in line[1][: word.start()]:  # prose may speak of a marker
            continue
        if len(markers) == 2 or line[1].strip() != (END if markers else BEGIN):
            raise UnreadableError("a marker is damaged, doubled or out of order", number)
        markers.append(line)
        first_line = first_line or number
    if len(markers) == 1:
        raise UnreadableError(f"the block that starts here has no {END}", first_line)
    return _Block(markers[0].start(), markers[1].end(1), markers[0][2]) if markers else None


def _first_newline(text: str) -> str:
    line = _LINE.match(text)
    return (line and line[2]) or "\n"
