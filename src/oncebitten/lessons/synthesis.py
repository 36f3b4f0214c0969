"""Bring the patterns, and the hook's snapshot, up to date with what is stored and the clock."""

from __future__ import annotations

import gc
import os
import sys
import zlib
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import (
    JSON,
    Connection,
    FromClause,
    Integer,
    Select,
    Text,
    cast,
    func,
    literal_column,
    select,
    true,
)

from oncebitten import config
from oncebitten.clients.transcripts import stamp
from oncebitten.core.durable_files import drop_drafts_of, locked
from oncebitten.core.errors import InputError
from oncebitten.core.files import home_folder, write_whole
from oncebitten.core.identity import pattern_id
from oncebitten.core.pattern import HOUR_S, LearningSample, Pattern, Tally, advice_id
from oncebitten.core.project import Project
from oncebitten.core.session import Thresholds
from oncebitten.lessons import injections, patterns
from oncebitten.lessons.briefing_index import CardIndex
from oncebitten.lessons.briefings import MIN_CONFIDENCE
from oncebitten.lessons.hints import project_key
from oncebitten.lessons.memory import Memory, all_outcomes
from oncebitten.lessons.patterns import SAMPLE_SIZE, Standing, pattern_of, scored_at
from oncebitten.store import projects, snapshot, verdicts
from oncebitten.store.database import Database
from oncebitten.store.notes import HostNotes
from oncebitten.store.schema import hits, session_learnings, sessions, snapshot_parts
from oncebitten.store.snapshot import version_in

#: A project's id and a fingerprint.
Place = tuple[int, str]
_LEARNING = session_learnings.c
_PLACE = (_LEARNING.project_id, _LEARNING.fingerprint)
_ROWS_AT_ONCE = 5000

_PART_BYTES = 1 << 20
_VERSION = select(snapshot_parts.c.version).filter_by(number=0)


def synthesize(database: Database, now: float) -> None:
    with _without_collecting(), database.derive() as connection:
        known = projects.all_projects(connection)
        memory = memory_of(connection)
        scorer = Scorer(
            memory,
            injections.last_followed(connection),
            injections.unaided_since_last_seen(connection),
            hit_counts(connection),
        )
        days = {number: thresholds_of(project).unmatched_days for number, project in known.items()}
        found = []
        for (number, fingerprint), tally in tallies_by_pattern(connection, SAMPLE_SIZE):
            names = pattern_id(number, fingerprint), known[number].name, fingerprint
            found.append((number, scorer.score(number, names, tally, now, days[number])))
        patterns.save(connection, found)
        content = snapshot.content_of(_hints(memory) | scorer.cards.entries() | _aliases(known))
        if database.is_shared:
            _save_shared_snapshot(connection, content)
        else:  # under the lock, so that an older snapshot never replaces a newer one
            write_whole(snapshot.path_in(home_folder()), content)
    catch_up(database, content)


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


def lacks_snapshot(database: Database) -> bool:
    """A shared database has a copy, which `catch_up` fetches."""
    is_own = not database.is_shared and database.exists()
    return is_own and not os.path.exists(snapshot.path_in(home_folder()))


def catch_up(database: Database, at_hand: bytes = b"") -> None:
    """Give this host the latest snapshot of a shared database, which may be the one `at_hand`."""
    if not database.is_shared:
        return
    path = snapshot.path_in(home_folder())
    with database.read() as connection:
        if not _newer_version(connection):
            return
    with _fetch_lock(path), database.read() as connection:
        if version := _newer_version(connection):
            is_at_hand = version == snapshot.version_in(at_hand)
            write_whole(path, at_hand if is_at_hand else _shared_snapshot_pieces(connection))


def drop_snapshot_drafts(database: Database) -> None:
    """Those of killed processes: it waits for the lock under which a live one writes its own."""
    path = snapshot.path_in(home_folder())
    with _fetch_lock(path) if database.is_shared else database.write():
        drop_drafts_of(path)


def _fetch_lock(path: str) -> AbstractContextManager[bool]:
    """Held while this host writes its copy of a shared database's snapshot."""
    return locked(f"{path}.lock")


def _newer_version(connection: Connection) -> str:
    """The database's, unless this host has it."""
    version = _shared_snapshot_version(connection)
    with snapshot.Snapshot(home_folder()) as own:
        return "" if version == own.version() else version


def memory_of(connection: Connection) -> Memory:
    memory = Memory(
        all_outcomes(connection),
        verdicts.approved_seals(connection),
        verdicts.merged_groups(connection),
        verdicts.marks_by_pattern(connection),
        injections.trials(connection),
    )
    for project_id, correction in verdicts.served_corrections(connection):
        memory.correct(project_id, correction)
    return memory


def thresholds_of(project: Project) -> Thresholds:
    try:
        settings = config.load(project.root, home_folder())
    except InputError:  # whoever works in that project is told
        return Thresholds()
    return Thresholds.of(settings)


def _hints(memory: Memory) -> dict[str, Any]:
    entries: dict[str, Any] = {
        name: [lesson.as_plain() for lesson in found] for name, found in memory.all_lessons()
    }
    for name, advice in memory.objections.silences():
        entries.setdefault(name, []).append(advice)
    return entries


def _aliases(known: dict[int, Project]) -> dict[str, int]:
    """Each way in which the hook may know a project, where it is unambiguous."""
    pairs = [
        (alias, project_id)
        for project_id, project in known.items()
        for alias in {project.key, project.root, f"alias:{project.name}"}
    ]
    times = Counter(alias for alias, _ in pairs)
    return {project_key(alias): number for alias, number in pairs if alias and times[alias] == 1}


# Score patterns by all that is known of them, and index those that may be briefed.


class Scorer:
    """The mappings are by project and fingerprint, and `followed` by the advice's id too."""

    def __init__(
        self,
        memory: Memory,
        followed: Mapping[tuple[Any, str, str], float],
        unaided: Mapping[tuple[Any, str], int],
        hits: Mapping[tuple[Any, str], int],
    ) -> None:
        self._memory, self._followed, self._unaided, self._hits = memory, followed, unaided, hits
        self.cards = CardIndex(memory)

    def score(
        self,
        project: Hashable,
        names: tuple[str, str, str],
        tally: Tally,
        now: float,
        unmatched_days: int,
    ) -> Pattern:
        """`names` are the pattern's id, its project's name and its fingerprint."""
        place = project, names[2]
        lesson = self._memory.best_lesson(*place)
        advice = lesson.remedy.advice if lesson else None
        last_used = self._followed.get((*place, advice_id(advice)), 0.0) if advice else 0.0
        standing = Standing(
            solution=advice,
            origin=lesson.origin if lesson else None,
            worked=lesson.worked if lesson else 0,
            tried=lesson.tried if lesson else 0,
            withheld=self._memory.withheld_risk(*place),
            hit_count=self._hits.get(place, 0),
            last_used=last_used,
            unaided=self._unaided.get(place, 0),
            marks=self._memory.objections.holding(*place, advice),
        )
        pattern = pattern_of(names, tally, standing, now, unmatched_days)
        # A briefing allows for age itself, by whatever clock it is asked for.
        is_sure = pattern.confidence >= MIN_CONFIDENCE
        if lesson and (
            is_sure or scored_at(pattern, pattern.last_matched).confidence >= MIN_CONFIDENCE
        ):
            self.cards.add(project, pattern, lesson, tally.sample, unmatched_days)
        return pattern


# What the learnings of each pattern add up to. The database does the adding.


def tallies_by_pattern(connection: Connection, sample_size: int) -> Iterator[tuple[Place, Tally]]:
    is_sqlite = connection.dialect.name == "sqlite"
    sums = {(row[0], row[1]): row[2:] for row in connection.execute(_sums(is_sqlite))}
    samples = _samples(sample_size, is_sqlite).execution_options(yield_per=_ROWS_AT_ONCE)
    for place, group in groupby(connection.execute(samples), lambda row: row[:2]):
        occurrences, resolved, agents, first_seen, last_seen, wasted_calls = sums.pop(place)
        sample = tuple(_sampled_learning(*row[2:]) for row in group)
        agents = tuple(sorted(map(sys.intern, agents)))
        yield (
            place,
            Tally(occurrences, resolved, agents, first_seen, last_seen, wasted_calls, sample),
        )


def hit_counts(connection: Connection) -> dict[Place, int]:
    place = hits.c.project_id, hits.c.fingerprint
    rows = connection.execute(select(*place, func.count()).group_by(*place))
    return {(project_id, fingerprint): count for project_id, fingerprint, count in rows}


def _sums(is_sqlite: bool) -> Select[*tuple[Any, ...]]:
    as_list = func.json_group_array if is_sqlite else func.json_agg
    first = session_learnings.alias("first")
    first_waste = (
        select(first.c.wasted_calls)
        .where(*(first.c[column.name] == column for column in _PLACE))
        .order_by(first.c.created_at, first.c.session_id)
        .limit(1)
        .scalar_subquery()
    )
    return select(
        *_PLACE,
        func.count(),
        func.count(_LEARNING.solution),
        as_list(_LEARNING.agent_name.distinct(), type_=JSON),
        func.min(_LEARNING.created_at),
        func.max(_LEARNING.last_seen_at),
        func.sum(_LEARNING.wasted_calls) - first_waste,
    ).group_by(*_PLACE)


def _samples(size: int, is_sqlite: bool) -> Select[*tuple[Any, ...]]:
    """Each pattern's latest learnings, the latest first. An index finds them, with no sorting."""
    places = select(*_PLACE).group_by(*_PLACE).subquery()
    own = session_learnings.alias("own")
    latest = (
        select(own)
        .where(*(own.c[column.name] == column for column in places.c))
        .order_by(own.c.created_at.desc(), own.c.session_id)
        .limit(size)
        .correlate(places)
    )
    if is_sqlite:  # it has no LATERAL
        found: FromClause = session_learnings.alias("found")
        row_ids = latest.with_only_columns(literal_column("own.rowid", Integer)).select_from(own)
        source = places.join(found, literal_column("found.rowid").in_(row_ids))
    else:
        found = latest.lateral()
        source = places.join(found, true())
    learning = found.c
    shown = learning.symptom, cast(learning.tags, Text), learning.weak, learning.context
    return (
        select(*places.c, *shown, sessions.c.task, sessions.c.work_type)
        .select_from(source.join(sessions, sessions.c.id == learning.session_id))
        .order_by(*places.c, learning.created_at.desc(), learning.session_id)
    )


@lru_cache(maxsize=256)
def _sampled_learning(symptom: str, tags: str, *rest: Any) -> LearningSample:
    return LearningSample(symptom, msgspec.json.decode(tags, type=tuple[str, ...]), *rest)


# The snapshot in the database, from which each host that shares it takes its copy.


def _shared_snapshot_version(connection: Connection) -> str:
    return connection.scalar(_VERSION) or ""


def _save_shared_snapshot(connection: Connection, content: bytes) -> None:
    if _shared_snapshot_version(connection) != version_in(content):
        packed = zlib.compress(content, 1)
        parts = (packed[at : at + _PART_BYTES] for at in range(0, len(packed), _PART_BYTES))
        rows = [{"number": number, "content": part} for number, part in enumerate(parts)]
        connection.execute(snapshot_parts.delete())
        connection.execute(snapshot_parts.insert().values(version=version_in(content)), rows)


def _shared_snapshot_pieces(connection: Connection) -> Iterator[bytes]:
    """The snapshot, a little at a time."""
    unpacker = zlib.decompressobj()
    for part in connection.scalars(select(snapshot_parts.c.content).order_by("number")):
        while part:
            yield unpacker.decompress(part, _PART_BYTES)
            part = unpacker.unconsumed_tail
    yield unpacker.flush()


# Keep scores in step with the clock between one synthesis and the next.


def rescore_if_old(database: Database, now: float) -> None:
    """For a store that no agent has used lately. A shared one has its cycles."""
    if database.is_shared or not database.exists():
        return
    path = snapshot.path_in(home_folder())
    if not os.path.exists(path) or now - os.path.getmtime(path) > HOUR_S:
        synthesize(database, now)


class Freshness:
    """Spares a `learn` that finds nothing new the synthesis, within an hour of its last one."""

    def __init__(self, database: Database) -> None:
        # Other hosts write to a shared store.
        self._is_shared, self._is_spoilt = database.is_shared, False
        #: The time for which a snapshot was made, by that file's stamp.
        self._notes = HostNotes(database, "learned", float)

    def holds(self, now: float) -> bool:
        at = self._notes.read().get(_snapshot_stamp())
        return not self._is_spoilt and at is not None and 0 <= now - at <= HOUR_S

    def spoil(self) -> None:
        """Before anything is stored, so that a run which is then stopped is made up for."""
        self._is_spoilt = True
        self._note({})

    def renew(self, now: float) -> None:
        self._note({} if self._is_shared else {_snapshot_stamp(): now})

    def _note(self, times: dict[str, float]) -> None:
        with suppress(OSError):
            self._notes.write(times)


def _snapshot_stamp() -> str:
    return stamp(Path(snapshot.path_in(home_folder())))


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
