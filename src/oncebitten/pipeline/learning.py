"""Learn from transcripts into a store."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from sqlalchemy import Connection

from oncebitten.clients import transcripts
from oncebitten.diagnose import fingerprint
from oncebitten.learn.analysis import Analysis
from oncebitten.model.failure import Failure, StoredFailure
from oncebitten.model.project import Project
from oncebitten.model.session import Skipped
from oncebitten.pipeline.feedback import Feedback
from oncebitten.pipeline.folders import resolved
from oncebitten.pipeline.indexing import index_captures
from oncebitten.pipeline.live import agent_name
from oncebitten.pipeline.occurrences import rebuild_learnings
from oncebitten.pipeline.reading import ReadSession, oldest_first, size_of
from oncebitten.pipeline.sightings import Sightings, add_sequel, withdraw
from oncebitten.pipeline.synthesis import synthesize
from oncebitten.pipeline.workers import read_files
from oncebitten.store import failures, projects, sessions
from oncebitten.store.database import Database
from oncebitten.store.sessions import StoredSession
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
    agent: str = "",
    only_session: str = "",
    roots: Sequence[str] = (),
) -> Learned:
    """Index the captures, learn what is new in the files, then synthesize.

    With `project`, new sessions are stored under it; without, each under the one in which it ran.
    Each session is one transaction, so a run that is stopped loses only the file it was in.
    `only_session` picks one session from a file of many, which then does not count as read.
    `roots` are further projects whose captures are to be indexed.
    """
    learned = Learned(skipped=index_captures(database, now, roots).skipped)
    with database.read() as connection:
        known = sessions.stamps(connection)
    # Taken before reading: a file that grows meanwhile is read again by the next run.
    stamps = {file: transcripts.stamp(file) for file in files}
    changed = [file for file in files if known.get(clean(str(file))) != stamps[file]]
    on_progress(sum(map(size_of, files)) - sum(map(size_of, changed)))
    project = project and resolved(database, project)
    feedback = Feedback()
    scope = {"only_session": only_session, "target_root": project.root if project else ""}
    for file, items in read_files(oldest_first(changed), now, workers, **scope):
        holds_session = False
        for item in items:
            if isinstance(item, Skipped):
                learned.skipped.append(item)
            else:
                holds_session = True
                with database.write() as connection:
                    _store(connection, item, project or item.project, agent, learned, feedback)
        if holds_session and not only_session:
            with database.write() as connection:
                sessions.mark_read(connection, clean(str(file)), stamps[file])
        on_progress(size_of(file))
    synthesize(database, now)
    return learned


def _store(
    connection: Connection,
    read: ReadSession,
    project: Project,
    agent: str,
    learned: Learned,
    feedback: Feedback,
) -> None:
    analysis = read.analysis
    seen = sessions.add_calls(connection, analysis.call_ids)
    learned.calls += sum(seen.isdisjoint(ids) for ids in analysis.call_ids)
    withdrawn = _withdraw_unfinished(connection, analysis, seen)
    touched = {stored.session_id for stored in withdrawn.values()}
    aliases = {ids[0]: ids for ids in analysis.call_ids}
    calls = [(failure, aliases.get(failure.id, (failure.id,))) for failure in analysis.failures]
    sightings = Sightings(connection, [(analysis.session, *call) for call in calls])
    new: list[tuple[Failure, str]] = []
    for failure, ids in calls:
        failure = sightings.without_forgotten_attempts(failure)
        if stored := sightings.claim(analysis.session, failure, ids):
            # The call stays with the session that had it first, even if a resumed one fixed it.
            if add_sequel(connection, stored, failure):
                learned.fixes += failure.fix is not None
                touched.add(stored.session_id)
        elif not sightings.is_forgotten(analysis.session, failure, ids):
            # The last id is the one that the call began with, which even a shorter copy knows.
            new.append((replace(failure, id=ids[-1]), ids[0]))
            earlier = withdrawn.get(failure.id)
            learned.failures += earlier is None
            learned.fixes += failure.fix is not None and not (earlier and earlier.failure.fix)
    known = sessions.with_id(connection, analysis.id)
    has_only_seen_calls = bool(seen) and not any(map(seen.isdisjoint, analysis.call_ids))
    is_copy = known is None and has_only_seen_calls and not new
    if not is_copy:
        project_id = (
            known.project_id if known and known.path else projects.ensure(connection, project)
        )
        agent = agent or (known.agent if known else agent_name(analysis.session.client))
        learned.sessions += sessions.save(
            connection, StoredSession(analysis.id, analysis.session, project_id, agent, read.path)
        )
        rows = [StoredFailure(failure, project_id, analysis.id, key) for failure, key in new]
        failures.save(connection, rows, fingerprint.VERSION)
        if new or (known and not known.path):
            touched.add(analysis.id)
    rebuild_learnings(connection, touched)
    if not is_copy:
        feedback.take(connection, analysis, analysis.id, seen)


def _withdraw_unfinished(
    connection: Connection, analysis: Analysis, seen: set[str]
) -> dict[str, StoredFailure]:
    """Remove the failures that were judged from half a command's output, now that it has ended.

    Such a call is back under a new id, by which they are returned.
    """
    withdrawn = {}
    for new_id, *old_ids in analysis.call_ids:
        if new_id not in seen and not seen.isdisjoint(old_ids):
            for stored in failures.with_ids(connection, old_ids).values():
                withdraw(connection, stored)
                withdrawn[new_id] = stored
    return withdrawn
