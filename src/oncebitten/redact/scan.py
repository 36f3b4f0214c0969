"""A text that is searched for secrets, and a rule that searches it. Light."""

from __future__ import annotations

from oncebitten.core.regex import regex
from oncebitten.core.sieve import Sieves
from oncebitten.redact.characters import TOKEN, long_runs
from oncebitten.redact.harmless import explains, is_stand_in
from oncebitten.redact.placeholders import HIDDEN, hide_placeholders, placeholder
from oncebitten.redact.values import read_value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

#: Start, end, and the kind of what lies between.
Span = tuple[int, int, str]
#: For the sieves that are given each `Scan.lines`.
SIEVES = Sieves()
_MIN_TOKEN_CHARS = 14
_IN_A_WORD = TOKEN + "."


# One text as the rules see it, and what they report of it.


class Scan:
    def __init__(self, text: str, *, is_command: bool = False) -> None:
        self.written = text
        self.is_command = is_command
        #: Placeholders are hidden, or `[REDACTED:password] x` would read as a password's name.
        self.text = hide_placeholders(text)
        #: By way of ASCII, since `str.lower` changes the length of some text.
        self.lower = self.text.encode("ascii", "replace").lower().decode()
        #: Where keywords are looked for.
        self.lines = "\n" + self.lower
        #: Each run of characters that is long enough to be a token, with its start.
        self.long_words = long_runs(self.text, _IN_A_WORD, _MIN_TOKEN_CHARS)

    def holds_any(self, keywords: str) -> bool:
        """Keywords are in lower case and separated by `|`. A newline matches the start too."""
        return any(map(self.lines.__contains__, keywords.split("|")))

    def merge(self, spans: list[Span]) -> list[Span]:
        """Join spans that overlap, and drop those that hold only placeholders.

        The widest names the kind, and of equals the one that comes first in the list.
        """
        merged: list[Span] = []
        widest = 0
        for start, end, kind in sorted(spans, key=lambda span: span[0]):
            if merged and start < merged[-1][1]:
                first, last, first_kind = merged[-1]
                merged[-1] = (first, max(last, end), kind if end - start > widest else first_kind)
                widest = max(widest, end - start)
            elif self.text[start:end].strip(HIDDEN):
                merged.append((start, end, kind))
                widest = end - start
        return [self._without_edge_placeholders(*span) for span in merged]

    def replace(self, merged: list[Span], start: int = 0, end: int | None = None) -> str:
        """The text from `start` to `end`, with a placeholder for each span that reaches into it."""
        end = len(self.written) if end is None else end
        pieces: list[str] = []
        at = start
        for first, last, kind in merged:
            if last > start and first < end:
                pieces += self.written[at:first], placeholder(kind)
                at = last
        return "".join(pieces) + self.written[at:end]

    def _without_edge_placeholders(self, start: int, end: int, kind: str) -> Span:
        """A user's pattern may take in half of a placeholder, which has to stay whole."""
        found = self.text[start:end]
        if start and self.text[start - 1] == HIDDEN:
            start += len(found) - len(found.lstrip(HIDDEN))
        if self.text.startswith(HIDDEN, end):
            end -= len(found) - len(found.rstrip(HIDDEN))
        return start, end, kind


# A rule that is one regular expression, compiled only for text that it could match.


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
