"""Find where a value ends, in shell, JSON, YAML or a log line, without knowing which it is."""

from __future__ import annotations

from oncebitten.core.regex import regex
from oncebitten.redact.characters import QUOTES, line_after, line_before

# A backslash takes the next character along, unless that is a quote or makes an escaped newline.
_ESCAPE = r"\\(?![\\\"']{0,7}[\"']|\n|[nr](?:[\w-]{1,80}[=:]|[\s\"'\\]|$))."
_SHELL_WORD = regex(rf"(?:[^\s\"'`\\$;&|<>()]|\$(?![({{])|{_ESCAPE}){{1,65536}}+")
# A password may hold any punctuation, so only what starts the next field or command ends it.
_SECRET_WORD = regex(
    r"(?:(?!&&|\|\||</\w{1,40}>|[;&,](?:[a-z_.-]{2,40}|[A-Z][A-Za-z _-]{1,40})=|,\\{0,3}[\"'])"
    rf"[^\s\"'`\\$]|\$(?![({{])|{_ESCAPE}){{1,65536}}+"
)
_AFTER_A_VALUE = " \t\n,;:.)]}|&<>/\\"
_MAX_QUOTED_CHARS = 16384
_MAX_SKIPPED_CLOSERS = 64


def read_value(text: str, start: int, *, is_secret: bool = True) -> tuple[int, int]:
    """The bounds of the value written at `start`: inside its quotes, if one pair holds it all."""
    bare = _SECRET_WORD if is_secret else _SHELL_WORD
    if text[start : start + 2] in ("$'", "b'", 'b"', "u'", "r'", 'r"', "N'", '@"'):
        start += 1
    at = enclosed_to = start
    while at < len(text):
        if quote := _quote_at(text, at):
            inside = at + len(quote)
            if _closes_outer_quote(text, at, quote, is_first=at == start):
                break
            close = _closing_quote(text, inside, quote)
            if close < 0 and at == start:
                return inside, inside + len(line_after(text, inside))
            at = enclosed_to = inside if close < 0 else close + len(quote)
            if (
                close >= 0
                and inside == start + len(quote)
                and (text[at : at + 1] in _AFTER_A_VALUE + QUOTES or not text[at].isascii())
            ):
                # How shells, SQL and YAML put an apostrophe between single quotes.
                is_doubled = text.startswith(quote, at) and text[at + 1 : at + 2].isalnum()
                if not (is_doubled or text.startswith(("\\''", '"\'"'), at)):
                    return inside, close
                at += 2 if text[at] == "\\" else 0
        elif text.startswith(("$(", "${"), at):
            at = enclosed_to = max(substitution_end(text, at), at + 2)
        elif match := bare.match(text, at):
            at = match.end()
        else:
            break
    return start, enclosed_to + len(_trim(text[enclosed_to:at]))


def substitution_end(text: str, start: int) -> int:
    """Where the `$(…)` or `${…}` at `start` ends, or -1."""
    opener = text[start + 1]
    closer = ")" if opener == "(" else "}"
    end = start
    for closers in range(1, _MAX_SKIPPED_CLOSERS):
        end = text.find(closer, end, start + 2048) + 1
        if not end:
            break
        if text.count(opener, start, end) == closers:
            return end
    return -1


def _trim(value: str) -> str:
    """Leave out the punctuation of the sentence or structure around a bare value."""
    core = value.rstrip(",;.)]}")
    if not core.strip("./"):
        return value.rstrip(",;)]}")
    for opener, closer in ("[]", "()", "{}"):
        if core.count(opener) > core.count(closer) and value.startswith(closer, len(core)):
            core += closer
    return core


def _quote_at(text: str, at: int) -> str:
    """The quote at `at`, with the backslashes that escape it once or more."""
    if text.startswith(('"""', "'''"), at):
        return text[at : at + 3]
    piece = text[at : at + 8]
    slashes = len(piece) - len(piece.lstrip("\\"))
    return piece[: slashes + 1] if piece[slashes : slashes + 1] in tuple(QUOTES) else ""


def _closes_outer_quote(text: str, at: int, quote: str, *, is_first: bool) -> bool:
    after = text[at + len(quote) : at + len(quote) + 1]
    if after not in _AFTER_A_VALUE + QUOTES + "$":
        return False
    is_inside_quotes = line_before(text, at).count(quote) % 2 == 1
    if is_first:
        # "can't read KEY='/x'" has an odd apostrophe, but a path is no way to go on after a quote.
        return is_inside_quotes and after not in tuple("/.$" + quote[-1])
    return is_inside_quotes or after in " \t\n,)" or quote == "`"


def _closing_quote(text: str, start: int, quote: str) -> int:
    escapes = quote.count("\\")
    mark = quote[escapes:]
    at = start
    for _ in range(_MAX_SKIPPED_CLOSERS * 8):
        searched_from, at = at, text.find(mark, at, start + _MAX_QUOTED_CHARS)
        if at < 0:
            break
        opening = text.find("$(", searched_from, at) if quote == '"' else -1
        if opening >= 0 and (end := substitution_end(text, opening)) > at:
            at = end
            continue
        before = text[max(start, at - 32) : at]
        slashes = len(before) - len(before.rstrip("\\"))
        after = text[at + len(mark) : at + len(mark) + 1]
        # Between the shell's single quotes a backslash escapes nothing.
        if slashes % (2 * escapes + 2) == escapes or (quote == "'" and after in " \n"):
            if text.find("\n", start, at) < 0 or _ends_long_value(text, at, mark):
                return at - escapes
            break
        at += 1
    return -1


def _ends_long_value(text: str, at: int, mark: str) -> bool:
    """Whether a quote on a later line closes a value, or belongs to unrelated text."""
    after = text[at + len(mark) : at + len(mark) + 1]
    return after in " \t\n,;)" and text[at - 1] not in " =(:"
