"""A rule that is one regular expression, compiled only for text that it could match."""

from __future__ import annotations

from oncebitten.diagnose.redact.harmless import explains, is_stand_in
from oncebitten.diagnose.redact.values import read_value
from oncebitten.text.regex import regex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from oncebitten.diagnose.redact.scan import Scan, Span


class Rule:
    """The secret is the pattern's first group; if it has none, the value that follows the match.

    The text must hold one of `words` and one of `marks`, and pass `gate` if there is one.
    `narrow` gives the bounds of the secret within what was found, or None if it holds none.
    """

    def __init__(
        self,
        name: str,
        kind: str,
        pattern: str,
        *,
        words: str,
        marks: str = "",
        gate: Callable[[Scan], bool] | None = None,
        narrow: Callable[[str], tuple[int, int] | None] | None = None,
    ) -> None:
        self.name = name
        self.kind = kind
        self.pattern = regex(pattern)
        self.words = words
        self._marks = marks
        self._gate = gate
        self._narrow = narrow or unless_explaining

    def find(self, scan: Scan) -> list[Span]:
        is_open = scan.holds_any(self.words) and scan.holds_any(self._marks)
        if not is_open or (self._gate and not self._gate(scan)):
            return []
        spans, at = [], 0
        while at < len(scan.text) and (match := self.pattern.search(scan.text, at)):
            start, end = match.span(1) if match.lastindex else read_value(scan.text, match.end())
            at = max(end, match.end(), at + 1)
            bounds = self._narrow(scan.text[start:end])
            if bounds and not is_stand_in(scan.text[start + bounds[0] : start + bounds[1]]):
                spans.append((start + bounds[0], start + bounds[1], self.kind))
        return spans


def unless_explaining(value: str) -> tuple[int, int] | None:
    return None if explains(value) or value.startswith("--") else (0, len(value))


def where(test: Callable[[str], object]) -> Callable[[str], tuple[int, int] | None]:
    return lambda value: (0, len(value)) if test(value) else None


def after(separator: str) -> Callable[[str], tuple[int, int] | None]:
    """For `user:password` and the like."""
    return lambda value: (value.find(separator) + 1, len(value)) if separator in value else None
