"""Keys that span lines: whole, cut off at either end, escaped, or behind line numbers."""

from __future__ import annotations

from oncebitten.core.regex import regex
from oncebitten.redact.characters import line_after, positions
from oncebitten.redact.harmless import is_base64
from oncebitten.redact.scan import Rule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.redact.scan import Scan, Span

_LABEL = r"[A-Z0-9 ]{0,30}(?:PRIVATE KEY|SECRET KEY|Static key)[A-Z0-9 ]{0,10} ?-{4,5}"
_HEADER = regex(rf"-{{4,5}} ?BEGIN (?:OpenVPN)?{_LABEL}")
_FOOTER = regex(rf"-{{4,5}} ?END (?:OpenVPN)?{_LABEL}")
# The end of a line, real or escaped, with the quotes of a string that is continued.
_BREAK = r"(?:[ \t\"',+\\]{0,8}\n|\\{1,4}r?\\{0,4}n){1,4}+"
# Indentation, a line number, a diff's sign, a file name or a log's time.
_MARGIN = r"(?:[^\n]{0,100}?[^A-Za-z0-9+/\n])??"
_FULL_LINE = r"[A-Za-z0-9+/]{40,8192}+={0,2}"
_LAST_LINE = r"[A-Za-z0-9+/]{1,64}+={0,2}"
_LINE_END = r"(?=[ \t\"',+\\]{0,8}(?:\n|$)|\\{1,4}[rn]|[\"']|\.\.\.|…)"
_NEXT_FULL_LINE = regex(rf"{_BREAK}{_MARGIN}({_FULL_LINE}){_LINE_END}")
_NEXT_LAST_LINE = regex(rf"{_BREAK}({_MARGIN})({_LAST_LINE}){_LINE_END}")
_NEXT_KEY_FIELD = regex(
    rf"{_BREAK}{_MARGIN}(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,100}}"
)
_SAME_LINE = regex(r"(?: {0,4}[A-Za-z0-9+/=]{16,8192}+){1,400}+")
_LAST_ON_SAME_LINE = regex(rf"( )({_LAST_LINE})(?![^\s\"'])")
_KEY_MATERIAL = regex(r"[A-Za-z0-9+/]{16}")
_MAX_KEY_CHARS = 16384
_MIN_LINE_CHARS = 56

RULES = (
    Rule(
        "putty",
        "private-key",
        rf"Private-Lines: \d{{1,3}}\n((?:{_MARGIN}{_LAST_LINE}\n){{1,100}}+)",
        words="private-lines:",
        narrow=lambda lines: (0, len(lines) - 1),
    ),
)


def find(scan: Scan) -> list[Span]:
    has_label = any(map(scan.text.__contains__, ("PRIVATE KEY", "SECRET KEY", "Static key")))
    spans = _after_headers(scan.text) if has_label else []
    return spans + _without_header(scan, has_label=has_label)


def _after_headers(text: str) -> list[Span]:
    spans = []
    headers = list(_HEADER.finditer(text))
    limits = [header.start() for header in headers[1:]] + [len(text)]
    for header, limit in zip(headers, limits, strict=False):
        end = header.end()
        footer = _FOOTER.search(text, end, min(limit, end + _MAX_KEY_CHARS))
        if footer and _KEY_MATERIAL.search(text, end, footer.start()):
            end = footer.end()
        else:
            while field := _NEXT_KEY_FIELD.match(text, end, limit):
                end = field.end()
            end = _body_end(text, end)
        # A header with nothing after it is a message about the format.
        if end > header.end():
            spans.append((header.start(), end, "private-key"))
    return spans


def _without_header(scan: Scan, *, has_label: bool) -> list[Span]:
    """Lines of base64 might be a certificate, but without the header nothing says so."""
    text, spans, end = scan.text, [], 0
    for at, word in scan.long_words:
        if at < end or len(word) < _MIN_LINE_CHARS or not is_base64(word):
            continue
        start = at + (text[at - 1 : at + 1] == "\\n")
        line_end = at + len(word)
        end = _body_end(text, line_end)
        footer = _FOOTER.search(text, end, end + 200) if has_label else None
        if footer:
            end = footer.end()
            spans.append((start, end, "private-key"))
        elif end - line_end >= _MIN_LINE_CHARS and "h1:" not in text[max(at - 3, 0) : end]:
            spans.append((start, end, "encoded-block"))
    return spans + (_before_footers(text) if has_label else [])


def _before_footers(text: str) -> list[Span]:
    """The short last line of a key, when all above it is gone."""
    spans = []
    for at in positions(text, "-----END "):
        if _FOOTER.match(line_after(text, at)):
            above = text[max(at - 200, 0) : at].rpartition("\n")[0]
            last_line = above.rpartition("\n")[2].split()[-1:]
            if last_line and _is_last_line(last_line[0]):
                end = max(at - 200, 0) + len(above.rstrip())
                spans.append((end - len(last_line[0]), end, "private-key"))
    return spans


def _body_end(text: str, end: int) -> int:
    start = end
    while line := _NEXT_FULL_LINE.match(text, end) or _SAME_LINE.match(text, end):
        end = line.end()
    line = _NEXT_LAST_LINE.match(text, end) or _LAST_ON_SAME_LINE.match(text, end)
    if not line or not _is_last_line(line[2]):
        return end
    is_alone = "\n" in line[0] and not any(map(str.isalpha, line[1]))
    is_whole = end > start and len(line[2]) % 4 == 0 and not line[2].isdigit()
    return line.end() if is_alone or is_whole or is_base64(line[2]) else end


def _is_last_line(word: str) -> bool:
    """Not `EOF`, `Killed` or `done`, which may follow a key that was cut short."""
    is_word = word.isalpha() and (word.isupper() or word[1:].islower())
    return word.rstrip("=").replace("+", "").replace("/", "").isalnum() and not is_word
