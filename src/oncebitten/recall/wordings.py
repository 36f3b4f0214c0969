"""Tell when two reports word one fix, and which words it better."""

from __future__ import annotations

from oncebitten.model.remedy import Remedy
from oncebitten.recall.vetting import quotes_a_sentence
from oncebitten.text.english import ACTIONS, NEGATIONS, stem

_PROSE = "reported prose: "
_WEIGHTY = ACTIONS | frozenset(map(stem, NEGATIONS))


class Wordings:
    """The reported fixes of one error, in groups that say much the same."""

    def __init__(self) -> None:
        self._group_of: dict[str, str] = {}
        #: By its first key: that key's words, and all of the group's keys.
        self._groups: dict[str, tuple[frozenset[str], list[str]]] = {}

    def group_of(self, key: str) -> str:
        """The first key of its group. Commands are one fix only where their keys are equal."""
        if key.startswith(_PROSE) and key not in self._group_of:
            words = frozenset(key.split())
            alike = (
                name
                for name, (first, keys) in self._groups.items()
                if (words <= first or first <= words) and all(_say_the_same(key, k) for k in keys)
            )
            name = self._group_of[key] = next(alike, key)
            self._groups.setdefault(name, (words, []))[1].append(key)
        return self._group_of.get(key, key)


def _say_the_same(one: str, other: str) -> bool:
    """Whether one is the other with a few more details, and no other deed."""
    short, long = sorted((key.removeprefix(_PROSE).split() for key in (one, other)), key=len)
    if len(short) < 2 or len(long) > 2 * len(short):
        return False
    details = [word for word in long if word not in short]
    is_more = any(word in _WEIGHTY or word[0] == "-" for word in details)
    return not is_more and [word for word in long if word in short] == short


def clarity(remedy: Remedy) -> tuple[bool, bool, int, int]:
    """Higher for a marked command, then for more details, then for fewer words."""
    details, words = remedy.key.count(" "), remedy.advice.count(" ")
    return not quotes_a_sentence(remedy), "`" in remedy.advice, details, -words
