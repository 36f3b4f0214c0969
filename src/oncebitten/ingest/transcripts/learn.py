"""Learn from transcripts into a store."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from sqlalchemy import Connection

from oncebitten.config.origin import agent_name
from oncebitten.core import identity
from oncebitten.core.errors import OncebittenError
from oncebitten.core.failure import Failure, StoredFailure
from oncebitten.core.project import Project
from oncebitten.core.skipped import Skipped
from oncebitten.fixes.analysis import Analysis, Repeat
from oncebitten.ingest import report_sessions
from oncebitten.ingest.captures.index import index_captures
from oncebitten.ingest.costs import slices
from oncebitten.ingest.costs.audit import Entry
from oncebitten.ingest.deduplicate import StoredCalls, add_outcome, withdraw
from oncebitten.ingest.feedback import Feedback
from oncebitten.ingest.future_times import cap_failure
from oncebitten.ingest.intake import Intake, ingest
from oncebitten.ingest.transcripts.agent_notes import take_notes
from oncebitten.ingest.transcripts.reader import (
    Items,
    ReadSession,
    UnknownKind,
    age_key,
    read_files,
    size_of,
    split_unknown,
    stamp_of,
)
from oncebitten.ingest.transcripts.resume import Reading
from oncebitten.lessons import findings
from oncebitten.lessons.erasure import erase_if_owed
from oncebitten.lessons.synthesis import refresh, refresh_if_upgraded
from oncebitten.redact import DEFAULT
from oncebitten.store import failures, noise_lines, origins, places, projects, sessions, verdicts
from oncebitten.store.captures.folders import resolved
from oncebitten.store.database import Database
from oncebitten.store.sessions import StoredSession

#: In one transaction, for which other writers wait.
_SESSIONS_AT_ONCE = 32
#: For more, it is quicker to load all of a project's advice than to look up what bears on each.
_FEW_FILES = 20


@dataclass(slots=True)
class Learned:
    """What was new in one run."""

    sessions: int = 0
    calls: int = 0
    failures: int = 0
    fixes: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    unknown_records: list[UnknownKind] = field(default_factory=list)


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
    *,
    is_live: bool = False,
    is_last: bool = True,
) -> Learned:
    """Index the captures, learn what is new in the files, then synthesize.

    With `project`, new sessions are stored under it; without, each under the one in which it ran.
    A session is stored whole or not at all, so the next run carries on from one that was stopped.
    `only_session` picks one session from a file of many, which then does not count as read.
    `roots` are further projects whose captures are to be indexed. Files that are `is_live` are
    given a place, from which any later run carries on; `is_last` says that they are not expected to
    grow soon.
    """
    indexed = index_captures(database, now, roots)
    refresh_if_upgraded(database, now)
    learned = Learned(skipped=indexed.skipped)
    placed = set() if project else places.names()
    readings = {
        file: Reading(file, only_session)
        for file in files
        if is_live or (placed and places.name_of(file, only_session) in placed)
    }
    others = [file for file in files if file not in readings]
    known = _stamps(database) if others else {}
    # Taken before reading: a file that grows meanwhile is read again by the next run.
    stamps = {file: stamp_of(file) for file in others}
    changed = [file for file in others if _last_stamp(known, file) != stamps[file]]
    with database.read() as connection:
        needed = [f for f, one in readings.items() if one.is_needed(connection, is_last=is_last)]
    on_progress(sum(map(size_of, set(files).difference(changed, needed))))
    project = project and resolved(database, project)
    feedback = Feedback(is_for_few=len(needed) + len(changed) <= _FEW_FILES)

    def store(found: Sequence[ReadSession], finished: Mapping[str, str]) -> set[str]:
        # First, as when they were written: these sessions may teach another fix for the error.
        take_notes(database, (note for item in found for note in item.notes), now)
        with database.write() as connection, ingest(connection, now) as intake:
            stored = {
                item.analysis.id
                for item in found
                if store_session(intake, item, project or item.project, agent, learned, feedback)
            }
            for source, stamp in finished.items():
                sessions.mark_read(connection, source, stamp)
        return stored

    for file in sorted(needed, key=age_key) if len(needed) > 1 else needed:
        reading = readings[file]
        items = reading.read(now)
        learned.skipped += [item for item in items if isinstance(item, Skipped)]
        found = [item for item in items if isinstance(item, ReadSession)]
        reading.keep_place(store(found, reading.marks))
        on_progress(size_of(file))
    scope = {"only_session": only_session, "target_root": project.root if project else ""}
    read = read_files(changed, now, workers, oldest_first=True, **scope)
    for found, finished in _batches(read, learned.skipped, on_progress):
        store(found, {DEFAULT.text(str(f)): stamps[f] for f in finished if not only_session})
    refresh(database, now, by_the_clock=True)
    erase_if_owed(database, now)
    learned.skipped, learned.unknown_records = split_unknown(learned.skipped)
    return learned


def _batches(
    read: Iterable[tuple[Path, Items]], skipped: list[Skipped], on_progress: Callable[[int], object]
) -> Iterator[tuple[list[ReadSession], list[Path]]]:
    """Some sessions at a time, with the files of which no session is still to come."""
    found: list[ReadSession] = []
    finished: list[Path] = []
    for file, items in read:
        holds_session = False
        for item in items:
            if isinstance(item, Skipped):
                skipped.append(item)
                continue
            if len(found) == _SESSIONS_AT_ONCE:
                yield found, finished
                found, finished = [], []
            found.append(item)
            holds_session = True
        if holds_session:
            finished.append(file)
        on_progress(size_of(file))
    if found:
        yield found, finished


def never_read(database: Database, files: Sequence[Path]) -> list[Path]:
    """Asking creates no store, and one that can't be read knows of none."""
    try:
        known = _stamps(database) if database.exists() else {}
    except OncebittenError:
        known = {}
    return [file for file in files if not _last_stamp(known, file)]


def _stamps(database: Database) -> dict[str, str]:
    with database.read() as connection:
        return sessions.stamps(connection)


def _last_stamp(known: dict[str, str], file: Path) -> str | None:
    """A path is stored redacted, which is slow to work out and seldom changes it."""
    return known.get(str(file)) or known.get(DEFAULT.text(str(file)))


def store_session(
    intake: Intake,
    read: ReadSession,
    project: Project,
    agent: str,
    learned: Learned,
    feedback: Feedback,
) -> bool:
    """Say whether it was stored: a mere copy of another session is not."""
    connection, analysis = intake.connection, read.analysis
    seen = sessions.add_calls(connection, analysis.call_ids)
    learned.calls += sum(seen.isdisjoint(ids) for ids in analysis.call_ids)
    # A report that names no client has waited for this transcript under an id of its own.
    waiting_id = identity.report_session_id("", "", analysis.session.id)
    found = sessions.with_ids(connection, [analysis.id, waiting_id])
    if any(one.is_report_only for one in found.values()):
        _keep_forgotten(connection, analysis, list(found))
    known = found.get(analysis.id)
    is_latest = bool(known and known.has_transcript and not _is_shorter(analysis, known))
    new = _new_failures(intake, analysis, seen, learned, is_latest=is_latest)
    has_only_seen_calls = bool(seen) and not any(map(seen.isdisjoint, analysis.call_ids))
    if not found and has_only_seen_calls and not new:
        return False
    if waiting := found.get(waiting_id) if waiting_id != analysis.id else None:
        known = replace(report_sessions.with_report(known, waiting), id=analysis.id)
        sessions.overwrite(connection, [known])
        report_sessions.fold(intake, {waiting_id: analysis.id})
    is_first = not (known and known.has_transcript)
    if known and not is_first and _is_shorter(analysis, known):
        stored = known
    else:
        copied = known.session.copied_turns if known else 0
        copied = slices.copied_turns(analysis, seen) if is_first else copied
        session, shape = slices.charged(analysis.session, copied, intake.prices.cost_of)
        has_project = known and (not is_first or "project" in (known.reported or ()))
        if known and has_project:
            project_id = known.project_id
        else:
            project_id = projects.ensure(connection, project)
            origins.note(connection, {analysis.id: project})
        agent = agent or (known.agent if known else agent_name(session.client))
        stored = StoredSession(analysis.id, session, project_id, agent, read.path)
        stored = report_sessions.with_transcript(known, stored)
        loops = _longer_loops(connection, analysis, copied)
        entry = Entry(stored, analysis.thresholds, shape, loops, is_new=known is None)
        intake.save_sessions([entry])
    if known and known.is_report_only:
        intake.move_failures({stored.id: stored.project_id})
    rows = [StoredFailure(failure, stored.project_id, stored.id, key) for failure, key in new]
    (intake.save_failures if is_first else intake.add_failures)(rows)
    if known and is_first:
        intake.touched.add(stored.id)
    learned.sessions += is_first
    noise_lines.add(connection, analysis.noise, min(analysis.first_call_at, intake.present))
    # A call of its own that was seen before may not have ended then.
    copies = _copied_calls(analysis, stored.session.copied_turns) if is_latest else seen
    feedback.take(connection, analysis, stored, copies, intake.present, is_first=known is None)
    return True


def _copied_calls(analysis: Analysis, copied_turns: int) -> set[str]:
    calls = zip(analysis.call_ids, analysis.places, strict=True)
    return {one for ids, (turn, _) in calls if 0 < turn <= copied_turns for one in ids}


def _longer_loops(
    connection: Connection, analysis: Analysis, copied_turns: int
) -> Sequence[Repeat] | None:
    """None if the session's longest loop is among its earlier calls, and so is stored already."""
    if not analysis.earlier.calls:
        return analysis.repeats
    key = findings.finding_id(analysis.id, findings.REPEATED_CALL)
    stored = failures.with_ids(connection, [key]).get(key) if analysis.repeats else None
    times = stored.failure.wasted_calls + 1 if stored else 0
    own = (one for one in analysis.repeats if not 0 < one.turn <= copied_turns)
    return [one for one in own if one.times > times] or None


def _is_shorter(analysis: Analysis, known: StoredSession) -> bool:
    """An older copy of the transcript must not wind the totals back."""
    return "turns" not in (known.reported or ()) and analysis.session.turns < known.session.turns


def _keep_forgotten(connection: Connection, analysis: Analysis, session_ids: Sequence[str]) -> None:
    """An error that was forgotten as a report told it must not come back as a call."""
    calls = [
        (identity.error_key(session_id, failure.problem.template), failure.id)
        for session_id in session_ids
        for failure in analysis.failures
    ]
    gone = verdicts.forgotten_among(connection, (key for key, _ in calls))
    verdicts.add_forgotten(connection, (call for key, call in calls if key in gone))


def _new_failures(
    intake: Intake, analysis: Analysis, seen: set[str], learned: Learned, *, is_latest: bool
) -> list[tuple[Failure, str]]:
    """Those not yet stored, each with its call's key. A stored one gains what came after it."""
    connection = intake.connection
    withdrawn = _withdraw_unfinished(connection, analysis, seen)
    intake.touched.update(stored.session_id for stored in withdrawn.values())
    aliases = {ids[0]: ids for ids in analysis.call_ids}
    calls = [(failure, aliases.get(failure.id, (failure.id,))) for failure in analysis.failures]
    stored_calls = StoredCalls(connection, [(analysis.session, *call) for call in calls])
    new: list[tuple[Failure, str]] = []
    ended = {run.call_id for run in analysis.executed} if is_latest else None
    for failure, ids in calls:
        failure = stored_calls.without_forgotten_attempts(cap_failure(failure, intake.present))
        stored = stored_calls.claim(analysis.session, failure, ids)
        if stored and stored.session_id == analysis.id and _was_misread(stored, failure):
            withdraw(connection, stored)
            withdrawn[failure.id], stored = stored, None
        if stored:
            # The call stays with the session that had it first, even if a resumed one fixed it.
            is_fixed = stored.failure.fix and stored.failure.fix.kind != "reported"
            is_own = is_latest and stored.session_id == analysis.id
            if add_outcome(connection, stored, failure, ended if is_own else None):
                learned.fixes += bool(failure.fix) and not is_fixed
                intake.note_change(stored)
        elif not stored_calls.is_forgotten(analysis.session, failure, ids):
            # The last id is the one that the call began with, which even a shorter copy knows.
            new.append((replace(failure, id=ids[-1]), ids[0]))
            earlier = withdrawn.get(failure.id)
            learned.failures += earlier is None
            learned.fixes += failure.fix is not None and not (earlier and earlier.failure.fix)
    return new


def _was_misread(stored: StoredFailure, failure: Failure) -> bool:
    """An earlier version blamed a script for the failure of a tool that the script called."""
    blamed = stored.failure.tool
    return not stored.file and blamed in ("exec", "wait") and blamed != failure.tool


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
