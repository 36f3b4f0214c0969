"""One text as the rules see it, and what they report of it."""

from __future__ import annotations

from oncebitten.diagnose.redact.characters import TOKEN, split_outside
from oncebitten.diagnose.redact.placeholders import HIDDEN, hide_placeholders, placeholder

#: Start, end, and the kind of what lies between.
Span = tuple[int, int, str]

_MIN_TOKEN_CHARS = 14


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
        self.long_words: list[tuple[int, str]] = []
        at = 0
        for word in split_outside(self.text, TOKEN + "."):
            if len(word) >= _MIN_TOKEN_CHARS:
                at = self.text.find(word, at)
                self.long_words.append((at, word))
                at += len(word)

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
