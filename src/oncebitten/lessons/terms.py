"""Advice from the user's terms: replace a synonym in a failed command with its term. Light."""

from __future__ import annotations

from oncebitten.core.shell import split

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def suggest(
    terms: Iterable[tuple[str, tuple[str, ...]]], command: str, headline: str
) -> tuple[str, str] | None:
    """A term and the synonym of it that was found: in the command if any, and the longest."""
    # A message or a search pattern only speaks of a command, as `-m "fix npm install"` does.
    stages = [stage for part in split(command) for stage in part.leaves(substituted=True)]
    for text in [word for stage in stages for word in stage.words if " " in word]:
        command, headline = command.replace(text, ""), headline.replace(text, "")
    command, headline = folded(command), folded(headline)
    best, found = (False, 0), None
    for term, synonyms in terms:
        for synonym in synonyms:
            phrase = synonym.lower()
            is_in_command = _holds(command, phrase)
            rank = (is_in_command, len(phrase))
            if rank <= best or not (is_in_command or _holds(headline, phrase)):
                continue
            # In `git push -f`, the words `git push` are not a use of the term `git push`.
            rest = command.replace(phrase, " ") if term.lower() in phrase else command
            if not _holds(rest, term.lower()):
                best, found = rank, (term, synonym)
    return found


def folded(text: str) -> str:
    return " ".join(text.lower().split())


def stands_alone(text: str, start: int, end: int) -> bool:
    """Whether that part of the text is whole words, as `npm` is not in `pnpm` or `npm.md`."""
    before, after = text[max(start - 1, 0) : start], text[end : end + 1]
    if after in (".", "/"):
        after = text[end + 1 : end + 2]
    return not any(char.isalnum() or char in "-_" for char in before + after)


def _holds(text: str, phrase: str) -> bool:
    at = text.find(phrase) if phrase else -1
    while at >= 0 and not stands_alone(text, at, at + len(phrase)):
        at = text.find(phrase, at + 1)
    return at >= 0
