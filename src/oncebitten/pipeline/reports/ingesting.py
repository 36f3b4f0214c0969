"""Tier 1: take completion reports into a store, wherever they come from."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from sqlalchemy import Connection

from oncebitten.clients import transcripts
from oncebitten.errors import in_words
from oncebitten.model.project import Project
from oncebitten.model.report import Notice, Report
from oncebitten.pipeline.reports import owning
from oncebitten.pipeline.reports.drafting import Draft, Drafter
from oncebitten.pipeline.reports.filing import Filing, file_reports
from oncebitten.pipeline.reports.recognising import NO_AGENT, Register, choices_of_id
from oncebitten.store.database import Database
from oncebitten.store.documents import UnreadableError
from oncebitten.store.rows import capture_files, projects
from oncebitten.store.rows import reports as seen_reports
from oncebitten.store.rows.reports import SeenReport
from oncebitten.text.clean import clean
from oncebitten.text.digest import digest, short_id

BATCH_SIZE = 200


@dataclass(slots=True)
class Ingested:
    #: Reports that were new or had changed.
    ingested: int = 0
    #: Those read before, and copies of them.
    unchanged: int = 0
    warnings: list[Notice] = field(default_factory=list)
    #: Of the ingested ones.
    session_ids: list[str] = field(default_factory=list)


def ingest(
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
            known = projects.all_projects(connection)
            seen = seen_reports.having(connection, "place", (place for place, _ in keys))
        current = {(one.place, one.digest): one for one in seen if one.is_current}
        drafter = Drafter(known, project, now, is_local=is_local, sole_agent=sole_agent)
        drafts, touched = [], []
        for report, key in zip(batch, keys, strict=True):
            old = current.get(key)
            if old and (not is_local or has_same_transcript(old)):
                done.unchanged += 1
                touched += [old._replace(stamp=report.stamp)] * (old.stamp != report.stamp)
            elif draft := _draft(drafter, report, done):
                drafts.append((key, draft))
        if drafts or touched:
            with database.write() as connection:
                seen_reports.save(connection, touched)
                if sole_agent:
                    owning.leave_others_sessions(connection, [one for _, one in drafts], sole_agent)
                _store(connection, drafts, known, done, now, is_local, sole_agent)
    return done


def place_of(report: Report, host: str, project: Project | None = None) -> str:
    if report.path:
        return short_id("file", host, report.path)
    return short_id("sent", report.agent, report.name, project.key if project else "")


def has_same_transcript(seen: SeenReport) -> bool:
    return not seen.transcript or transcripts.stamp(Path(seen.transcript)) == seen.transcript_stamp


def _digest(content: str) -> str:
    """The same for a copy that has been through another system."""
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
    connection: Connection,
    drafts: Sequence[tuple[tuple[str, str], Draft]],
    known: dict[int, Project],
    done: Ingested,
    now: float,
    is_local: bool,
    sole_agent: str | None,
) -> None:
    project_ids = {project.key: project_id for project_id, project in known.items()}
    batch = []
    for key, draft in drafts:
        if draft.project.key not in project_ids:
            project_ids[draft.project.key] = projects.ensure(connection, draft.project)
        seen = _seen(key, draft, project_ids[draft.project.key])
        choices = choices_of_id(draft.agent, draft.report.name, draft.project.key, seen)
        batch.append((draft, seen, choices))
    ids = (one for _, _, choices in batch for one in choices)
    register = Register(connection, [seen for _, seen, _ in batch], ids, is_local=is_local)
    if sole_agent:
        register.keep_to(connection, sole_agent)
    filings: dict[str, Filing] = {}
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
        filings[report_id] = Filing(
            draft, report_id, project_ids[draft.project.key], session_id, is_redated
        )
    if filings:
        file_reports(connection, list(filings.values()), now)
    session_ids = {key: filing.session_id for key, filing in filings.items()}
    register.save(connection, session_ids)
    done.session_ids += dict.fromkeys(session_ids.values())


def _has_news(before: SeenReport, seen: SeenReport) -> bool:
    """Whether its transcript has grown, or has only now been found."""
    is_its_own = before.place == seen.place or not before.transcript_stamp
    return before.is_current and is_its_own and before.transcript_stamp != seen.transcript_stamp


def _seen(key: tuple[str, str], draft: Draft, project_id: int) -> SeenReport:
    """Its ids are still empty."""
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
