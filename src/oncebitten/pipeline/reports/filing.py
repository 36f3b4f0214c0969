"""Store a batch of reports, in as many queries as one report would take."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from oncebitten.learn import costs, identity
from oncebitten.learn.future_times import cap_failure
from oncebitten.model.failure import StoredFailure
from oncebitten.model.session import REPORT_TOOL
from oncebitten.pipeline.costs import derived
from oncebitten.pipeline.costs.auditing import Audit, Entry
from oncebitten.pipeline.lessons.occurrences import rebuild_learnings
from oncebitten.pipeline.reports import joining
from oncebitten.pipeline.reports.drafting import Draft
from oncebitten.pipeline.transcripts.feedback import Feedback
from oncebitten.pipeline.transcripts.learning import Learned, store_session
from oncebitten.store import clock
from oncebitten.store.rows import failures, forgotten, sessions, spending
from oncebitten.store.rows.sessions import StoredSession
from oncebitten.text.digest import short_id


@dataclass(slots=True)
class Filing:
    """A report that is new or has changed."""

    draft: Draft
    report_id: str
    project_id: int
    #: The session of its version before, if it had one.
    earlier_id: str = ""
    #: That version gave another `finished_at`.
    is_redated: bool = False
    #: Filled in when it is filed.
    session_id: str = ""


def file_reports(connection: Connection, batch: Sequence[Filing], now: float) -> None:
    """Each has a `report_id` of its own."""
    audit = Audit(clock.present(connection, now))
    _find_sessions(connection, batch, audit)
    ids = [key for one in batch for key in (one.session_id, *_other_ids(one))]
    known = sessions.with_ids(connection, ids)
    entries: dict[str, Entry] = {}
    moved, heirs = {}, {}
    for filing in batch:
        key, draft = filing.session_id, filing.draft
        before = entries[key].stored if key in entries else known.get(key)
        told = StoredSession(
            key, draft.session, filing.project_id, draft.agent, draft.label, draft.given, True
        )
        stored = joining.with_report(before, told)
        shape = None if stored.has_transcript else costs.even_shape(stored.session)
        entries[key] = Entry(
            stored, draft.thresholds, shape, is_new=key not in known, is_redated=filing.is_redated
        )
        if before and before.project_id != stored.project_id:
            moved[key] = stored.project_id
        for other in _other_ids(filing):
            # An executor may have recorded a briefing under an id that has no session.
            if other not in known or known[other].is_report_only:
                heirs[other] = key
    heirs = {old: new for old, new in heirs.items() if old not in entries}
    if heirs:
        _fold(connection, heirs, entries)
        moved |= {key: entries[key].stored.project_id for key in heirs.values()}
    touched = audit.save(connection, list(entries.values()))
    derived.move(connection, moved)
    touched |= _renew_errors(connection, batch, entries, audit.present)
    touched |= audit.close(connection)
    rebuild_learnings(connection, touched | set(entries))


def _fold(connection: Connection, heirs: Mapping[str, str], entries: Mapping[str, Entry]) -> None:
    # Taken first: a transcript knows better than a report when the cost was spent.
    slices = spending.of_sessions(connection, heirs.values())
    for key in heirs.values():
        entry = entries[key]
        entry.is_new = False
        if entry.shape is None:
            entry.shape = [(one.created_at, one.cost) for one in slices.get(key, ())]
    sessions.add_missing(connection, (entries[key].stored for key in heirs.values()))
    joining.fold(connection, heirs)


def _find_sessions(connection: Connection, batch: Sequence[Filing], audit: Audit) -> None:
    """Store the transcripts that the reports name, and say which session each is of."""
    feedback = Feedback()
    for filing in batch:
        draft = filing.draft
        agent = draft.agent if "agent" in draft.given else ""
        for read in draft.read:
            project = draft.project if "project" in draft.given else read.project
            is_stored = store_session(
                connection, read, project, agent, audit.present, Learned(), feedback, audit
            )
            if is_stored and read is draft.read[0]:
                filing.session_id = read.analysis.id
    named: dict[str, list[StoredSession]] = {}
    for stored in sessions.named(connection, filter(None, (one.draft.named for one in batch))):
        named.setdefault(stored.session.id, []).append(stored)
    for filing in batch:
        name, client = filing.draft.named, filing.draft.session.client
        if name and not filing.session_id:
            waiting_id = identity.report_session_id("", "", name)
            found = [one for one in named.get(name, ()) if one.id != waiting_id]
            found.sort(key=lambda one: one.session.client != client)
            own_id = identity.report_session_id("", "", name, client)
            filing.session_id = found[0].id if found else own_id
        filing.session_id = filing.session_id or filing.earlier_id or filing.report_id


def _other_ids(filing: Filing) -> set[str]:
    """Those under which something of its session may have been stored."""
    named = filing.draft.named
    waiting_id = identity.report_session_id("", "", named) if named else ""
    return {filing.report_id, filing.earlier_id, waiting_id} - {filing.session_id, ""}


def _renew_errors(
    connection: Connection, batch: Sequence[Filing], entries: Mapping[str, Entry], present: float
) -> set[str]:
    """Make what the reports list now all that is stored of their errors."""
    changed = {one.report_id: one for one in batch if one.earlier_id}
    wanted: dict[str, StoredFailure | None] = {}
    unsolved = []
    theirs = (key for one in changed.values() for key in (one.session_id, one.earlier_id))
    for stored in failures.of_sessions(connection, theirs):
        failure = stored.failure
        if failure.tool == REPORT_TOOL:
            if failure.call_id in changed:
                wanted[failure.id] = None
        elif failure.fix and failure.fix.kind == "reported":
            unsolved.append(replace(failure, fix=None))
    failures.update_sequels(connection, unsolved)
    rows = []
    for filing in batch:
        run = entries[filing.session_id].stored
        for failure in filing.draft.failures:
            if "ended_at" in filing.draft.given:
                failure = cap_failure(failure, run.session.ended_at or failure.at)
            # Either id keeps it forgotten: one if it is reworded, the other if the rules change.
            key = short_id(filing.report_id, failure.problem.fingerprint)
            call_key = short_id(filing.report_id, failure.output)
            failure = replace(failure, id=key, call_id=filing.report_id)
            error = identity.error_key(filing.session_id, failure.problem.template)
            rows.append((error, StoredFailure(failure, run.project_id, run.id, call_key)))
    gone = forgotten.among(connection, (error for error, _ in rows))
    wanted |= {row.failure.id: row for error, row in rows if error not in gone}
    return derived.renew(connection, wanted, present)
