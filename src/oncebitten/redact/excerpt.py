"""A piece of a text that can be cut and unquoted, and still knows where it came from."""

from __future__ import annotations

from oncebitten.core.regex import regex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from oncebitten.redact.scan import Span

_SHELL_QUOTING = regex(r"\\[\s\S]|\$'|[\"']")
_UNICODE_ESCAPE = regex(r"\\{1,4}u(?![dD][89a-fA-F]|00[01]|002[27]|005[cC])([0-9a-fA-F]{4})")
_LINE_BREAK = regex(r"[ \\│|]{0,8}\n[ \t│|]{0,80}")


class Excerpt:
    """`starts` and `ends` give, for each character, its bounds in the original text."""

    def __init__(self, text: str, starts: Sequence[int], ends: Sequence[int]) -> None:
        self.text = text
        self._starts = starts
        self._ends = ends

    @staticmethod
    def whole(text: str) -> Excerpt:
        return Excerpt(text, range(len(text)), range(1, len(text) + 1))

    def cut(self, start: int, end: int | None = None) -> Excerpt:
        return Excerpt(self.text[start:end], self._starts[start:end], self._ends[start:end])

    def strip(self, chars: str) -> Excerpt:
        start = len(self.text) - len(self.text.lstrip(chars))
        return self.cut(start, len(self.text.rstrip(chars)))

    def reading(self, text: str) -> Excerpt:
        """The same place, read as another text of the same length."""
        return Excerpt(text, self._starts, self._ends)

    def span(self, kind: str) -> Span:
        """Its place in the original text. It must not be empty."""
        return self._starts[0], self._ends[-1], kind

    def unquoted(self) -> Excerpt:
        """A shell word as the program receives it, except that `\\n` stays as it is written."""
        edits, quote = [], ""
        at = 0
        while mark := _SHELL_QUOTING.search(self.text, at):
            start, at = mark.span()
            if mark[0][0] == "\\" and quote == "'":
                at = start + 1
            elif mark[0][0] == "\\":
                if not mark[0][1].isalnum() and (not quote or mark[0][1] in '"\\$`\n'):
                    edits.append((start, at, mark[0][1].strip("\n")))
            elif not quote:
                quote = mark[0]
                edits.append((start, at, ""))
            elif mark[0][-1] == quote[-1]:
                quote = ""
                edits.append((at - 1, at, ""))
        return self._edited(edits)

    def unescaped(self) -> Excerpt:
        """With a character for each of JSON's `\\uXXXX`."""
        escapes = _UNICODE_ESCAPE.finditer(self.text)
        return self._edited([(*found.span(), chr(int(found[1], 16))) for found in escapes])

    def unwrapped(self) -> Excerpt:
        """As one line, without the indentation and borders around its line breaks."""
        return self._edited([(*found.span(), "") for found in _LINE_BREAK.finditer(self.text)])

    def _edited(self, edits: list[tuple[int, int, str]]) -> Excerpt:
        """Each edit puts one character, or none, in the place of several."""
        if not edits:
            return self
        pieces: list[str] = []
        starts: list[int] = []
        ends: list[int] = []
        at = 0
        for start, end, char in [*edits, (len(self.text), len(self.text), "")]:
            pieces += self.text[at:start], char
            starts += self._starts[at : start + len(char)]
            ends += self._ends[at:start]
            ends += self._ends[end - len(char) : end]
            at = end
        return Excerpt("".join(pieces), starts, ends)
