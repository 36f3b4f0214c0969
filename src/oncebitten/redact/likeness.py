"""Tell a password that a person chose from the names and words that commands and messages hold."""

from __future__ import annotations

from oncebitten.redact.characters import ALPHANUMERIC, split_outside
from oncebitten.redact.harmless import is_path, is_stand_in
from oncebitten.redact.placeholders import HIDDEN
from oncebitten.redact.randomness import looks_generated

_MIN_CHARS = 6
# Words with digits that are the names of things.
_TERMS = ("sha", "md5", "utf", "base", "aes", "rsa", "python", "oauth", "argon", "pbkdf", "ed255")
_SYMBOLS = "!#$%^&*+?~"


def looks_like_password(word: str) -> bool:
    """True of `hunter22`, `Red!fox` and a key. Not of `db-main-2`, `API_KEY_2` or `v1.2.3`."""
    if len(word) < _MIN_CHARS or " " in word or HIDDEN in word or "://" in word or word[0] == "-":
        return False
    if is_path(word) or is_stand_in(word):
        return False
    if word.isascii() and looks_generated(word, 12):
        return True
    runs = split_outside(word, ALPHANUMERIC)
    if any(symbol in word.rstrip("?!*:") for symbol in _SYMBOLS):
        return bool(runs)
    has_digit = any(map(str.isdigit, word))
    is_one_case = word.islower() or word.isupper()
    if is_one_case and len(runs) > 1:
        is_address = "@" in word and "." in word
        return has_digit and not is_address and ("@" in word or word.endswith("!"))
    if word.lower().startswith(_TERMS) and len(word) < 9:
        return False
    return has_digit and (word.isdigit() or any(map(str.isalpha, word)))
