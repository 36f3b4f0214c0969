"""Gather what a host's store holds of the items in its outbox. All of it is redacted already."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec import structs
from sqlalchemy import Connection

from oncebitten.learn import findings
from oncebitten.model.correction import Correction
from oncebitten.model.failure import StoredFailure
from oncebitten.model.mark import kind_in
from oncebitten.model.project import Project
from oncebitten.pipeline.server.admitting import ON_HOST
from oncebitten.pipeline.transfer.exporting import correction_record, failure_record, session_record
from oncebitten.store import exports
from oncebitten.store.exports import Moment
from oncebitten.store.fleet import outbox, uploads
from oncebitten.store.fleet.outbox import Item
from oncebitten.store.fleet.uploads import ApprovalPart, MarkRecord, Part, PatternPart, SessionPart
from oncebitten.store.rows import failures, ledgers, projects, pruned, sessions, verdicts
from oncebitten.store.rows.sessions import StoredSession

#: With more, one session could outgrow what a server takes at once.
MAX_FAILURES = 500
_OWN_TO_HOST = dict.fromkeys(("place", "path", "stamp", "transcript", "transcript_stamp"), "")


@dataclass(frozen=True, slots=True)
class Parcel:
    item: Item
    part: Part
    #: Those that the part names.
    projects: list[exports.ProjectRecord]


def pack(connection: Connection, items: Sequence[Item]) -> list[Parcel]:
    known = projects.all_projects(connection)
    ids = [item.subject for item in items if item.kind == outbox.SESSION]
    runs = sessions.with_ids(connection, ids)
    used = {item.project_id for item in items} | {run.project_id for run in runs.values()}
    for number in outbox.named_by_reports(connection, used):
        known[number] = Project.named(known[number].name)
    records = {one.key: exports.ProjectRecord(one.key, one.name) for one in known.values()}
    keys = {number: one.key for number, one in known.items()}
    told = _sessions(connection, ids, runs, keys)
    said = _verdicts(connection, [item for item in items if item.kind != outbox.SESSION], keys)
    parts = [told[item.subject] if item.kind == outbox.SESSION else said[item] for item in items]
    return [
        Parcel(item, part, [records[key] for key in sorted(_projects_in(part))])
        for item, part in zip(items, parts, strict=True)
    ]


def body_of(parcels: Sequence[Parcel], host: str, probe: str) -> bytes:
    parts = [parcel.part for parcel in parcels]
    upload = uploads.Upload(
        1,
        host,
        probe,
        list({one.key: one for parcel in parcels for one in parcel.projects}.values()),
        [part for part in parts if isinstance(part, SessionPart)],
        [part for part in parts if isinstance(part, PatternPart)],
        [part for part in parts if isinstance(part, ApprovalPart)],
    )
    return exports.encoded(upload).encode()


def _sessions(
    connection: Connection,
    ids: Sequence[str],
    runs: Mapping[str, StoredSession],
    keys: Mapping[int, str],
) -> dict[str, Part]:
    parts = {one: SessionPart(one) for one in ids}
    for run in runs.values():
        record = session_record(run, keys[run.project_id])
        parts[run.id].session = structs.replace(record, transcript=run.path and ON_HOST, cwd="")
        parts[run.id].agent = run.agent
    found = filter(_is_sent, failures.of_sessions(connection, ids))
    for stored in sorted(found, key=lambda one: not (one.failure.fix or one.correction)):
        if len(taken := parts[stored.session_id].failures) < MAX_FAILURES:
            sent = failure_record(stored, keys[stored.project_id])
            taken.append(structs.replace(sent, folder=None, suggestion=""))
    for session_id, failure_id in pruned.of_sessions(connection, ids):
        parts[session_id].pruned.append(failure_id)
    for name in uploads.LEDGERS:
        for row in ledgers.of_sessions(connection, name, ids, keys):
            part = parts[row["session_id"]]
            if not part.rows or part.rows[-1].table != name:
                part.rows.append(exports.RowsRecord(name, []))
            part.rows[-1].rows.append(row | _OWN_TO_HOST if name == "reports" else row)
            part.agent = part.agent or row.get("agent_name")
    return dict(parts)


def _is_sent(stored: StoredFailure) -> bool:
    """Not what came with a repository and awaits trust, nor what the server finds for itself."""
    return stored.is_trusted and not findings.is_derived(stored.failure)


def _verdicts(
    connection: Connection, items: Sequence[Item], keys: Mapping[int, str]
) -> dict[Item, Part]:
    held = verdicts.about(connection, {(item.project_id, item.subject) for item in items})
    patterns = {
        (item.project_id, item.subject): PatternPart(keys[item.project_id], item.subject)
        for item in items
        if item.kind == outbox.PATTERN
    }
    corrected = failures.with_ids(
        connection, (s.detail for s in held if s.kind == verdicts.CORRECTION)
    )
    for slot, values in held.items():
        if slot.kind == verdicts.APPROVAL:
            continue
        part, owner = patterns[slot[1:3]], corrected.get(slot.detail)
        if slot.kind == verdicts.MERGE:
            part.merged_into = values["merged_into"]
        elif slot.kind == verdicts.MARK:
            values.update(kind=kind_in(slot.detail), at=Moment(values.pop("created_at")))
            part.marks.append(MarkRecord(**values))
        elif not values["is_from_file"] or (owner and owner.is_trusted):
            given = Correction(slot.subject, at=values.pop("created_at"), **values)
            part.corrections.append(correction_record(given, part.project, slot.detail or None))
    return {
        item: patterns.get(item[1:3])
        or ApprovalPart(
            keys[item.project_id],
            item.subject,
            verdicts.Slot(verdicts.APPROVAL, *item[1:3]) in held,
        )
        for item in items
    }


def _projects_in(part: Part) -> set[str]:
    if not isinstance(part, SessionPart):
        return {part.project}
    found = {one.project for one in (part.session, *part.failures) if one}
    return found | {row["project"] for one in part.rows for row in one.rows if row.get("project")}
