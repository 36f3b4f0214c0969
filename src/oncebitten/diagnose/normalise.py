"""Mask the parts of a message that change from one run of an error to the next."""

from __future__ import annotations

from oncebitten.text.regex import regex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from re import Match, Pattern

    from oncebitten.diagnose.meaning import Paths

MAX_TEMPLATE_CHARS = 300
FIRST_UNPRIVILEGED_PORT = 1024

_FILE_TYPES = (
    "py pyi js jsx mjs cjs ts tsx mts cts vue svelte go rs java kt kts scala cs fs c h cc cpp "
    "cxx hpp rb php swift ex exs dart lua pl sh bash zsh ps1 sql tf css scss html zig hs"
)
SOURCE_EXTENSIONS = frozenset(_FILE_TYPES.split())
_OTHER_FILE_TYPES = (
    "json jsonl yaml yml toml ini cfg conf xml md txt csv log lock db sqlite bin dat tar gz tgz "
    "zip mk mod o so jar png jpg pdf env out tmp pem sock patch"
)
_EXTENSIONS = SOURCE_EXTENSIONS.union(_OTHER_FILE_TYPES.split())

# A number after one of these words, or before a status's name, says which error this is.
_BEFORE_A_CODE = (
    "status", "code", "http", "errno", "error", "exit", "exited", "exited with", "signal",
    "returned", "response", "responded with", "sqlstate", "http/<version>",
)  # fmt: skip
_AFTER_A_STATUS = (
    "client", "server", "bad ", "unauth", "forbid", "not found", "conflict", "unproc", "too many",
    "internal", "service", "gateway", "method", "{",
)  # fmt: skip


def extension(path: str) -> str:
    """The extension of a path's last name, as in ".py", or nothing."""
    stem, _, suffix = _last_name(path).rpartition(".")
    return f".{suffix.lower()}" if stem and suffix.isalnum() and not suffix.isdigit() else ""


def is_path(word: str) -> bool:
    """Whether a word reads as a path or as the name of a file."""
    return "/" in word or "\\" in word or extension(word)[1:] in _EXTENSIONS


def _last_name(path: str) -> str:
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2]


def _port(match: Match[str]) -> str:
    text = match.string.lower()
    refused = any(word in text for word in ("denied", "eacces", "not permitted"))
    binds = "bind" in text or "listen" in text
    low = int(match["port"]) < FIRST_UNPRIVILEGED_PORT
    return match["lead"] + ("<PRIVILEGED_PORT>" if low and refused and binds else "<PORT>")


def _number(match: Match[str]) -> str:
    number, start, end = match[0], match.start(), match.end()
    before = match.string[max(0, start - 24) : start].lower()
    after = match.string[end : end + 16].lower()
    if len(number) <= 3 and before.rstrip(" :=([\"'-").endswith(_BEFORE_A_CODE):
        return number
    is_status = len(number) == 3 and number[0] in "45"
    bracketed = before.endswith("(") and after.startswith(")")
    if is_status and (bracketed or after.lstrip(" :(-").startswith(_AFTER_A_STATUS)):
        return number
    return "<N>"


def _identifier(match: Match[str]) -> str:
    """Tell a generated id from a name that has digits in it, such as sha256, TS2322 or utf8."""
    word = match[0]
    kinds = "".join("0" if char.isdigit() else "a" for char in word)
    runs = kinds.count("a0") + kinds.count("0a") + 1
    if len(word) >= 7 and not word.lower().strip("0123456789abcdef") and runs > 1:
        return "<HASH>"
    return "<HASH>" if runs >= 4 or (runs > 1 and len(word) >= 20) else word


_DIGITS = tuple("0123456789")
_HOST = r"(?:\b\d{1,3}(?:\.\d{1,3}){3}\b|\blocalhost\b|\[?(?<![\w:])::1?(?!\w)\]?)"

# What a fingerprint ignores, in order: the mask, text without which there is no need to look,
# and the expression. Paths are masked between the two tables, as the error's meaning asks.
_Mask = tuple["str | Callable[[Match[str]], str]", tuple[str, ...], "Pattern[str]"]
_BEFORE_PATHS: tuple[_Mask, ...] = (
    ("", ("\x1b",), regex(r"\x1b\[[0-9;]{0,32}m")),
    ("<SECRET>", ("[REDACTED",), regex(r"\[REDACTED[^\]\s]{0,60}\]")),
    ("<URL>", ("://",), regex(r"\b(?!file:)[a-z][a-z0-9+]{1,20}://[^\s'\"`)]{0,500}[^\s'\"`).,:]")),
    ("<URL>", ("url: /",), regex(r"(?<=url: )/\S{0,500}")),
    ("<SESSION>", ("sess-",), regex(r"sess-\d{8}-\d{6}-[a-f0-9]{6}")),
    ("<UUID>", ("-",), regex(r"(?i)[a-f0-9]{8}(?:-[a-f0-9]{4}){3}-[a-f0-9]{12}")),
    ("<TIMESTAMP>", (":", "-", "/"), regex(
        r"\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d[:_-]\d\d(?:[:_-]\d\d)?(?:[.,_]\d{1,9})?"
        r"(?:Z| ?[+-]\d\d:?\d\d)?)?"
        r"|(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:\d\d? \w{3} \d{4}|\w{3} {1,2}\d\d?) )?"
        r"(?<![\w:.])\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?\b")),
)  # fmt: skip
_AFTER_PATHS: tuple[_Mask, ...] = (
    ("<TEMP>", ("tmp", "temp"), regex(r"\b(?:tmp[.-]\w{6,12}|tmp(?!late)[a-z0-9_]{8})\b")),
    (_port, ("port", "Port", "localhost:", ".0.", "::", "tcp", "<HOST>"), regex(
        rf"(?P<lead>\b[Pp]ort[ =:]{{1,2}}|{_HOST}(?::|', )|tcp :)(?P<port>\d{{1,5}})\b")),
    ("<HOST>", (".", "localhost", "::"), regex(rf"{_HOST}(?:\"? \({_HOST}\))?")),
    ("<ADDRESS>", ("0x",), regex(r"\b0x[0-9a-fA-F]{1,16}\b")),
    ("<DURATION>", ("s", "m"), regex(
        r"(?<![\w.])(?:\d{1,9}(?:\.\d{1,9})?"
        r"(?:[hm](?=\d)| ?(?:[nµum]?s|(?:milli)?seconds?|secs?|minutes?|mins?|hours?)\b|[hm]\b))"
        r"{1,3}")),
    ("<SIZE>", ("B", "byte"), regex(r"\b\d[\d.,]{0,20} ?(?:[kKMGT]i?B|B|bytes?)\b")),
    ("<VERSION>", (".",), regex(r"(?<![\w.])v?\d{1,9}(?:\.\d{1,9}){1,3}(?:-[\w.]{1,40})?")),
    (_identifier, _DIGITS, regex(r"(?<![A-Za-z0-9])[A-Za-z0-9]{5,200}")),
    (_number, _DIGITS, regex(r"(?<![A-Za-z0-9])\d{1,3}(?:,\d{3}){1,6}\b|(?<![A-Za-z0-9])\d{1,40}"
        r"|(?<=[a-z])\d{4,40}")),
)  # fmt: skip

_PATH = regex(
    r"(?<=['\"`‘])(?:[A-Za-z]:\\|~?/)[^'\"`’\n:]{1,400}(?=['\"`’])"
    r"|(?:file://|\b[A-Za-z]:(?=\\))?(?:[\w.@~+*%$/\\-]|<[A-Z]{1,12}>){1,400}"
    r"(?P<position>(?::\d{1,7}){1,2}|\(\d{1,7},\d{1,5}\))?"
)
_REPEATS = regex(r"(<[A-Z]{1,12}>)(?:[ ,'\"]{1,4}\1){1,200}")
_QUOTES = str.maketrans('‘’“”`"', "''''''")


def normalise(message: str, paths: Paths = "mask") -> str:
    """The template of a message: what stays the same each time that its error occurs."""
    text = " ".join(message[: 4 * MAX_TEMPLATE_CHARS].split())
    text = _apply(_BEFORE_PATHS, text)
    if "/" in text or "\\" in text or "." in text:
        text = _PATH.sub(lambda match: _path(match, paths), text)
    text = _apply(_AFTER_PATHS, text).translate(_QUOTES)
    # A number is a number, however the tool chose to print it this time.
    text = text.replace("<VERSION>", "<N>").replace("-<N>", "-<N>")
    if text.count("<") > 1:
        text = _REPEATS.sub(lambda match: match[1], text)
    return text[:MAX_TEMPLATE_CHARS].rstrip(" .:")


def _apply(masks: tuple[_Mask, ...], text: str) -> str:
    has_digit = any(digit in text for digit in _DIGITS)
    for mask, cues, pattern in masks:
        if any(cue in text for cue in cues) and (has_digit or mask in _WITHOUT_DIGITS):
            text = pattern.sub(mask, text)
    return text


_WITHOUT_DIGITS = ("<SECRET>", "<URL>", "<TEMP>", "<HOST>")


def _path(match: Match[str], paths: Paths) -> str:
    whole = match[0].removesuffix(match["position"] or "")
    path = whole.rstrip(".")
    if not is_path(path) or not path.strip("/\\") or path.lower().startswith(_NOT_PATHS):
        return match[0]
    on_disk = path.startswith(("/", ".", "~", "file:")) or "\\" in path
    if paths == "module" and not on_disk and not match["position"]:
        return whole
    kept = "<PATH>" if paths == "mask" or match["position"] else _last_name(path)
    return kept + whole[len(path) :]


_NOT_PATHS = ("http/", "i/o", "tcp/ip", "and/or", "n/a", "read/write", "application/", "node.js")
