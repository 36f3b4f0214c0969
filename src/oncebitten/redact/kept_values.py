"""Which values of variables advice may keep. In a captured command or output, none is kept."""

from __future__ import annotations

from oncebitten.core.regex import regex
from oncebitten.redact import names
from oncebitten.redact.characters import ALPHANUMERIC, split_outside
from oncebitten.redact.likeness import looks_like_password
from oncebitten.redact.randomness import is_hex, looks_generated

_MODES = """
    true false yes no on off none auto always never enabled disabled default strict verbose quiet
    silent test testing dev development local ci stage staging prod production debug release trace
    info warn warning error full short plain json text dumb cat less offscreen dummy headless agg
    utc utf-8 utf8 linux darwin windows amd64 arm64 x86_64 aarch64 wasm direct stable beta nightly
    spawn fork gcc g++ clang clang++ bash sh zsh xterm xterm-256color c posix
"""
_NUMBER = regex(r"-?(?:\d\.?){0,4}\d")
_LOCALE = regex(r"(?:C|[a-z]{2,3}_[A-Z]{2})(?:\.(?:UTF|utf)-?8)?")
#: What may follow a flag's "=" is looked at by itself. `-p…` is how several tools take a password.
_FLAG = regex(
    r"(?:--?(?!p[^ =-]{1,80}$)[a-z][a-z0-9_.-]{0,60}|-[A-Z][a-z.-]{0,40}(?:\d{1,5}[kmgKMG]?)?)"
    r"(?:=(?:[a-z][a-z-]{0,40}|(.{1,200})))?|-[IL](.{1,200})"
)
_REFERENCE = regex(r"\$(?:[A-Za-z_]{1,40}|\{[A-Za-z_]{1,40}(?::-)?\}|\(pwd\))")
_PATH_PART = regex(r"[\w@+.~-]{0,60}")
#: Under such a name, a bare word such as `src` is a path.
_NAMES_OF_PATHS = ("PATH", "DIR", "HOME", "ROOT", "_FILE", "CACHE")
#: A short number, or a user's name and a word, is a secret under such a name.
_NAMES_OF_CODES = ("code", "cvv", "cvc", "mfa", "pin", "pw", "login", "basic")
#: They take the next word, which is a setting or a module.
_FLAGS_WITH_WORDS = regex(r"(?<!\S)(-[ACDWXr]|--require|--import) [a-z][a-z0-9/=_-]{0,40}(?!\S)")


def is_no_secret(name: str, value: str) -> bool:
    """As far as the name and the look of the value tell. Enough for a person's own words."""
    last, strength = "".join(names.words_of(name)[-1:]), names.classify(name)[1]
    if strength == names.WEAK and last.endswith("s"):  # `MAX_TOKENS` counts them
        return _is_setting(value)
    is_code = last in _NAMES_OF_CODES or last.endswith("pw")
    is_login = value.count(":") == 1 and looks_like_password(value.partition(":")[2])
    return not (strength or is_code or _is_random(value) or (is_login and "/" not in value))


def cannot_be_secret(name: str, value: str) -> bool:
    """By its form: a short number, a boolean, a mode, a locale, flags or a path."""
    value = value.rstrip(".,;)") or value  # in prose, the sentence goes on
    return is_no_secret(name, value) and (
        _is_setting(value)
        or _is_path(value, may_be_bare=name.upper().endswith(_NAMES_OF_PATHS))
        or all(map(_is_flag, _FLAGS_WITH_WORDS.sub(r"\1", value).split() or [""]))
    )


def _is_random(value: str) -> bool:
    """Piece by piece, since the abbreviations in a path or a host's name look random together."""
    mixed = (part for part in value.split("/") if is_hex(part) or part.lower() != part)
    pieces = (*split_outside(value, ALPHANUMERIC), *mixed)
    return any(
        looks_generated(piece, 20 if not piece.isalnum() else 12 if piece.isalpha() else 8)
        for piece in pieces
    )


def _is_setting(value: str) -> bool:
    is_mode = value.lower() in _MODES.split()
    return is_mode or bool(_NUMBER.fullmatch(value) or _LOCALE.fullmatch(value))


def _is_flag(word: str) -> bool:
    flag = _FLAG.fullmatch(word)
    value = flag and (flag[1] or flag[2])
    return bool(flag) and (not value or _is_setting(value) or _is_path(value, may_be_bare=False))


def _is_path(value: str, *, may_be_bare: bool) -> bool:
    """Or a list of them, as in `PATH`."""
    for path in _REFERENCE.sub("~", value).split(":"):
        if not (may_be_bare or path[:1] in ("/", ".", "~")):
            return False
        if not all(map(_PATH_PART.fullmatch, path.split("/"))):
            return False
    return True
