"""What the snapshot holds, as items that each have one source, and how those of a key add up.

Only a key's highest-ranked items are heard, so a change costs the same however many there are.
Where one thing has many fingerprints, as a lesson may, its parts are added up first, under a key of
their own. Their sum is an item like any other.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter
from typing import Any, NamedTuple

from oncebitten.causes.match import cues_of, named
from oncebitten.core.digest import short_id
from oncebitten.lessons import briefing_index, standing
from oncebitten.lessons.hints import likeness_keys
from oncebitten.lessons.lookup import CAUSES_KEY, EVERYWHERE, snapshot_key
from oncebitten.lessons.memory import Memory
from oncebitten.store.snapshot_rows import FOR_ALL

#: An error is filed under so many of its words, and a word keeps so many errors.
_WORDS_FILED, _ERRORS_KEPT = 10, 16
#: The latest so many patterns speak for a lesson or a trigger.
_MOST_PARTS = 200
_UNBOUNDED = 1 << 30
_PART = " part"


class Item(NamedTuple):
    #: A fingerprint, `NO_LESSON`, or the key of the parts that it is the sum of.
    source: str
    #: Of the snapshot.
    key: str
    #: Plain data.
    value: Any


class Sum(NamedTuple):
    """How the items under one kind of key add up."""

    #: Is given at least one value, in any order. None is no entry.
    add: Callable[[list[Any]], Any] = itemgetter(0)
    #: Of so many sources, those whose values rank highest.
    most: int = _UNBOUNDED
    rank: Callable[[Any], float] = lambda _: 0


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
        yield Item(fingerprint, CAUSES_KEY, [at, cause])
    for fingerprint, key, advice in memory.objections.silences():
        yield Item(fingerprint, key, advice)


def entries_of(items: Iterable[Item]) -> dict[str, Any]:
    """What a few items add up to, with no store. All of them are heard."""
    filed = defaultdict(list)
    for item in map(as_part, items):
        filed[item.key].append(item.value)
    for key in list(filed):
        if (whole := whole_of(key)) and (total := sum_for(key).add(filed.pop(key))):
            filed[whole].append(total)
    return {key: sum_for(key).add(values) for key, values in filed.items()}


def as_part(item: Item) -> Item:
    """Under the key of what it is a part of, if it is one."""
    project, kind, *_ = item.key.split("\0")
    if kind not in _WHOLES:
        return item
    return item._replace(
        key=snapshot_key(project, kind + _PART, short_id(_WHOLES[kind](item.value)))
    )


def whole_of(key: str) -> str | None:
    """The key under which the sum of these parts is filed. None if they are no parts."""
    project, kind, *_ = key.split("\0")
    return snapshot_key(project, kind.removesuffix(_PART)) if kind.endswith(_PART) else None


def sum_for(key: str) -> Sum:
    return _SUMS.get(key.split("\0", 2)[1], _SOLE)


def project_of(key: str, value: Any) -> int:
    """The id of the one project that needs an entry, or `FOR_ALL`."""
    project, kind, *_ = key.split("\0")
    if kind == "card" and value and not value["is_global"]:
        return int(value["project"])
    return int(project) if project.isdigit() else FOR_ALL


def _like_errors(values: list[Any]) -> list[str]:
    return [fingerprint for _, fingerprint in sorted(values, reverse=True)[:_ERRORS_KEPT]]


def _causes(values: list[Any]) -> list[Any]:
    return sorted([name, at, cues_of(name)] for at, name in values if named(name))


def _latest(values: list[Any]) -> Any:
    return max(values, key=_TIME)


_SOLE, _TIME = Sum(), itemgetter(0)
#: The kinds whose items are parts, each with what names the whole.
_WHOLES: dict[str, Callable[[Any], str]] = {
    "causes": itemgetter(1),
    "standing": standing.name_of,
    "armed": itemgetter(1),
    "watched": itemgetter(1),
}
_SUMS = {
    "like": Sum(_like_errors, _ERRORS_KEPT, _TIME),
    "word": Sum(briefing_index.best_cards, briefing_index.CARDS_HEARD, briefing_index.card_rank),
    "causes part": Sum(_latest, 1, _TIME),
    "causes": Sum(_causes),
    "standing part": Sum(standing.card_of, _MOST_PARTS, itemgetter("last_matched")),
    "standing": Sum(standing.cards_of, standing.CARDS_HEARD, itemgetter("wasted_calls")),
    "armed part": Sum(standing.proven_of, _MOST_PARTS, _TIME),
    "armed": Sum(standing.armed_of, standing.MOST_ARMED, _TIME),
    "watched part": Sum(_latest, 1, _TIME),
    "watched": Sum(standing.watched_of, standing.MOST_WATCHED, _TIME),
    "stop": Sum(standing.stop_of, _MOST_PARTS, standing.stop_rank),
    "silenced": Sum(sorted),
    "vetoed": Sum(sorted),
}
