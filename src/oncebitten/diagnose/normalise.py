"""Mask the parts of a message that change from one run of an error to the next."""

from __future__ import annotations

from oncebitten.core.regex import regex
from oncebitten.core.text import composed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from re import Match, Pattern

    from oncebitten.diagnose.meaning import Paths

    Mask = tuple[str | Callable[[Match[str]], str], tuple[str, ...], Pattern[str]]

MAX_TEMPLATE_CHARS = 300
_MAX_MESSAGE_CHARS = 2000
FIRST_UNPRIVILEGED_PORT = 1024

_SOURCE_TYPES = (
    "py pyi js jsx mjs cjs ts tsx mts cts vue svelte go rs java kt kts scala cs fs c h cc cpp "
    "cxx hpp rb php swift ex exs dart lua pl sh bash zsh ps1 sql tf css scss html zig hs "
    "ml clj erl jl nim tcl awk fish groovy proto cmake nix hcl sass f90"
)
_OTHER_TYPES = (
    "json jsonl yaml yml toml ini cfg conf xml md txt csv log lock db sqlite bin dat tar gz tgz "
    "zip mk mod o so jar png jpg pdf env out tmp pem sock patch xz bz2 zst gpg crt jks tsv "
    "parquet properties rej orig deb rpm whl pub"
)
_SOURCE_EXTENSIONS = frozenset(_SOURCE_TYPES.split())
_EXTENSIONS = _SOURCE_EXTENSIONS.union(_OTHER_TYPES.split())

# A number after one of these words, or before a status's name, says which error this is.
_BEFORE_A_CODE = (
    "status", "code", "http", "errno", "error", "exit", "exited", "exited with", "signal",
    "returned", "response", "responded with", "sqlstate", "http/<n>",
)  # fmt: skip
_AFTER_A_STATUS = (
    "client", "server", "bad ", "unauth", "forbid", "not found", "conflict", "unproc", "too many",
    "internal", "service", "gateway", "method", "{",
)  # fmt: skip


def extension(path: str) -> str:
    """The extension of a path's last name, as in ".py", or nothing."""
    stem, _, suffix = _last_name(path).rpartition(".")
    return f".{suffix}" if stem and suffix.isalnum() and not suffix.isdigit() else ""


def is_source_file(path: str) -> bool:
    return extension(path)[1:] in _SOURCE_EXTENSIONS


def is_path(word: str) -> bool:
    """Whether a word reads as a path or as the name of a file."""
    on_windows = word[1:3] == ":\\" or word.startswith((".\\", "..\\"))
    return "/" in word or on_windows or extension(word)[1:] in _EXTENSIONS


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
    """Tell a generated id from a name that has digits in it, such as sha256, TS2322 or log4j2."""
    word = match[0]
    if word.isdigit():
        return word
    if not word.lower().strip("0123456789abcdef"):
        return "<HASH>"
    kinds = ["0" if char.isdigit() else "A" if char.isupper() else "a" for char in word]
    changes = [kinds[i - 1] + kind for i, kind in enumerate(kinds) if i and kinds[i - 1] != kind]
    at_digits = sum("0" in pair for pair in changes)
    is_jumbled = at_digits >= 3 and len(changes) - changes.count("Aa") >= 0.35 * len(word)
    return "<HASH>" if is_jumbled or (len(word) >= 20 and at_digits >= 5) else word


def _keeping_lead(mask: str) -> Callable[[Match[str]], str]:
    return lambda match: match["lead"] + mask


_HOST = r"(?:\b\d{1,3}(?:\.\d{1,3}){3}\b|\blocalhost\b|\[?(?<![\w:])::1?(?!\w)\]?)"

# What a fingerprint ignores, in order: the mask; cues, without one of which there is no need to
# look (in lower case, with 0 for any digit); and the expression. Paths are masked between the
# two tables, as far as the error's meaning allows.
_BEFORE_PATHS: tuple[Mask, ...] = (
    ("", ("\x1b",), regex(r"\x1b\[[0-9;]{0,32}m")),
    # Each system numbers its errors in its own way, and their words say the same.
    ("", ("[errno ", "(os error "), regex(r"\[Errno -?\d{1,5}\] | \(os error \d{1,5}\)")),
    ("<SECRET>", ("[redacted",), regex(r"\[REDACTED[^\]\s]{0,60}\]")),
    ("<URL>", ("://",), regex(r"\b(?!file:)[a-z][a-z0-9+]{1,20}://[^\s'\"`)]{0,500}[^\s'\"`).,:]")),
    ("<URL>", ("url: /",), regex(r"(?<=url: )/\S{0,500}")),
    ("<SESSION>", ("sess-",), regex(r"sess-\d{8}-\d{6}-[a-f0-9]{6}")),
    ("<UUID>", ("-0", "0-", "ff-ff"), regex(r"(?i)[a-f0-9]{8}(?:-[a-f0-9]{4}){3}-[a-f0-9]{12}")),
    ("<TIMESTAMP>", ("0000-00-00", "0000/00/00", "0:00:00"), regex(
        r"\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d[:_-]\d\d(?:[:_-]\d\d)?(?:[.,_]\d{1,9})?"
        r"(?:[A-Z]{1,4}\b| ?[+-]\d\d:?\d\d)?)?"
        r"|(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:\d\d? \w{3} \d{4}|\w{3} {1,2}\d\d?) )?"
        r"(?<![\w:.])\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?\b")),
    (_keeping_lead("<ID>"), ("id:", "id=", "id ", 'id"', "req_"), regex(
        r"(?i)(?P<lead>\b(?:request|trace|correlation|session|span|ray)[ _-]?id\"?[:= ]{1,2}\"?"
        r"(?=[\w<-]{6})|\breq_)[\w<>:-]{6,100}")),
    # The datum that a parser or a constraint turned down.
    (_keeping_lead("<VALUE>"),
     ("base 00", "to float", "input string", "for type", "entry '", 'parsing "', "valid json"),
     regex(r"(?P<lead>base 10: |to float: |input string: |for type [\w ]{1,30}: |entry |parsing "
           r"|Unexpected token (?=.{0,300}valid JSON))"
           r"(?:'.', .{1,60}\"\.{0,3}|'[^']{0,200}'|\"[^\"]{0,200}\")")),
)  # fmt: skip
_AFTER_PATHS: tuple[Mask, ...] = (
    # Given with a line, any name with an extension is a file, and is where the error was met.
    ("<PATH>", ("line 0",), regex(r"(?<![\w.-])[\w-]{1,80}\.\w{1,12}(?=[:,]? \(?line \d)")),
    ("<TEMP>", ("tmp",), regex(r"\btmp(?:[.-]\w{6,12}|[a-z0-9_]{8})\b")),
    # A pod of a deployment: Kubernetes spells its suffixes without vowels.
    ("-<ID>", ("pod",), regex(r"-[b-df-hj-np-tv-z\d]{8,10}-[b-df-hj-np-tv-z\d]{5}\b")),
    (_port, ("port", ":0", "', 0"), regex(
        rf"(?P<lead>\b[Pp]ort[ =:]{{1,2}}|{_HOST}(?::|', )|tcp6? :"
        r"|(?<=[a-z]):(?=(?:\d{4,5}|80|443)\b))(?P<port>\d{1,5})\b")),
    ("<HOST>", ("0.0.", "0.00.", "0.000.", "localhost", "::"), regex(
        _HOST)),
    ("", ('" (',), regex(r'(?<=") \(<HOST>\)')),
    ("<ADDRESS>", ("0x",), regex(r"\b0x[0-9a-fA-F]{1,16}\b")),
    ("<DURATION>", ("0s", "0m", "0h", "0n", "0µ", "0u", "0 s", "0 m", "0 h"), regex(
        r"(?<![\w.])(?:\d{1,9}(?:\.\d{1,9})?"
        r" ?(?:(?:milli)?seconds?|secs?|minutes?|mins?|hours?|[nµum]?s|[hm])){1,3}\b")),
    ("<SIZE>", ("0b", "0 b", "0k", "0 k", "0m", "0 m", "0g", "0 g", "0t", "0 t"), regex(
        r"\b\d[\d.,]{0,20} ?(?:[kKMGTP]i?B|B|bytes?)\b")),
    ("<N>", ("0.0",), regex(r"(?<![\w.])v?\d{1,12}(?:\.\d{1,12}){1,3}(?:-[a-z]{1,9}[\d.]{0,20})?")),
    (_identifier, ("0",), regex(r"(?<![A-Za-z0-9])[A-Za-z0-9]{7,200}")),
    (_number, ("0",), regex(
        r"(?<![A-Za-z0-9])(?:\d{1,3}(?:,\d{3}){1,6}\b|\d{1,40})|(?<=[a-z])\d{4,40}")),
)  # fmt: skip

_PATH = regex(
    r"(?<=['\"`‘])(?:[A-Za-z]:\\|~?/)[^'\"`’:]{1,400}(?=['\"`’])"
    r"|(?:file://|\b[A-Za-z]:(?=[\\/]))?(?:[\w.@~+*%$/\\-]|<[A-Z]{1,12}>"
    # Web frameworks name a route's folders [id], [[...rest]] and (group).
    r"|(?<=[/\\])[\[(]{1,2}[\w.-]{1,60}[\])]{1,2}(?=[/\\.])){1,400}"
    r"(?P<position>(?::\d{1,7}){1,2}|\(\d{1,7},\d{1,5}\)| \(\d{1,7}:\d{1,5}\))?"
)
_BEFORE_A_PLACE = (" in ", " from ", " at ", " under ", " by ", "ries of ")
_NOT_PATHS = ("http/", "i/o", "tcp/ip", "and/or", "n/a", "read/write", "application/", "@")
_REPEATS = regex(r"(<[A-Z]{1,12}>)(?:[ ,']{1,4}\1){1,200}")
_QUOTES = str.maketrans('‘’“”`"', "'" * 6)
_ANY_DIGIT = str.maketrans("123456789", "0" * 9)


def normalise(message: str, paths: Paths = "mask") -> str:
    """The template of a message: what stays the same each time that its error occurs."""
    text = _apply(_BEFORE_PATHS, composed(" ".join(message.split())[:_MAX_MESSAGE_CHARS]))
    if "/" in text or "\\" in text or "." in text:
        text = _PATH.sub(lambda match: _path(match, paths), text)
    text = _apply(_AFTER_PATHS, text).translate(_QUOTES)
    if text.count("<") > 1:
        text = _REPEATS.sub(lambda match: match[1], text)
    return text[:MAX_TEMPLATE_CHARS].rstrip(" .:")


def masked(message: str) -> str:
    """The message without what a template leaves out, but with its paths and quotes as they are."""
    return _apply(_AFTER_PATHS, _apply(_BEFORE_PATHS, message[:_MAX_MESSAGE_CHARS]))


def _apply(masks: tuple[Mask, ...], text: str) -> str:
    outline = text.lower().translate(_ANY_DIGIT)
    for mask, cues, pattern in masks:
        if any(map(outline.__contains__, cues)):
            text = pattern.sub(mask, text)
    return text


def _path(match: Match[str], paths: Paths) -> str:
    whole = match[0].removesuffix(match["position"] or "")
    path = whole.rstrip(".")
    if not is_path(path) or not path.strip("/\\") or path.lower().startswith(_NOT_PATHS):
        return match[0]
    on_disk = path.startswith(("/", ".", "~", "file:")) or "\\" in path or path[1:2] == ":"
    # A path after "in" or "from" says where the error was met, and not what it is about.
    before = match.string[max(0, match.start() - 12) : match.start()].rstrip("'\"`‘")
    is_place = bool(match["position"]) or before.endswith(_BEFORE_A_PLACE)
    if paths == "module" and not on_disk and not is_place:
        return whole
    kept = "<PATH>" if paths == "mask" or is_place else _last_name(path)
    return kept + whole[len(path) :]
