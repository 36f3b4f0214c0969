"""Tier 1: take completion reports into a store, wherever they come from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path

from sqlalchemy import Connection

from oncebitten.clients import transcripts
from oncebitten.core import identity
from oncebitten.core.digest import digest, short_id
from oncebitten.core.documents import UnreadableError
from oncebitten.core.errors import in_words
from oncebitten.core.failure import REPORT_TOOL, StoredFailure
from oncebitten.core.project import Project
from oncebitten.core.session import Notice, Report
from oncebitten.core.text import clean
from oncebitten.ingest import report_sessions
from oncebitten.ingest.costs.audit import Entry
from oncebitten.ingest.costs.slices import even_shape, slices_of_sessions
from oncebitten.ingest.feedback import Feedback
from oncebitten.ingest.future_times import cap_failure
from oncebitten.ingest.intake import Intake, ingest
from oncebitten.ingest.reports import versions
from oncebitten.ingest.reports.drafts import Draft, Drafter
from oncebitten.ingest.reports.versions import NO_AGENT, ReportRegister, SeenReport, choices_of_id
from oncebitten.ingest.transcripts.learn import Learned, store_session
from oncebitten.store import claims, failures, origins, projects, sessions, verdicts
from oncebitten.store.captures import capture_files
from oncebitten.store.database import Database
from oncebitten.store.sessions import StoredSession

#: Few enough that one transaction can claim them all.
BATCH_SIZE = 100


@dataclass(slots=True)
class Ingested:
    #: Reports that were new or had changed.
    ingested: int = 0
    #: Reports that were read before, and copies of them.
    unchanged: int = 0
    warnings: list[Notice] = field(default_factory=list)
    #: The sessions of the ingested reports.
    session_ids: list[str] = field(default_factory=list)

    def add(self, other: Ingested) -> None:
        self.ingested += other.ingested
        self.unchanged += other.unchanged
        self.warnings += other.warnings
        self.session_ids += other.session_ids


def ingest_reports(
    database: Database,
    reports: Iterable[Report],
    now: float,
    project: Project | None = None,
    *,
    is_local: bool = False,
    sole_agent: str | None = None,
) -> Ingested:
    """Store reports and their learnings, a batch to a transaction. The caller synthesizes.

    `project` is for those that name none. Only with `is_local`, which says that they are files of
    this host, is any path looked at that a report gives. With `sole_agent`, they are all that
    agent's, and change nothing of another's.
    """
    done, rest = Ingested(), iter(reports)
    if sole_agent:
        rest = (replace(one, agent=sole_agent, path="") for one in rest)
    while batch := list(islice(rest, BATCH_SIZE)):
        host = capture_files.this_host(database) if is_local else ""
        keys = [(place_of(one, host, project), _digest(one.content)) for one in batch]
        with database.read() as connection:
            known, heads = projects.every_project(connection), projects.heads_of(connection)
            seen = versions.versions_having(connection, "place", (place for place, _ in keys))
        current = {(one.place, one.digest): one for one in seen if one.is_current}
        drafter = Drafter(known, heads, project, now, is_local=is_local, sole_agent=sole_agent)
        drafts, touched = [], []
        for report, key in zip(batch, keys, strict=True):
            old = current.get(key)
            if old and (not is_local or has_same_transcript(old)):
                done.unchanged += 1
                touched += [old._replace(stamp=report.stamp)] * (old.stamp != report.stamp)
            elif draft := _draft(drafter, report, done):
                drafts.append((key, draft))
        if drafts or touched:
            names = [name for key, draft in drafts for name in _claims_of(key, draft)]
            names += (one.report_id for one in touched)
            work = partial(_store, drafts, touched, known, now, is_local, sole_agent)
            # A transcript brings calls, which any other session may share.
            if any(draft.read for _, draft in drafts):
                with database.write() as connection:
                    done.add(work(connection))
            else:
                done.add(claims.write(database, names, work))
    return done


def _claims_of(key: tuple[str, str], draft: Draft) -> list[str]:
    """All by which another writer could come to the same report or session."""
    first_id = identity.report_session_id(draft.agent, draft.report.name)
    return [*key, first_id, *versions.claims_on_session(draft.session.client, draft.named)]


def place_of(report: Report, host: str, project: Project | None = None) -> str:
    if report.path:
        return short_id("file", host, report.path)
    return short_id("sent", report.agent, report.name, project.key if project else "")


def has_same_transcript(seen: SeenReport) -> bool:
    return not seen.transcript or transcripts.stamp(Path(seen.transcript)) == seen.transcript_stamp


def _digest(content: str) -> str:
    """Hash a report, ignoring line endings, a byte order mark and surrounding space."""
    return digest(content.replace("\r\n", "\n").lstrip("\ufeff").strip())[:32]


def _draft(drafter: Drafter, report: Report, done: Ingested) -> Draft | None:
    try:
        return drafter.draft(report)
    except UnreadableError as error:
        reason = str(error)
    except Exception as error:
        reason = in_words(error).partition("\n")[0].rstrip(".")
    done.warnings.append(Notice(_shown(report), f"not ingested: {reason}"))
    return None


def _shown(report: Report) -> str:
    return clean(report.path or report.name)


def _store(
    drafts: Sequence[tuple[tuple[str, str], Draft]],
    restamped: Sequence[SeenReport],
    known: dict[int, Project],
    now: float,
    is_local: bool,
    sole_agent: str | None,
    connection: Connection,
) -> Ingested:
    versions.save_versions(connection, restamped)
    if sole_agent:
        versions.leave_others_sessions(connection, [one for _, one in drafts], sole_agent)
    done, heads = Ingested(), projects.heads_of(connection)
    project_ids = {project.key: heads.get(number, number) for number, project in known.items()}
    batch = []
    for key, draft in drafts:
        if draft.project.key not in project_ids:
            project_ids[draft.project.key] = projects.ensure(connection, draft.project)
        seen = _seen(key, draft, project_ids[draft.project.key])
        choices = choices_of_id(draft.agent, draft.report.name, draft.project.key, seen)
        batch.append((draft, seen, choices))
    by_name = {draft.project.key for _, draft in drafts if draft.is_by_name}
    for number, project in known.items():
        if project.key in by_name:
            projects.keep_name(connection, project.name, number)
    ids = (one for _, _, choices in batch for one in choices)
    register = ReportRegister(connection, [seen for _, seen, _ in batch], ids, is_local=is_local)
    if sole_agent:
        register.keep_to(connection, sole_agent)
    filings: dict[str, ChangedReport] = {}
    for draft, seen, choices in batch:
        original = register.original_of(seen)
        before = original or register.version_before(seen, choices)
        report_id = before.report_id if before else register.free_id(choices)
        session_id = before.session_id if before else ""
        register.take(seen._replace(report_id=report_id, session_id=session_id))
        if before and before.digest == seen.digest and not (draft.read and _has_news(before, seen)):
            done.unchanged += 1
            continue
        done.ingested += 1
        done.warnings += [Notice(_shown(draft.report), one) for one in draft.warnings]
        is_redated = before is not None and before.finished_at != seen.finished_at
        filings[report_id] = ChangedReport(
            draft, report_id, project_ids[draft.project.key], session_id, is_redated
        )
    claims.require(connection, filings)
    if filings:
        with ingest(connection, now) as intake:
            _file_reports(intake, list(filings.values()))
    session_ids = {key: filing.session_id for key, filing in filings.items()}
    register.save(connection, session_ids)
    done.session_ids += dict.fromkeys(session_ids.values())
    return done


def _has_news(before: SeenReport, seen: SeenReport) -> bool:
    """Whether its transcript has grown, or has only now been found."""
    is_its_own = before.place == seen.place or not before.transcript_stamp
    return before.is_current and is_its_own and before.transcript_stamp != seen.transcript_stamp


def _seen(key: tuple[str, str], draft: Draft, project_id: int) -> SeenReport:
    """Build the row for this version of a report, with its ids still empty."""
    session, report = draft.session, draft.report
    return SeenReport(
        *key,
        is_current=True,
        report_id="",
        session_id="",
        path=draft.label if report.path else "",
        stamp=report.stamp,
        transcript=draft.transcript,
        transcript_stamp=draft.transcript_stamp,
        name_key=short_id(report.name),
        agent_key=short_id(draft.agent) if "agent" in draft.given else NO_AGENT,
        task_key=short_id(session.task_id) if session.task_id else "",
        project_id=project_id if "project" in draft.given else None,
        finished_at=round(session.ended_at or 0, 3) if "ended_at" in draft.given else None,
    )


# Store a batch of reports, in as many queries as one report would take.


@dataclass(slots=True)
class ChangedReport:
    """A report that is new or has changed."""

    draft: Draft
    report_id: str
    project_id: int
    #: The session of its previous version, if it had one.
    earlier_id: str = ""
    #: That version gave another `finished_at`.
    is_redated: bool = False
    #: Filled in when it is filed.
    session_id: str = ""


def _file_reports(intake: Intake, batch: Sequence[ChangedReport]) -> None:
    """Store the reports' sessions and errors. No two in the batch may share a `report_id`."""
    _find_sessions(intake, batch)
    ids = [key for one in batch for key in (one.session_id, *_other_ids(one))]
    claims.require(intake.connection, ids)
    known = sessions.with_ids(intake.connection, ids)
    entries: dict[str, Entry] = {}
    moved, heirs = {}, {}
    for filing in batch:
        key, draft = filing.session_id, filing.draft
        before = entries[key].stored if key in entries else known.get(key)
        told = StoredSession(
            key, draft.session, filing.project_id, draft.agent, draft.label, draft.given, True
        )
        stored = report_sessions.with_report(before, told)
        shape = None if stored.has_transcript else even_shape(stored.session)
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
        _fold(intake, heirs, entries)
        moved |= {key: entries[key].stored.project_id for key in heirs.values()}
    came_from = {one.session_id: one.draft.project for one in batch}
    origins.note(intake.connection, came_from, overwrite=False)
    named = {one.session_id: one.draft.project for one in batch if "project" in one.draft.given}
    origins.note(intake.connection, named)
    intake.save_sessions(list(entries.values()))
    intake.move_failures(moved)
    _renew_errors(intake, batch, entries)
    intake.touched.update(entries)
    intake.rebuild_learnings()  # before the turn at the agents' spending, to keep that short


def _fold(intake: Intake, heirs: Mapping[str, str], entries: Mapping[str, Entry]) -> None:
    # Taken first: a transcript knows better than a report when the cost was spent.
    slices = slices_of_sessions(intake.connection, heirs.values())
    for key in heirs.values():
        entry = entries[key]
        entry.is_new = False
        if entry.shape is None:
            entry.shape = [(one.created_at, one.cost) for one in slices.get(key, ())]
    sessions.add_missing(intake.connection, (entries[key].stored for key in heirs.values()))
    report_sessions.fold(intake, heirs)


def _find_sessions(intake: Intake, batch: Sequence[ChangedReport]) -> None:
    """Store the transcripts that the reports name, and set each report's `session_id`."""
    connection, feedback = intake.connection, Feedback()
    for filing in batch:
        draft = filing.draft
        agent = draft.agent if "agent" in draft.given else ""
        for read in draft.read:
            project = draft.project if "project" in draft.given else read.project
            is_stored = store_session(intake, read, project, agent, Learned(), feedback)
            if is_stored and read is draft.read[0]:
                filing.session_id = read.analysis.id
    # Now, so that the calls take over the corrections of errors that a new version withdraws.
    intake.rebuild_learnings()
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


def _other_ids(filing: ChangedReport) -> set[str]:
    """The other ids under which part of the report's session may have been stored."""
    named = filing.draft.named
    waiting_id = identity.report_session_id("", "", named) if named else ""
    return {filing.report_id, filing.earlier_id, waiting_id} - {filing.session_id, ""}


def _renew_errors(
    intake: Intake, batch: Sequence[ChangedReport], entries: Mapping[str, Entry]
) -> None:
    """Replace the reports' stored errors with those that they list now."""
    connection = intake.connection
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
    failures.update_outcomes(connection, unsolved)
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
    gone = verdicts.forgotten_among(connection, (error for error, _ in rows))
    wanted |= {row.failure.id: row for error, row in rows if error not in gone}
    intake.renew_failures(wanted)
