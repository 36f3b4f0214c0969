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
    #: For each keyword, the places of the items that have it.
    Index = dict[str, list[int]]

_USES_BEFORE_BUILDING = 200


def sieve(
    items: Sequence[Item], keywords_of: Callable[[Item], Iterable[str]]
) -> Callable[[str], Sequence[Item]]:
    """What gives, in order, at least those of the items that have a keyword in a text."""
    return Sieves().add(items, keywords_of)


class Sieves:
    """Sieves that are given the same text in turn, and share one pass over it."""

    def __init__(self) -> None:
        self._tables: dict[object, tuple[Sequence[Any], Callable[[Any], Iterable[str]]]] = {}
        self._uses = 0
        # Each is replaced whole, so that no thread sees half of one.
        self._built: tuple[Any, dict[object, Index]] = None, {}
        self._latest: tuple[str, Any, set[str]] = "", None, set()

    def add(
        self, items: Sequence[Item], keywords_of: Callable[[Item], Iterable[str]]
    ) -> Callable[[str], Sequence[Item]]:
        """As `sieve`."""

        def candidates(text: str) -> Sequence[Item]:
            automaton, indexes = self._built
            if (index := indexes.get(candidates)) is None:
                self._uses += 1
                if not self._uses % _USES_BEFORE_BUILDING:
                    self._build()
                return items
            if not (found := index.keys() & self._keywords_in(text, automaton)):
                return []
            return [items[place] for place in sorted({n for one in found for n in index[one]})]

        self._tables[candidates] = items, keywords_of
        return candidates

    def narrowed(self, keywords: Sequence[str], text: str) -> Sequence[str]:
        """At least those of an item's keywords that are in the text."""
        automaton, indexes = self._built
        if len(indexes) < len(self._tables):
            return keywords
        return list(filter(self._keywords_in(text, automaton).__contains__, keywords))

    def _keywords_in(self, text: str, automaton: Any) -> set[str]:
        searched, searcher, found = self._latest
        if searched is not text or searcher is not automaton:
            found = {keyword for _, keyword in automaton.iter(text)}
            found.add("")
            self._latest = text, automaton, found
        return found

    def _build(self) -> None:
        try:
            import ahocorasick  # type: ignore[import-not-found]
        except ImportError:  # the hook's launcher sees no installed package
            return
        automaton = ahocorasick.Automaton()
        indexes: dict[object, Index] = {}
        for table, (items, keywords_of) in self._tables.copy().items():
            index = indexes[table] = {}
            for place, item in enumerate(items):
                for keyword in keywords_of(item):
                    index.setdefault(keyword, []).append(place)
                    automaton.add_word(keyword, keyword)
        automaton.make_automaton()
        self._built = automaton, indexes
