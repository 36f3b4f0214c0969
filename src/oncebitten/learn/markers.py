"""The words by which a command shows that it follows a piece of advice."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

from oncebitten.diagnose.words import command_words, plain_words

_SPAN = re.compile(r"`([^`]+)`")
#: What stands before a quoted command that is to be avoided, and before one that is an aside.
_AGAINST = re.compile(
    r"(?i)\b(?:in place of|instead of|rather than|without|drop(?: the)?|avoid|not|no|never|"
    r"(?:don't|do not|never) (?:use|run|pass))\s*$"
)
_ASIDE = re.compile(r"(?i)\b(?:as in|in)\s*$")
_LEADING_VERB = re.compile(r"(?i)^(?:always )?(?:use|run|try|ran|used)(?: it as)?:? ")
_TRAILING_PROSE = re.compile(r"(?i),? (?:instead|first|before|rather|in place|not|to fix)\b.*|\.$")
_PLACEHOLDERS = ("FILES", "…")


@dataclass(frozen=True, slots=True)
class Markers:
    #: A command that follows the advice has all of these words, a word with each of these starts…
    words: frozenset[str]
    starts: tuple[str, ...]
    #: …and not all of these.
    avoided: frozenset[str]

    @property
    def is_positive(self) -> bool:
        """Whether it says to do something, and not only to leave something out."""
        return bool(self.words)

    def are_in(self, command: str, program: str) -> bool:
        """`program` is the one that failed."""
        if not (self.words or self.avoided):
            return False
        found = command_words(command)
        return (
            found.issuperset(self.words or program.split() or ("",))
            and all(start in command for start in self.starts)
            and not (self.avoided and found.issuperset(self.avoided))
        )


@lru_cache(maxsize=4096)
def markers_of(advice: str, program: str) -> Markers:
    """From the commands that the advice quotes. With no quotes, it may be a command itself."""
    wanted: list[str] = []
    avoided: list[str] = []
    for span in _SPAN.finditer(advice):
        before = advice[max(0, span.start() - 30) : span.start()]
        if _AGAINST.search(before):
            avoided = avoided or plain_words(span[1])
        elif not wanted and not _ASIDE.search(before):
            wanted = plain_words(span[1])
            wanted += program.split()[:1] if before.endswith("from ") else []
    if "`" not in advice:
        wanted = plain_words(_TRAILING_PROSE.sub("", _LEADING_VERB.sub("", advice.strip())))
    wanted = [one for one in wanted if one not in _PLACEHOLDERS and any(map(str.isalnum, one))]
    return Markers(
        frozenset(word for word in wanted if "*" not in word),
        tuple(word.partition("*")[0] for word in wanted if "*" in word),
        frozenset(avoided) - frozenset(wanted),
    )
