"""What the snapshot holds, as items that each come from one fingerprint, and how they add up."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from oncebitten.causes.match import cues_of, named
from oncebitten.lessons import standing
from oncebitten.lessons.briefing_index import best_cards
from oncebitten.lessons.hints import likeness_keys
from oncebitten.lessons.lookup import CAUSES_KEY, EVERYWHERE
from oncebitten.lessons.memory import Memory
from oncebitten.store.touched import Scope

#: An error is filed under so many of its words, and a word keeps so many errors.
_WORDS_FILED, _ERRORS_KEPT = 10, 16


class Item(NamedTuple):
    fingerprint: str
    #: Of the snapshot.
    key: str
    #: Plain data.
    value: Any


def items_of(memory: Memory) -> Iterator[Item]:
    for key, lessons in memory.all_lessons():
        project, _, fingerprint, *_ = key.split("\0")
        yield Item(fingerprint, key, [lesson.as_plain() for lesson in lessons])
        filed = {
            name: lesson.last_at
            for lesson in sorted(lessons, key=lambda one: one.last_at)
            if lesson.met and project != EVERYWHERE
            for name in likeness_keys(project, lesson.met, _WORDS_FILED)
        }
        yield from (Item(fingerprint, name, [at, fingerprint]) for name, at in filed.items())
    for (_, fingerprint, cause), at in memory.causes.items():
        yield Item(fingerprint, CAUSES_KEY, [cause, at])
    for fingerprint, key, advice in memory.objections.silences():
        yield Item(fingerprint, key, advice)


def entries_of(items: Iterable[Item]) -> dict[str, Any]:
    values = defaultdict(list)
    for item in items:
        values[item.key].append(item.value)
    return {key: entry_of(key, found) for key, found in values.items()}


class Entries:
    """A snapshot in memory, in which some fingerprints' items can be replaced."""

    def __init__(self) -> None:
        self._values: defaultdict[str, dict[str, list[Any]]] = defaultdict(dict)
        self._keys: defaultdict[str, set[str]] = defaultdict(set)

    def swap(self, scope: Scope, items: Iterable[Item]) -> None:
        for fingerprint in list(self._keys) if scope.fingerprints is None else scope.fingerprints:
            for key in self._keys.pop(fingerprint, ()):
                del self._values[key][fingerprint]
        for fingerprint, key, value in items:
            self._values[key].setdefault(fingerprint, []).append(value)
            self._keys[fingerprint].add(key)

    def get(self, key: str) -> Any:
        values = [value for some in self._values.get(key, {}).values() for value in some]
        return entry_of(key, values) if values else None


def entry_of(key: str, values: list[Any]) -> Any:
    """What the items under one key add up to. Their order does not matter."""
    match key.split("\0")[1]:
        case "like":
            return [fingerprint for _, fingerprint in sorted(values, reverse=True)[:_ERRORS_KEPT]]
        case "causes":
            latest = dict(sorted(map(tuple, values)))
            return [[name, at, cues_of(name)] for name, at in latest.items() if named(name)]
        case "standing":
            return standing.cards_of(values)
        case "armed":
            return standing.armed_of(values)
        case "watched":
            return standing.watched_of(values)
        case "stop":
            return standing.stop_of(values)
        case "silenced" | "vetoed":
            return sorted(values)
        case "word":
            return best_cards(values)
    return values[0]
