"""Bring the patterns, and the hook's snapshot, up to date with what is stored and the clock.

All that is worked out for a fingerprint depends on that fingerprint alone, and on those that are
merged with it. So `refresh` redoes only what writes have touched, and gets what `synthesize` would.
The clock moves only the scores in a pattern's row: whoever reads the snapshot allows for age.

These rules keep the two equal, as tests/lessons/test_refresh.py checks:

- Like errors meet only when a hint is looked up, and a lesson's patterns only when the items under
  one key are added up, in `lessons.entries`.
- Whatever writes to `session_learnings` calls `touch_learnings`, or `lessons.running_sums` would
  keep outdated sums.
- A write to `uses` or `hits`, or to a session's task or a project's root, touches the fingerprints
  concerned. A new release, an approval or a join touches everything.
- A pattern's row says between which times its scores hold, and is scored again outside them.
"""

from __future__ import annotations

import gc
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache

from sqlalchemy import Connection, select, union

from oncebitten.core.identity import pattern_id
from oncebitten.core.pattern import HOUR_S, Pattern, advice_id
from oncebitten.core.session import Thresholds
from oncebitten.lessons import injections, patterns, running_sums, scoring_basis, watch_index
from oncebitten.lessons.briefing_index import CardIndex
from oncebitten.lessons.entries import Item, items_of
from oncebitten.lessons.filing import Filing
from oncebitten.lessons.lookup import EVERYWHERE, NOISE_KEY, project_key, rules_key
from oncebitten.lessons.memory import Memory, all_outcomes, approved_causes
from oncebitten.lessons.patterns import RESOLVING_SESSIONS, Standing, pattern_of, scored_at
from oncebitten.lessons.running_sums import Sums
from oncebitten.lessons.scoring_basis import thresholds_of
from oncebitten.lessons.tallies import hit_counts, tallies_by_pattern
from oncebitten.store import (
    noise_lines,
    projects,
    rules,
    schema,
    snapshot_copies,
    snapshot_rows,
    touched,
    verdicts,
)
from oncebitten.store.database import Database
from oncebitten.store.fast.failures import Place
from oncebitten.store.touched import NO_LESSON, Scope

#: So many fingerprints are scored at a time, which bounds the memory.
_AT_ONCE = 500
#: Gives a project's `unmatched_days`, by its id.
_Days = Callable[[int], int]


def refresh(
    database: Database,
    now: float,
    *,
    by_the_clock: bool = False,
    rereads_settings: bool = False,
    most: int | None = None,
    only_urgent: bool = False,
) -> bool:
    """After any write. With `by_the_clock`, the time that has passed is reason enough.

    Changed settings are noticed within an hour, or at once with `rereads_settings`. With `most`,
    only so many fingerprints are done, the most urgent, and with `only_urgent` none that can wait.
    Returns whether any are left.
    """
    with database.read() as connection:
        is_due = (
            rereads_settings
            or touched.has_any(connection)
            or not snapshot_rows.latest_version(connection)
            or (by_the_clock and _is_old(connection, now))
        )
    has_more = False
    if is_due:
        with _without_collecting(), database.derive() as connection:
            if rereads_settings:
                scoring_basis.touch_outdated(connection, now)
            redo_touched(connection, now, most, only_urgent=only_urgent)
            has_more = touched.has_any(connection)
    snapshot_copies.catch_up(database)
    if is_due:
        snapshot_copies.note_scoring()
    return has_more


def refresh_if_upgraded(database: Database, now: float) -> None:
    """Feedback finds advice in tables that an earlier release's store lacks until a refresh."""
    with database.read() as connection:
        is_due = not snapshot_rows.latest_version(connection) and patterns.has_any(connection)
    if is_due:
        refresh(database, now)


def synthesize(database: Database, now: float) -> None:
    """Redo every pattern and the whole snapshot, keeping nothing of what was worked out before."""
    with _without_collecting(), database.derive() as connection:
        redo_all(connection, now)
    snapshot_copies.catch_up(database)


def redo_touched(
    connection: Connection, now: float, most: int | None = None, *, only_urgent: bool = False
) -> None:
    if not snapshot_rows.latest_version(connection):
        redo_all(connection, now)
        return
    if scoring_basis.is_check_due(connection, now):
        scoring_basis.touch_outdated(connection, now)
    if touched.has(connection, touched.EVERYTHING):
        touched.replace_everything(connection, _all_fingerprints(connection))
        running_sums.forget_all(connection)
    taken = touched.take(connection, most, only_urgent=only_urgent)
    _redo(connection, taken, now, Filing(connection, anew=False))


def _is_old(connection: Connection, now: float) -> bool:
    return patterns.has_outdated(connection, now) or scoring_basis.is_check_due(connection, now)


def redo_all(connection: Connection, now: float) -> None:
    scoring_basis.touch_outdated(connection, now)
    touched.take(connection)
    running_sums.forget_all(connection)
    every = dict.fromkeys(_all_fingerprints(connection))
    _redo(connection, every, now, Filing(connection, anew=True))


def _redo(
    connection: Connection, taken: Mapping[str, float | None], now: float, filing: Filing
) -> None:
    known = projects.all_projects(connection)
    days: _Days = cache(lambda number: thresholds_of(known[number]).unmatched_days)
    for scope in _scopes(connection, taken):
        sums = running_sums.carried_forward(connection, scope, taken, now)
        filing.swap(scope.fingerprints, _rescore(connection, scope, sums, now, days))
    filing.swap([NO_LESSON], _items_of_no_lesson(connection, now))
    filing.finish()
    patterns.rescore_outdated(connection, now, days)


def _all_fingerprints(connection: Connection) -> set[str]:
    """Of all that has a pattern or an item, or may get one."""
    tables = schema.session_learnings, schema.knowledge_patterns, schema.uses
    verdict = schema.verdicts.c
    ruled_on = select(verdict.target).where(verdict.kind.in_(("correction", "mark", "merge")))
    return set(connection.scalars(union(ruled_on, *(select(t.c.fingerprint) for t in tables))))


def _scopes(connection: Connection, fingerprints: Collection[str]) -> Iterator[Scope]:
    """In batches, each with all that are merged with any in it."""
    left, batch = set(fingerprints), set[str]()
    merged: dict[str, set[str]] = {}
    for (_, member), group in (verdicts.merged_groups(connection) if left else {}).items():
        merged.setdefault(member, set()).update(group)
    for first in sorted(left):
        found = {first} & left
        while found:
            batch |= found
            left -= found
            found = {other for one in found for other in merged.get(one, ())} - batch
        if batch and (len(batch) >= _AT_ONCE or not left):
            yield Scope(frozenset(batch))
            batch = set()


def _rescore(
    connection: Connection, scope: Scope, sums: Mapping[Place, Sums], now: float, limits: _Days
) -> list[Item]:
    """Store the patterns in the scope, and give what they put in the snapshot."""
    known, memory = projects.all_projects(connection), _memory(connection, scope, sums)
    followed = injections.last_followed(connection, scope)
    unaided = injections.latest_unaided(connection, scope, RESOLVING_SESSIONS)
    hits, cards, found = hit_counts(connection, scope), CardIndex(connection, scope, memory), []
    for place, tally in tallies_by_pattern(connection, sums):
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
            unaided=sum(at > tally.last_seen for at in unaided.get(place, ())),
            marks=memory.objections.holding(*place, advice),
        )
        names = pattern_id(*place), known[place[0]].name, place[1]
        pattern = pattern_of(names, tally, standing, now, days)
        found.append((place[0], pattern))
        cards.add(place[0], pattern, lesson, tally.sample, days)
    patterns.save(connection, found, scope, now, limits)
    watch_index.save(connection, scope)
    return [*items_of(memory), *map(Item._make, cards.items)]


def memory_of(connection: Connection, scope: Scope) -> Memory:
    return _memory(connection, scope, running_sums.counted_afresh(connection, scope))


def _memory(connection: Connection, scope: Scope, sums: Mapping[Place, Sums]) -> Memory:
    memory = Memory(
        all_outcomes(connection, sums),
        verdicts.approved_seals(connection),
        verdicts.merged_groups(connection),
        verdicts.marks_by_pattern(connection, scope.fingerprints),
        injections.trials(connection, scope),
    )
    for project_id, correction in verdicts.served_corrections(connection, scope.fingerprints):
        memory.correct(project_id, correction)
    return memory


def _items_of_no_lesson(connection: Connection, now: float) -> Iterator[Item]:
    """What comes from no one error. There is little of it, so every refresh works it out."""
    entries: dict[str, object] = dict(_aliases(connection))
    for project_id, theirs in rules.by_project(connection).items():
        entries[rules_key(project_id or EVERYWHERE)] = list(map(rules.as_rule, theirs))
    if noise := noise_lines.latest(connection, now):
        entries[NOISE_KEY] = noise
    for key, lesson in approved_causes(verdicts.approved_seals(connection)):
        entries[key] = [lesson.as_plain()]
    return (Item(NO_LESSON, key, value) for key, value in entries.items())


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


def _aliases(connection: Connection) -> dict[str, int]:
    """Each way in which the hook may know a project, where it is unambiguous."""
    heads, known = projects.heads_of(connection), projects.every_project(connection)
    found = {number: [one.key, one.root, f"alias:{one.name}"] for number, one in known.items()}
    for name, number in projects.called(connection).items():
        kind = known[number].key.partition(":")[0]
        found[number] += [f"called:{name}"] * (kind != "name")
        found[number] += [f"unclaimed:{name}"] * (kind not in ("name", "remote"))
    pairs = dict.fromkeys(
        (alias, heads.get(number, number)) for number, theirs in found.items() for alias in theirs
    )
    times = Counter(alias for alias, _ in pairs)
    return {project_key(alias): number for alias, number in pairs if alias and times[alias] == 1}


# Keep scores in step with the clock between one synthesis and the next.


def rescore_if_old(database: Database, now: float) -> None:
    """For a store that no agent has used lately. A shared one has its cycles."""
    is_idle = now - snapshot_copies.last_scoring() > HOUR_S
    if is_idle and database.exists() and not database.is_shared:
        refresh(database, now, by_the_clock=True)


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
