"""Pick, out of hundreds of rules, the few whose keywords a text holds. Light.

One pass of an automaton finds every keyword, but to build it takes longer than a whole diagnosis.
So a sieve lets everything through until it has been used more often than a hook uses it.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any, TypeVar

    Item = TypeVar("Item")

_USES_BEFORE_BUILDING = 200


def sieve(
    items: Sequence[Item], keywords_of: Callable[[Item], Iterable[str]]
) -> Callable[[str], Sequence[Item]]:
    """What gives, in order, at least those of the items that have a keyword in a text."""
    uses, automaton = 0, None

    def candidates(text: str) -> Sequence[Item]:
        nonlocal uses, automaton
        if automaton is None:
            uses += 1
            if uses % _USES_BEFORE_BUILDING or not (automaton := _built(map(keywords_of, items))):
                return items
        # The NUL stands for the empty keyword, which every text holds.
        found = {places for _, places in automaton.iter(text + "\0")}
        return [items[place] for place in sorted(set().union(*found))]

    return candidates


def _built(keyword_lists: Iterable[Iterable[str]]) -> Any:
    """For each keyword, the places of the lists that have it."""
    try:
        import ahocorasick  # type: ignore[import-not-found]
    except ImportError:  # the hook's launcher sees no installed package
        return None
    automaton = ahocorasick.Automaton()
    for place, keywords in enumerate(keyword_lists):
        for keyword in (one or "\0" for one in keywords):
            automaton.add_word(keyword, (*automaton.get(keyword, ()), place))
    automaton.make_automaton()
    return automaton
