"""Bring the patterns, and the hook's snapshot, up to date with what is stored and the clock.

All that is worked out for a fingerprint depends on that fingerprint alone, and on those that are
merged with it. So `refresh` redoes only what writes have touched, and gets what `synthesize` would.
"""

from __future__ import annotations

import gc
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import (
    Connection,
    select,
)

from oncebitten import config
from oncebitten.clients.transcripts import stamp
from oncebitten.core.errors import InputError
from oncebitten.core.files import home_folder
from oncebitten.core.identity import pattern_id
from oncebitten.core.pattern import HOUR_S, Pattern, advice_id
from oncebitten.core.project import Project
from oncebitten.core.session import Thresholds
from oncebitten.lessons import injections, patterns
from oncebitten.lessons.briefing_index import CardIndex
from oncebitten.lessons.entries import Item, entries_of, items_of
from oncebitten.lessons.lookup import EVERYWHERE, NOISE_KEY, project_key, rules_key
from oncebitten.lessons.memory import Memory, all_outcomes
from oncebitten.lessons.patterns import Standing, pattern_of, scored_at
from oncebitten.lessons.tallies import hit_counts, tallies_by_pattern
from oncebitten.store import (
    noise_lines,
    projects,
    rules,
    snapshot,
    snapshot_copies,
    touched,
    verdicts,
)
from oncebitten.store.database import Database, upsert
from oncebitten.store.schema import (
    snapshot_items,
)
from oncebitten.store.touched import Scope

#: With more than so many touched, it is as quick to redo all.
_MOST_TOUCHED = 500
_ALL = Scope()
#: Two rows hold no items: when all patterns were last scored, and the snapshot file's stamp.
_SCORED, _STAMP = "scored", "stamp"


def refresh(database: Database, now: float, *, by_the_clock: bool = False) -> None:
    """After any write. With `by_the_clock`, hour-old scores or a changed snapshot count too."""
    with database.read() as connection:
        is_new = database.is_shared and _noted(connection, _SCORED) is None
        is_due = (
            is_new
            or touched.has_any(connection)
            or (by_the_clock and (_is_old(connection, now) or _is_spoilt(database, connection)))
        )
    if is_due or snapshot_copies.lacks_snapshot(database):
        _redo(database, now, everything=False)
    else:
        snapshot_copies.catch_up(database)


def synthesize(database: Database, now: float) -> None:
    """Redo every pattern, whatever was touched."""
    _redo(database, now, everything=True)


def _redo(database: Database, now: float, *, everything: bool) -> None:
    with _without_collecting(), database.derive() as connection:
        scope = take_scope(connection)
        scope = _ALL if everything or _is_old(connection, now) else scope
        items = rescore(connection, scope, now)
        items += _swap_items(connection, scope, items, now)
        entries = entries_of(items) | _aliases(connection)
        for project_id, theirs in rules.by_project(connection).items():
            entries[rules_key(project_id or EVERYWHERE)] = list(map(rules.as_rule, theirs))
        if noise := noise_lines.latest(connection, now):
            entries[NOISE_KEY] = noise
        content = snapshot.content_of(entries)
        snapshot_copies.publish(database, connection, content)
        upsert(connection, snapshot_items, [{"fingerprint": _STAMP, "content": _stamp()}])
    snapshot_copies.catch_up(database, content)


def take_scope(connection: Connection) -> Scope:
    """What has been touched since this was last called."""
    found = touched.take(connection)
    if touched.EVERYTHING in found or len(found) > _MOST_TOUCHED:
        return _ALL
    groups = set(verdicts.merged_groups(connection).values()) if found else set()
    while joined := {group for group in groups if not found.isdisjoint(group)}:
        found.update(*joined)
        groups -= joined
    return Scope(frozenset(found))


def rescore(connection: Connection, scope: Scope, now: float) -> list[Item]:
    """Store the patterns in the scope, and give what they put in the snapshot."""
    known, memory = projects.all_projects(connection), memory_of(connection, scope)
    followed = injections.last_followed(connection, scope)
    unaided = injections.unaided_since_last_seen(connection, scope)
    hits, cards, found = hit_counts(connection, scope), CardIndex(connection, scope, memory), []
    limits = cache(lambda number: thresholds_of(known[number]).unmatched_days)
    for place, tally in tallies_by_pattern(connection, scope):
        lesson, days = memory.best_lesson(*place), limits(place[0])
        advice = lesson.remedy.advice if lesson else None
        standing = Standing(
            remedy=lesson.remedy if lesson else None,
            origin=lesson.origin if lesson else None,
            worked=lesson.worked if lesson else 0,
            tried=lesson.tried if lesson else 0,
            withheld=memory.withheld_risk(*place),
            hit_count=hits.get(place, 0),
            last_used=followed.get((*place, advice_id(advice)), 0.0) if advice else 0.0,
            unaided=unaided.get(place, 0),
            marks=memory.objections.holding(*place, advice),
        )
        names = pattern_id(*place), known[place[0]].name, place[1]
        pattern = pattern_of(names, tally, standing, now, days)
        found.append((place[0], pattern))
        cards.add(place[0], pattern, lesson, tally.sample, days)
    patterns.save(connection, found, scope)
    return [*items_of(memory), *map(Item._make, cards.items)]


def memory_of(connection: Connection, scope: Scope = _ALL) -> Memory:
    marks = verdicts.marks_by_pattern(connection)
    memory = Memory(
        all_outcomes(connection, scope),
        verdicts.approved_seals(connection),
        verdicts.merged_groups(connection),
        {place: some for place, some in marks.items() if scope.has(place[1])},
        injections.trials(connection, scope),
    )
    for project_id, correction in verdicts.served_corrections(connection):
        if scope.has(correction.fingerprint):
            memory.correct(project_id, correction)
    return memory


def _swap_items(connection: Connection, scope: Scope, items: list[Item], now: float) -> list[Item]:
    """Store these as all the items in the scope, and give those outside it."""
    connection.execute(snapshot_items.delete().where(scope.holds(snapshot_items)))
    others = select(snapshot_items).where(snapshot_items.c.fingerprint.not_in((_SCORED, _STAMP)))
    kept = [
        Item(fingerprint, *pair)
        for fingerprint, content in connection.execute(others)
        for pair in msgspec.json.decode(content)
    ]
    contents: dict[str, Any] = {_SCORED: now} if scope == _ALL else {}
    for item in items:
        contents.setdefault(item.fingerprint, []).append(item[1:])
    rows = [
        {"fingerprint": fingerprint, "content": msgspec.json.encode(content).decode()}
        for fingerprint, content in contents.items()
    ]
    upsert(connection, snapshot_items, rows)
    return kept


def _is_old(connection: Connection, now: float) -> bool:
    """Whether all patterns were last scored for a time that is over an hour from this one."""
    at = _noted(connection, _SCORED)
    return at is None or not 0 <= now - float(at) <= HOUR_S


def _is_spoilt(database: Database, connection: Connection) -> bool:
    """Whether something else has written to the snapshot."""
    return not database.is_shared and _noted(connection, _STAMP) != _stamp()


def _stamp() -> str:
    return stamp(Path(snapshot.path_in(home_folder())))


def _noted(connection: Connection, name: str) -> str | None:
    query = select(snapshot_items.c.content).filter_by(fingerprint=name)
    found: str | None = connection.scalar(query)
    return found


@contextmanager
def _without_collecting() -> Iterator[None]:
    """A large store makes millions of objects and no cycle, and the search for one is slow."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def thresholds_of(project: Project) -> Thresholds:
    try:
        settings = config.load(project.root, home_folder())
    except InputError:  # whoever works in that project is told
        return Thresholds()
    return Thresholds.of(settings)


def _aliases(connection: Connection) -> dict[str, int]:
    """Each way in which the hook may know a project, where it is unambiguous."""
    heads = projects.heads_of(connection)
    pairs = dict.fromkeys(
        (alias, heads.get(project_id, project_id))
        for project_id, project in projects.every_project(connection).items()
        for alias in (project.key, project.root, f"alias:{project.name}")
    )
    times = Counter(alias for alias, _ in pairs)
    return {project_key(alias): number for alias, number in pairs if alias and times[alias] == 1}


# Keep scores in step with the clock between one synthesis and the next.


def rescore_if_old(database: Database, now: float) -> None:
    """For a store that no agent has used lately. A shared one has its cycles."""
    if database.is_shared or not database.exists():
        return
    path = snapshot.path_in(home_folder())
    if not os.path.exists(path) or now - os.path.getmtime(path) > HOUR_S:
        synthesize(database, now)


def as_of(database: Database, patterns: Sequence[Pattern], now: float) -> list[Pattern]:
    """As a synthesis at that moment would score them, the most pressing first. Stores nothing."""
    if not patterns:
        return []
    with database.read() as connection:
        limits = {
            one.name: thresholds_of(one) for one in projects.all_projects(connection).values()
        }
    days = (limits.get(one.project, Thresholds()).unmatched_days for one in patterns)
    found = (scored_at(pattern, now, limit) for pattern, limit in zip(patterns, days, strict=True))
    return sorted(found, key=lambda pattern: -pattern.priority)
