"""Bring the patterns, and the hook's snapshot, up to date with what is stored and the clock."""

from __future__ import annotations

import gc
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection

from oncebitten import config
from oncebitten.errors import InputError
from oncebitten.learn.identity import pattern_id
from oncebitten.learn.patterns import SAMPLE_SIZE
from oncebitten.model.project import Project
from oncebitten.model.thresholds import Thresholds
from oncebitten.pipeline.lessons.scoring import Scorer
from oncebitten.recall.lookup import project_key
from oncebitten.recall.memory import Memory
from oncebitten.store import snapshot
from oncebitten.store.counts import tallies
from oncebitten.store.database import Database
from oncebitten.store.files import write_whole
from oncebitten.store.home import home_folder
from oncebitten.store.locks import locked
from oncebitten.store.rows import (
    approvals,
    corrections,
    marks,
    merges,
    outcomes,
    patterns,
    projects,
    shared_snapshot,
    uses,
)


def synthesize(database: Database, now: float) -> None:
    with _without_collecting(), database.derive() as connection:
        known = projects.all_projects(connection)
        memory = memory_of(connection)
        scorer = Scorer(
            memory,
            uses.last_followed(connection),
            uses.unaided_since_last_seen(connection),
            tallies.hit_counts(connection),
        )
        days = {number: thresholds_of(project).unmatched_days for number, project in known.items()}
        found = []
        for (number, fingerprint), tally in tallies.by_pattern(connection, SAMPLE_SIZE):
            names = pattern_id(number, fingerprint), known[number].name, fingerprint
            found.append((number, scorer.score(number, names, tally, now, days[number])))
        patterns.save(connection, found)
        content = snapshot.content_of(_hints(memory) | scorer.cards.entries() | _aliases(known))
        if database.is_shared:
            shared_snapshot.save(connection, content)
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
    with locked(f"{path}.lock"), database.read() as connection:
        if version := _newer_version(connection):
            is_at_hand = version == snapshot.version_in(at_hand)
            write_whole(path, at_hand if is_at_hand else shared_snapshot.pieces(connection))


def _newer_version(connection: Connection) -> str:
    """The database's, unless this host has it."""
    version = shared_snapshot.version(connection)
    with snapshot.Snapshot(home_folder()) as own:
        return "" if version == own.version() else version


def memory_of(connection: Connection) -> Memory:
    memory = Memory(
        outcomes.all_outcomes(connection),
        approvals.by_project(connection),
        merges.groups(connection),
        marks.by_pattern(connection),
        uses.trials(connection),
    )
    for project_id, correction in corrections.all_corrections(connection):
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
