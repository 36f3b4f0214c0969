"""Break text into lines that fit a terminal, where a letter may be two cells wide, or none."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TypeVar

_Mark = TypeVar("_Mark")
_WORD = re.compile(r"(\s*\S+)\s*")


def lines_of(
    marked: Sequence[tuple[str, _Mark]], width: int | None, max_lines: int = 0
) -> list[Sequence[tuple[str, _Mark]]]:
    """Of characters that each carry a mark. With no width, lines end only where the text's do."""
    text = "".join(character for character, _ in marked)
    spans = list(_spans(text if width else text.removesuffix("\n"), width))
    lines = [marked[start : start + len(text[start:end].rstrip())] for start, end in spans]
    if width and 0 < max_lines < len(lines):
        start = spans[max_lines - 1][0]
        rest = text[start:].replace("\n", " ").rstrip()
        is_cut = _cells(rest) > width
        kept = list(zip(rest[: _fitting(rest, width - is_cut)], marked[start:], strict=False))
        last = [(character, mark) for character, (_, mark) in kept]
        lines[max_lines - 1 :] = [last + [("…", mark) for _, mark in last[-1:] if is_cut]]
    return lines


def _spans(text: str, width: int | None) -> Iterator[tuple[int, int]]:
    start = 0
    for line in text.split("\n"):
        edges = [0, *(_breaks(line, width) if width else ()), len(line)]
        yield from ((start + edges[n], start + edges[n + 1]) for n in range(len(edges) - 1))
        start += len(line) + 1


def _breaks(line: str, width: int) -> Iterator[int]:
    """Before each word that does not fit, and inside one that fits no line."""
    used = 0
    for match in _WORD.finditer(line.rstrip()):
        at, word = match.start(), match[1]
        if used and used + _cells(word) > width:
            yield at
            used = 0
        while (fitting := _fitting(word[: 4 * width], width)) < len(word):
            at, word = at + fitting, word[fitting:]
            yield at
        used += _cells(line[at : match.end()])


def _fitting(text: str, width: int) -> int:
    """How many of its first characters fit."""
    if _is_narrow(text):
        return min(len(text), width)
    from rich.cells import chop_cells

    return max(1, len(chop_cells(text[: 4 * width], width)[0]))


def _is_narrow(text: str) -> bool:
    """Most lines are, but for a mark of our own, and need none of rich's tables."""
    return text.isascii() or text.replace("·", "").replace("…", "").isascii()


def _cells(text: str) -> int:
    if _is_narrow(text):
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
