"""The names that a message is about: its modules, commands, flags, fields and paths."""

from __future__ import annotations

from oncebitten.diagnose.normalise import is_path
from oncebitten.text.regex import regex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from re import Match

MAX_SUBJECTS = 6
NAME = "<NAME>"

_CANDIDATE = regex(
    r"option -- '?(?P<letter>\w)'?"
    r"|(?<![\w\\])['\"`‘“](?P<quoted>[^'\"`‘’“”]{1,200})['\"`’”](?!\w)"
    r"|(?P<word>[^\s'\"`‘’“”(),;]{1,400})"
)


def lift(message: str, known: str = "") -> tuple[tuple[str, ...], str]:
    """A message's subjects, and the message with a mask in the place of each.

    `known` is a subject that a rule has picked out already.
    """
    subjects = [known] if known else []
    if " " in known or "=" in known:
        message = message.replace(known, NAME)

    def mask(match: Match[str]) -> str:
        if match["letter"]:
            subjects.append(f"-{match['letter']}")
            return f"option -- {NAME}"
        name = match["quoted"] or match["word"].rstrip(".:?")
        is_last = match.end() == len(message) and message[: match.start()].endswith(": ")
        if name.startswith("<") or not any(char.isalpha() for char in name):
            return match[0]
        if match["quoted"] or name == known or is_last or _is_name(name):
            subjects.append(name)
            return match[0].replace(name, NAME)
        return match[0]

    masked = _CANDIDATE.sub(mask, message)
    return tuple(dict.fromkeys(subjects))[:MAX_SUBJECTS], masked


def _is_name(word: str) -> bool:
    """Whether a word is a flag, a path or an identifier rather than English."""
    is_camel = word[0].islower() and not word.islower()
    return word.startswith("-") or is_path(word) or "_" in word or "." in word or is_camel
