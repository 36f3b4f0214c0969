"""Send a host's outbox to its server. An item leaves the outbox only once it is acknowledged."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import msgspec
from msgspec import structs
from sqlalchemy import Connection

from oncebitten.core.digest import short_id
from oncebitten.core.errors import OncebittenError
from oncebitten.core.failure import StoredFailure
from oncebitten.core.pattern import HOUR_S
from oncebitten.core.project import Project
from oncebitten.curation.export import correction_record, failure_record, session_record
from oncebitten.fleet.sync.remote import CHECK_URL, RefusedError, Remote
from oncebitten.ingest.reports.drafts import is_alike
from oncebitten.ingest.uploads import format as upload_format
from oncebitten.ingest.uploads.checks import ON_HOST
from oncebitten.ingest.uploads.format import (
    ApprovalPart,
    MarkRecord,
    Part,
    PatternPart,
    Received,
    SessionPart,
)
from oncebitten.lessons import findings
from oncebitten.store import (
    export_format,
    failures,
    ledgers,
    outbox,
    projects,
    pruned,
    sessions,
    verdicts,
)
from oncebitten.store.database import Database
from oncebitten.store.export_format import Moment
from oncebitten.store.outbox import Item, Link
from oncebitten.store.sessions import StoredSession

#: With more, one session could outgrow what a server takes at once.
MAX_FAILURES = 500
_OWN_TO_HOST = dict.fromkeys(("place", "path", "stamp", "transcript", "transcript_stamp"), "")

_BATCH_ITEMS = 200
_BATCH_BYTES = 1 << 20
#: No batch starts after this long. The hook's learner has five minutes for all its work.
_BUDGET_S = 120.0
#: Finding one item that is refused takes several requests.
_MAX_REFUSALS = 20
#: The statuses that a single item in a batch may cause.
_SELECTIVE = (403, 413, 422, 500)


# Gather what a host's store holds of the items in its outbox. All of it is redacted already.


@dataclass(frozen=True, slots=True)
class Parcel:
    item: Item
    part: Part
    #: The projects that the part names.
    projects: list[export_format.ProjectRecord]


def pack(connection: Connection, items: Sequence[Item]) -> list[Parcel]:
    known = projects.every_project(connection)
    ids = [item.subject for item in items if item.kind == outbox.SESSION]
    runs = sessions.with_ids(connection, ids)
    used = {item.project_id for item in items} | {run.project_id for run in runs.values()}
    for number in outbox.named_by_reports(connection, used):
        known[number] = Project.named(known[number].name)
    records = {one.key: export_format.ProjectRecord(one.key, one.name) for one in known.values()}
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
    upload = upload_format.Upload(
        1,
        host,
        probe,
        list({one.key: one for parcel in parcels for one in parcel.projects}.values()),
        [part for part in parts if isinstance(part, SessionPart)],
        [part for part in parts if isinstance(part, PatternPart)],
        [part for part in parts if isinstance(part, ApprovalPart)],
    )
    return export_format.encoded(upload).encode()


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
    for name in upload_format.LEDGERS:
        for row in ledgers.of_sessions(connection, name, ids, keys):
            part = parts[row["session_id"]]
            if not part.rows or part.rows[-1].table != name:
                part.rows.append(export_format.RowsRecord(name, []))
            part.rows[-1].rows.append(row | _OWN_TO_HOST if name == "reports" else row)
            part.agent = part.agent or row.get("agent_name")
    return dict(parts)


def _is_sent(stored: StoredFailure) -> bool:
    """Whether to upload it: not if it awaits trust, or is a finding that the server derives."""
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
    from_files = failures.with_ids(connection, (v.detail for v in held.values() if v.is_from_file))
    trusted = {failure_id for failure_id, stored in from_files.items() if stored.is_trusted}
    for one in held.values():
        if one.kind == "merge":
            patterns[one.place].merged_into = one.merged_into
        elif one.kind == "mark":
            mark = MarkRecord(one.mark.kind, Moment(one.at), one.reason, one.advice)
            patterns[one.place].marks.append(mark)
        elif one.kind == "correction" and (not one.is_from_file or one.detail in trusted):
            patterns[one.place].corrections.append(correction_record(one, keys[one.project_id]))
    approved = {one.place for one in held.values() if one.kind == "approval"}
    return {
        item: patterns.get(item[1:3])
        or ApprovalPart(keys[item.project_id], item.subject, item[1:3] in approved)
        for item in items
    }


def _projects_in(part: Part) -> set[str]:
    if not isinstance(part, SessionPart):
        return {part.project}
    found = {one.project for one in (part.session, *part.failures) if one}
    return found | {row["project"] for one in part.rows for row in one.rows if row.get("project")}


class Push:
    """One run. Its counts hold also when it ends in a fault."""

    def __init__(self, database: Database, remote: Remote, host: str, now: float) -> None:
        self._database, self._remote, self._now = database, remote, now
        self._link = Link(remote.url, host, 0, os.urandom(8).hex())
        self._token_hash = short_id(host + remote.token)
        self._deadline = time.monotonic() + _BUDGET_S
        #: The answer to an empty upload, once one was needed.
        self._standing: Received | None = None
        self._singled_out, self._has_lost = 0, False
        self.sessions = self.verdicts = self.dropped = 0
        self.refusals: Counter[str] = Counter()
        self.is_resending = False

    def queue(self, *, resend: bool = False) -> None:
        """Queue everything if this server is new to the host, or with `resend`."""
        with self._database.write() as connection:
            link = outbox.link_of(connection)
            if (
                link
                and link[:2] == self._link[:2]
                and outbox.is_watching(connection)
                and not resend
            ):
                self._link = self._link._replace(uploads=link.uploads)
            else:
                outbox.watch(connection)
            outbox.save_link(connection, self._link)

    def run(self) -> None:
        self._send_due()
        if self._has_lost:
            self.is_resending = True
            self._send_due()

    def _send_due(self) -> None:
        """A refused item is due again after an hour, when it changes, or with another token."""
        for of_sessions in (True, False):
            with self._database.read() as connection:
                items = outbox.due(connection, of_sessions, self._token_hash, self._now - HOUR_S)
            for start in range(0, len(items), _BATCH_ITEMS):
                if self._is_spent():
                    return
                with self._database.read() as connection:
                    parcels = pack(connection, items[start : start + _BATCH_ITEMS])
                for batch in _batches(parcels):
                    self._send(batch)

    def _is_spent(self) -> bool:
        return time.monotonic() > self._deadline or self._singled_out >= _MAX_REFUSALS

    def _send(self, batch: Sequence[Parcel]) -> None:
        batch = self._without_others(batch)
        if not batch or self._is_spent():
            return
        try:
            received = self._post(batch)
        except RefusedError as error:
            if error.status not in _SELECTIVE:
                raise
            self._narrow(batch, error)
        else:
            self._acknowledge([parcel.item for parcel in batch], received)

    def _narrow(self, batch: Sequence[Parcel], error: RefusedError) -> None:
        # If this is refused too, the fault is the token's or the server's, and ends the run.
        self._standing = self._standing or self._post([])
        if len(own := self._without_others(batch)) < len(batch):
            self._send(own)
        elif len(batch) > 1:
            self._send(batch[: len(batch) // 2])
            self._send(batch[len(batch) // 2 :])
        else:
            self._singled_out += 1
            self._refuse([batch[0].item], f"{error.status}, {error.detail or 'with no reason'}")

    def _without_others(self, batch: Sequence[Parcel]) -> Sequence[Parcel]:
        """Drop other agents' sessions from the batch. They wait for a token that may send them."""
        if not (agent := self._standing and self._standing.agent):
            return batch
        own, others = [], dict[str, list[Item]]()
        for parcel in batch:
            name = isinstance(parcel.part, SessionPart) and parcel.part.agent
            if name and not is_alike(name, agent):
                others.setdefault(name, []).append(parcel.item)
            else:
                own.append(parcel)
        for name, items in others.items():
            reason = f"the agent is {name}, and the token is {agent}'s"
            self._refuse(items, f"{reason}. A token made without --agent sends any agent's")
        return own

    def _post(self, batch: Sequence[Parcel]) -> Received:
        body = body_of(batch, self._link.host, self._link.probe)
        answer = self._remote.post_json(upload_format.PATH, body)
        try:
            received = msgspec.convert(answer, Received)
        except msgspec.ValidationError:
            received = Received()
        if batch and not (received.uploads or received.is_same_store):
            raise OncebittenError(
                f"{self._remote.url} did not acknowledge the upload.\n{CHECK_URL}"
            )
        return received

    def _acknowledge(self, items: Sequence[Item], received: Received) -> None:
        with self._database.write() as connection:
            # A count that has not grown means that the server was restored or rebuilt.
            if 0 < received.uploads <= self._link.uploads:
                self._has_lost = True
                outbox.watch(connection)
            outbox.acknowledge(connection, items)
            self._link = self._link._replace(uploads=received.uploads)
            outbox.save_link(connection, self._link)
        self.sessions += received.sessions
        self.verdicts += received.verdicts
        self.dropped += received.dropped

    def _refuse(self, items: Sequence[Item], reason: str) -> None:
        with self._database.write() as connection:
            outbox.refuse(connection, items, reason, self._token_hash, self._now)
        self.refusals[reason] += len(items)


def _batches(parcels: Sequence[Parcel]) -> Iterator[list[Parcel]]:
    batch, size = list[Parcel](), 0
    for parcel in parcels:
        own_size = len(export_format.encoded(parcel.part))
        if batch and size + own_size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(parcel)
        size += own_size
    yield batch
