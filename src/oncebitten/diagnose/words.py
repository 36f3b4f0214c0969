"""The words of a command and of an error, in the form in which they are compared."""

from __future__ import annotations

from oncebitten.core.cache import cached
from oncebitten.core.regex import regex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.core.diagnosis import Problem

_SEPARATORS = str.maketrans(dict.fromkeys("\"'`,=();|&", " "))
_NUMBER = regex(r"(?<![\w.-])\d{2,20}(?![\w.-])")


def without_numbers(word: str) -> str:
    """`pulls/N/comments` for `pulls/112/comments`."""
    return _NUMBER.sub("N", word) if any(map(str.isdigit, word)) else word


def plain_words(text: str) -> list[str]:
    return without_numbers(text.translate(_SEPARATORS)).split()


@cached
def command_words(command: str) -> frozenset[str]:
    """Its plain words, each flag of a cluster such as `-oP`, each tail of a path, and ` or (."""
    found = {mark for mark in "`(" if mark in command}
    for word in plain_words(command):
        found.add(word)
        if word[:1] == "-" and word[1:].isalpha() and len(word) <= 5:
            found.update(f"-{letter}" for letter in word[1:])
        elif len(word) <= 400:
            while "/" in word:
                word = word.partition("/")[2]
                found.add(word)
    return frozenset(found)


def is_blamed(word: str, problem: Problem) -> bool:
    """Whether the error names this word of the command."""
    bare = word.strip("-./")
    names = {subject.strip("-./") for subject in problem.subjects}
    if bare in names or any(
        len(name) > 3 and "/" in word and (f"/{name}/" in f"/{word}/" or name.endswith(word))
        for name in names
    ):
        return bool(bare)
    if word[:1] != "-":
        return False
    said = [one.strip(".:") for one in problem.headline.translate(_SEPARATORS).split()]
    # getopt names one letter of a cluster, as in "invalid option -- P".
    return word in said or (word[1:].isalpha() and said[-2:-1] == ["--"] and said[-1] in word[1:])


def word_overlap(one: str, other: str) -> float:
    """The share of their plain words that two commands have in common, from 0 to 1."""
    was, now = _word_set(one), _word_set(other)
    return 2 * len(was & now) / (len(was) + len(now) or 1)


@cached
def _word_set(text: str) -> frozenset[str]:
    return frozenset(plain_words(text))
