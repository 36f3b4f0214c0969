"""Fold the learnings that are past the retention into sums. `store.pruned` has their rows.

Patterns, hints, counts and costs stay as they were, but `list`, `query` and `show` no longer find a
folded failure. One of each kind is kept for good, so this is no way to be rid of a secret.
"""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

from sqlalchemy import Connection, func, select

from oncebitten.core.errors import OncebittenError
from oncebitten.core.failure import StoredFailure
from oncebitten.core.pattern import DAY_S
from oncebitten.lessons.evidence import story_of
from oncebitten.lessons.findings import is_finding
from oncebitten.store import failures, origins, outbox, projects, pruned, verdicts
from oncebitten.store.captures.folders import Folders
from oncebitten.store.database import Database, in_batches
from oncebitten.store.fast.failures import Place, whole
from oncebitten.store.notes import HostNotes
from oncebitten.store.pruned import Folded
from oncebitten.store.schema import llm_analyses, session_learnings
from oncebitten.store.sql import in_lists, rows_among
from oncebitten.store.sqlite_file import backup

#: Of each story. Nothing reads more of an error's latest failures or learnings than this.
KEPT = 30
#: Learnings to a transaction.
_BATCH = 500
#: The hook's detached process has five minutes for everything. The rest wait for the next cycle.
_PATIENCE_S = 120
#: A SQLite file is rewritten once it has lost this share of its learnings. Less room is reused.
_WORTH_REWRITING = 0.1

_LEARNING = session_learnings.c
_ALIKE = _LEARNING.agent_name, _LEARNING.story, _LEARNING.solution, _LEARNING.wasted_calls
#: A learning's project, fingerprint and session.
_Key = tuple[int, str, str]


def fold_old(database: Database, project_ids: Sequence[int], now: float) -> int:
    """Fold what is past each project's retention, and say how many learnings that was."""
    with database.read() as connection:
        is_host, has_folded = outbox.link_of(connection), pruned.has_folded(connection)
        horizons = _horizons(connection, project_ids, min(now, time.time()))
    if is_host and has_folded:  # its server must be sent every failure, and has its own retention
        with database.write() as connection:
            failures.unfold(connection, "project_id", project_ids)
    if is_host or not horizons:
        return 0
    notes, deadline = _notes(database), time.monotonic() + _PATIENCE_S
    left, folded = notes.read(), Counter[Place]()
    with database.read() as connection:
        old = dict(_old_counts(connection, horizons))
    due = [place for place, count in old.items() if left.get(_name(place)) != count]
    for places in _in_portions(due, old):
        with database.read() as connection:
            groups = [g for one in places for g in _groups(connection, one, horizons[one[0]])]
        for batch in takewhile(lambda _: time.monotonic() < deadline, _batches(groups)):
            with database.write() as connection:
                folded.update(key[:2] for key in _fold(connection, batch))
        if time.monotonic() >= deadline:
            break
        left |= {_name(place): old[place] - folded[place] for place in places}
    notes.write(left)
    if folded and not database.is_shared:
        _give_back_room(database, folded.total())
    return folded.total()


def look_again(database: Database) -> None:
    """Have the next cycle look at all old learnings, since more of them may now be folded."""
    _notes(database).write({})


def _notes(database: Database) -> HostNotes[int]:
    """How many old learnings each pattern was left with. One that has as many is passed over."""
    return HostNotes(database, "unfolded", int)


def _name(place: Place) -> str:
    return f"{place[0]} {place[1]}"


def _horizons(connection: Connection, project_ids: Sequence[int], now: float) -> dict[int, float]:
    """For each project that has a retention, the time before which its learnings are past it."""
    known, folders, found = projects.all_projects(connection), Folders(), {}
    for project_id in project_ids:
        with suppress(OncebittenError):  # whoever works in that project is told
            if days := folders.settings(known[project_id].root).section("retention").get("days"):
                found[project_id] = max(now - days * DAY_S, 0)
    return found


def _give_back_room(database: Database, folded: int) -> None:
    with database.read() as connection:
        kept = connection.execute(select(func.count()).select_from(session_learnings)).scalar_one()
    with suppress(OncebittenError):  # for lack of room, or since another process is reading
        if folded >= _WORTH_REWRITING * (kept + folded):
            database.scrub()
        else:  # the backup has lost the failures, and has yet to get their sums
            backup.replace(database.location)


# Choose the learnings that may be alike, from their own rows alone.


def _old_counts(connection: Connection, horizons: dict[int, float]) -> Iterator[tuple[Place, int]]:
    for project_id, horizon in horizons.items():
        query = (
            select(_LEARNING.fingerprint, func.count())
            .where(_LEARNING.project_id == project_id, _LEARNING.created_at < horizon)
            .group_by(_LEARNING.fingerprint)
            .having(func.count() > 2)
        )
        for fingerprint, count in connection.execute(query):
            yield (project_id, fingerprint), count


def _in_portions(places: Sequence[Place], counts: dict[Place, int]) -> Iterator[list[Place]]:
    """Enough patterns at a time to fill a few batches."""
    portion, size = [], 0
    for place in places:
        portion.append(place)
        size += counts[place]
        if size >= 4 * _BATCH or place == places[-1]:
            yield portion
            portion, size = [], 0


def _groups(connection: Connection, place: Place, horizon: float) -> list[list[_Key]]:
    """One pattern's old learnings in groups that its sums don't tell apart, each oldest first."""
    query = (
        select(_LEARNING.session_id, _LEARNING.created_at, _LEARNING.last_seen_at, *_ALIKE)
        .filter_by(project_id=place[0], fingerprint=place[1])
        .order_by(_LEARNING.created_at.desc(), _LEARNING.session_id)
    )
    found = connection.execute(query).all()
    stories: defaultdict[str, list[Any]] = defaultdict(list)
    for row in found:
        stories[row.story].append(row)
    groups: defaultdict[Hashable, list[_Key]] = defaultdict(list)
    for story, told in stories.items():
        last_seen = sorted(told, key=lambda row: -row.last_seen_at)[:KEPT]
        kept = {row.session_id for row in last_seen}
        for row in reversed(told[KEPT:] if story else ()):
            # The first of a pattern is no repeat, and so counts otherwise than the rest.
            is_repeat = row.created_at > found[-1].created_at
            if is_repeat and row.last_seen_at < horizon and row.session_id not in kept:
                groups[tuple(row[3:])].append((*place, row.session_id))
    return [group for group in groups.values() if len(group) > 1]


def _batches(groups: Sequence[Sequence[_Key]]) -> Iterator[list[_Key]]:
    """A group that is split has its oldest, which is to stand for the rest, in each part."""
    batch: list[_Key] = []
    for oldest, *rest in groups:
        for some in in_lists(rest, _BATCH):
            if batch and len(batch) + len(some) > _BATCH:
                yield batch
                batch = []
            batch += [oldest, *some]
    if batch:
        yield batch


# Fold one batch. It is read again, since it was chosen outside this transaction.


def _fold(connection: Connection, batch: Sequence[_Key]) -> list[_Key]:
    """Fold each learning into the oldest that is alike, and return those that were folded."""
    session_ids = {key[2] for key in batch}
    members = _failures_of(connection, batch)
    came_from = origins.of_failures(connection, [one for some in members.values() for one in some])
    learnings = _unanalysed(connection, session_ids)
    heirs: dict[Hashable, list[StoredFailure]] = {}
    pairs, folded = [], []
    for key in dict.fromkeys(batch):
        row, theirs = learnings.get(key), members[key[1:]]
        if row and theirs and all(_may_go(one, key[0]) for one in theirs):
            alike = ((_likeness(one), came_from[one.failure.id]) for one in theirs)
            heir = heirs.setdefault((key[:2], row[4:], *alike), theirs)
            if heir is not theirs and row.weight == 1:
                folded.append(key)
                pairs += [
                    (Folded.of(one, key[1], its.failure.id), its)
                    for one, its in zip(theirs, heir, strict=True)
                ]
    pruned.fold(connection, pairs)
    return folded


def _failures_of(
    connection: Connection, batch: Sequence[_Key]
) -> dict[tuple[str, str], list[StoredFailure]]:
    """By their learning's fingerprint and session, in whichever project, oldest first."""
    members: dict[tuple[str, str], list[StoredFailure]] = {key[1:]: [] for key in batch}
    merged, learning_of = verdicts.merged_groups(connection), {}
    query = """
        SELECT id, session_id, project_id, fingerprint FROM failures WHERE session_id IN :among
        ORDER BY captured_at, id"""
    for failure_id, session_id, *place in rows_among(connection, query, (k[2] for k in batch)):
        fingerprint = merged.get((place[0], place[1]), place[1:])[0]
        if (fingerprint, session_id) in members:
            learning_of[failure_id] = fingerprint, session_id
    for stored in whole(connection, list(learning_of)):
        members[learning_of[stored.failure.id]].append(stored)
    return members


def _unanalysed(connection: Connection, session_ids: set[str]) -> dict[_Key, Any]:
    """The sessions' learnings, but for those that a model has added to."""
    key = _LEARNING.project_id, _LEARNING.fingerprint, _LEARNING.session_id
    analysed = select(llm_analyses).where(*(llm_analyses.c[one.name] == one for one in key))
    query = select(*key, _LEARNING.weight, *_ALIKE).where(~analysed.exists())
    return {
        (row[0], row[1], row[2]): row
        for some in in_batches(session_ids)
        for row in connection.execute(query.where(_LEARNING.session_id.in_(some)))
    }


def _may_go(stored: StoredFailure, project_id: int) -> bool:
    """A file is the truth about its capture, and a correction is of one failure's own text."""
    is_plain = not (stored.file or stored.correction or is_finding(stored.failure))
    is_its_projects = stored.project_id == project_id and stored.source != "global"
    return is_plain and is_its_projects and stored.is_trusted


def _likeness(stored: StoredFailure) -> Hashable:
    """All that is counted or weighed of one failure."""
    one = stored.failure
    told = one.tool, one.problem.category, one.wasted_calls, one.fix and one.fix.summary
    return story_of([one]), stored.suggestion, *told
