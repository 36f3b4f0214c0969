"""The words of a command, in the form in which a remedy states what it applies to."""

from __future__ import annotations

from oncebitten.core.regex import regex

_SEPARATORS = str.maketrans(dict.fromkeys("\"'`,=();|&", " "))
_NUMBER = regex(r"(?<![\w.-])\d{2,20}(?![\w.-])")


def without_numbers(word: str) -> str:
    """`pulls/N/comments` for `pulls/112/comments`."""
    return _NUMBER.sub("N", word) if any(map(str.isdigit, word)) else word


def plain_words(text: str) -> list[str]:
    return without_numbers(text.translate(_SEPARATORS)).split()


def command_words(command: str) -> set[str]:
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
    return found
