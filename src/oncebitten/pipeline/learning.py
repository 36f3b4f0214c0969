"""Learn from transcripts into a store."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from sqlalchemy import Connection

from oncebitten.clients import transcripts
from oncebitten.diagnose.fingerprint import VERSION
from oncebitten.learn.analysis import Analysis
from oncebitten.learn.learnings import learnings_of
from oncebitten.model.failure import Failure, StoredFailure
from oncebitten.model.project import Project
from oncebitten.model.session import Skipped
from oncebitten.pipeline.reading import ReadSession, oldest_first, size_of
from oncebitten.pipeline.synthesis import synthesize
from oncebitten.pipeline.workers import read_files
from oncebitten.store import failures, learnings, projects, sessions
from oncebitten.store.database import Database
from oncebitten.text.clean import clean


@dataclass(slots=True)
class Learned:
    """What was new in one run."""

    sessions: int = 0
    calls: int = 0
    failures: int = 0
    fixes: int = 0
    skipped: list[Skipped] = field(default_factory=list)


def learn(
    database: Database,
    files: Sequence[Path],
    now: float,
    project: Project | None = None,
    on_progress: Callable[[int], object] = lambda _bytes: None,
    workers: int = 1,
) -> Learned:
    """Learn what is new in the files, then synthesize.

    With `project`, new sessions are stored under it; without, each under the one in which it ran.
    Each session is one transaction, so a run that is stopped loses only the file it was in.
    """
    learned = Learned()
    with database.read() as connection:
        known = sessions.stamps(connection)
    # Taken before reading: a file that grows meanwhile is read again by the next run.
    stamps = {file: transcripts.stamp(file) for file in files}
    changed = [file for file in files if known.get(clean(str(file))) != stamps[file]]
    on_progress(sum(map(size_of, files)) - sum(map(size_of, changed)))
    for file, items in read_files(oldest_first(changed), now, workers):
        holds_session = False
        for item in items:
            if isinstance(item, Skipped):
                learned.skipped.append(item)
            else:
                holds_session = True
                with database.write() as connection:
                    _store(connection, item, project or item.project, learned)
        if holds_session:
            with database.write() as connection:
                sessions.mark_read(connection, clean(str(file)), stamps[file])
        on_progress(size_of(file))
    synthesize(database, now)
    return learned


def _store(connection: Connection, read: ReadSession, project: Project, learned: Learned) -> None:
    analysis = read.analysis
    seen = sessions.add_calls(connection, analysis.call_ids)
    learned.calls += sum(seen.isdisjoint(ids) for ids in analysis.call_ids)
    withdrawn = _withdraw_unfinished(connection, analysis, seen)
    touched = {stored.session_id for stored in withdrawn.values()}
    aliases = {ids[0]: ids for ids in analysis.call_ids}
    new: list[Failure] = []
    for failure in analysis.failures:
        ids = aliases.get(failure.id, (failure.id,))
        stored = failures.with_id(connection, ids)
        if stored is None:
            # The last id is the one that the call began with, which even a shorter copy knows.
            new.append(replace(failure, id=ids[-1]))
            earlier = withdrawn.get(failure.id)
            learned.failures += earlier is None
            learned.fixes += failure.fix is not None and not (earlier and earlier.failure.fix)
        elif _knows_more(failure, stored.failure):
            # The call stays with the session that had it first, even if a resumed one fixed it.
            failures.update_sequel(connection, stored.failure.id, failure)
            learned.fixes += failure.fix is not None
            touched.add(stored.session_id)
    project_id = sessions.project_of(connection, analysis.id)
    has_only_seen_calls = bool(seen) and not any(map(seen.isdisjoint, analysis.call_ids))
    is_copy = project_id is None and has_only_seen_calls and not new
    if not is_copy:
        project_id = project_id or projects.ensure(connection, project)
        agent = clean(os.environ.get("ONCEBITTEN_AGENT", "")) or analysis.session.client
        learned.sessions += sessions.save(
            connection, analysis.id, analysis.session, project_id, agent, read.path
        )
        for failure in new:
            failures.add(connection, failure, analysis.id, project_id, VERSION)
            touched.add(analysis.id)
    for session_id in touched:
        own = failures.of_session(connection, session_id)
        found = learnings_of([stored.failure for stored in own], own[0].agent) if own else []
        learnings.replace(connection, session_id, found)


def _withdraw_unfinished(
    connection: Connection, analysis: Analysis, seen: set[str]
) -> dict[str, StoredFailure]:
    """Remove the failures that were judged from half a command's output, now that it has ended.

    Such a call is back under a new id, by which they are returned.
    """
    withdrawn = {}
    for new_id, *old_ids in analysis.call_ids:
        has_ended_since = new_id not in seen and not seen.isdisjoint(old_ids)
        if has_ended_since and (stored := failures.with_id(connection, old_ids)):
            failures.remove(connection, stored.failure.id)
            withdrawn[new_id] = stored
    return withdrawn


def _knows_more(failure: Failure, stored: Failure) -> bool:
    return stored.fix is None and (
        failure.fix is not None or len(failure.tried) > len(stored.tried)
    )
