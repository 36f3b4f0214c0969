"""Merge an export's records into a store. They are redacted and diagnosed as if new."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from msgspec import ValidationError
from sqlalchemy import Connection

from oncebitten.diagnose import fingerprint
from oncebitten.diagnose.redact import Redactor
from oncebitten.model.capture import Capture
from oncebitten.model.correction import Correction
from oncebitten.model.failure import StoredFailure
from oncebitten.model.project import Project
from oncebitten.pipeline.capturing import captures, sightings
from oncebitten.pipeline.capturing.folders import Folders, checked_project
from oncebitten.pipeline.lessons.occurrences import rebuild_learnings, rebuild_patterns_learnings
from oncebitten.pipeline.transfer import unpacking
from oncebitten.store import exports
from oncebitten.store.database import Database
from oncebitten.store.documents import UnreadableError
from oncebitten.store.rows import (
    approvals,
    corrections,
    failures,
    forgotten,
    ledgers,
    merges,
    projects,
    sessions,
)
from oncebitten.store.rows.sessions import StoredSession


def restore(
    database: Database, records: Sequence[tuple[int, exports.Record]], project: Project | None
) -> tuple[int, int]:
    """Give how many failures were new, and how many were not. What is stored already stands.

    Captures get their files back, which the caller then indexes.
    """
    content = _Content(project)
    for line, record in records:
        try:
            content.add(record)
        except KeyError:
            reason = "the record names a project, session or failure that no earlier line gives"
            raise UnreadableError(reason, line) from None
        except ValidationError as error:
            raise UnreadableError(f"not a valid row: {error}", line) from None
    with database.write() as connection:
        new, to_write = _merge(connection, content)
    for failure_id in to_write:
        capture, folder = content.captures[failure_id]
        owner = content.projects[capture.project]
        content.folders.write(capture, owner, is_global=folder == "global")
    return new, len(content.failures) - new


class _Content:
    """Redacted records. A project goes by the key that the export gives it."""

    def __init__(self, project: Project | None) -> None:
        self._project = project
        self.folders = Folders()
        self.projects: dict[str, Project] = {}
        self.sessions: dict[str, tuple[str, StoredSession]] = {}
        self.failures: dict[str, tuple[str, StoredFailure]] = {}
        #: Those of the failures that had a file, each with the kind of its folder.
        self.captures: dict[str, tuple[Capture, str]] = {}
        self.corrections: list[tuple[str, str, Correction]] = []
        self.approvals: list[exports.ApprovalRecord] = []
        self.merges: list[exports.MergeRecord] = []
        #: The failures whose fingerprints are of another version.
        self.outdated: set[str] = set()
        self.ledgers: list[tuple[str, list[ledgers.Row]]] = []
        self.calls: list[str] = []
        self.forgotten: list[str] = []

    def add(self, record: exports.Record) -> None:
        if isinstance(record, exports.ProjectRecord):
            key = record.key if projects.is_key(record.key) else f"name:{record.key}"
            self.projects[record.key] = self._project or checked_project(
                key, record.name, record.root
            )
        elif isinstance(record, exports.Calls):
            self.calls += record.ids
        elif isinstance(record, exports.ForgottenIds):
            self.forgotten += record.ids
        elif isinstance(record, exports.RowsRecord):
            rows = [self._safe_row(record.table, row) for row in ledgers.checked(record)]
            self.ledgers += [(record.table, rows)] if rows else []
        else:
            redactor = self.folders.redactor(self.projects[record.project].root)
            if isinstance(record, exports.SessionRecord):
                self.sessions[record.id] = record.project, unpacking.session_of(record, redactor)
            elif isinstance(record, exports.FailureRecord):
                self._add_failure(record, redactor)
            elif isinstance(record, exports.ApprovalRecord):
                self.approvals.append(record)
            elif isinstance(record, exports.MergeRecord):
                self.merges.append(record)
            else:
                self._add_correction(record, redactor)

    def _safe_row(self, table: str, row: ledgers.Row) -> ledgers.Row:
        root = self.projects[row["project"]].root if row.get("project") else ""
        return ledgers.redacted(table, row, self.folders.redactor(root).text)

    def _add_failure(self, record: exports.FailureRecord, redactor: Redactor) -> None:
        run = self.sessions[record.session][1]
        # An outdated fingerprint is kept too, until what was said of it can be moved along.
        capture, failure = unpacking.failure_of(record, run, redactor, fingerprint.VERSION)
        stored = StoredFailure(failure, 0, record.session, record.call_key or "")
        self.failures[record.id] = record.project, stored
        if record.fingerprint_version != fingerprint.VERSION:
            self.outdated.add(record.id)
            capture.fingerprint = ""
        if record.folder:
            self.captures[record.id] = capture, record.folder

    def _add_correction(self, record: exports.CorrectionRecord, redactor: Redactor) -> None:
        text, command = captures.redacted_advice(record.text, redactor), record.command
        corrected = record.fingerprint
        if record.failure:
            failure = self.failures[record.failure][1].failure
            corrected, command = failure.problem.fingerprint, failure.command
        if record.failure in self.captures:
            capture = self.captures[record.failure][0]
            capture.correction, capture.corrected_at = text, record.at
            capture.corrected_by = "agent" if record.by_agent else "person"
            capture.correction_scope = "global" if record.is_global else ""
        scope = record.by_agent, record.is_global
        correction = Correction(
            corrected, text, float(record.at), redactor.command(command), *scope
        )
        self.corrections.append((record.project, record.failure or "", correction))


def _merge(connection: Connection, content: _Content) -> tuple[int, list[str]]:
    """Give how many failures were new, and the ids of the captures that need a file."""
    ids = {key: projects.ensure(connection, one) for key, one in content.projects.items()}
    runs = [replace(run, project_id=ids[key]) for key, run in content.sessions.values()]
    sessions.add_missing(connection, (run for run in runs if not run.path))
    for run in runs:
        if run.path:
            sessions.save(connection, run)
    sessions.add_calls(connection, [content.calls])
    rows = [replace(row, project_id=ids[key]) for key, row in content.failures.values()]
    gone = forgotten.among(connection, [*content.failures, *(row.call_key for row in rows)])
    stored = failures.with_ids(connection, content.failures)
    twins: dict[str, list[StoredFailure]] = {}
    for twin in failures.of_calls(connection, [row.call_key for row in rows if row.call_key]):
        twins.setdefault(twin.call_key, []).append(twin)
    new, touched = [], {run.id for run in runs}
    for row in rows:
        failure_id = row.failure.id
        if (
            failure_id not in stored
            and failure_id not in content.captures
            and row.call_key in twins
        ):
            stored[failure_id] = sightings.likest(twins[row.call_key], row.failure)
        if failure_id in stored:
            sightings.add_sequel(connection, stored[failure_id], row.failure)
            touched.add(stored[failure_id].session_id)
        elif failure_id not in gone and (
            failure_id in content.captures or row.call_key not in gone
        ):
            new.append(row)
    owners = stored | {row.failure.id: row for row in new}
    to_write = [one for one in content.captures if one in owners and not owners[one].file]
    failures.save(connection, new, fingerprint.VERSION)
    # Indexing then regroups them, with their corrections and merges.
    outdated = content.outdated.intersection(row.failure.id for row in new)
    failures.update(connection, outdated, fingerprint_version=0)
    had_file = (row for row in new if row.failure.id in content.captures)
    touched |= sightings.absorb_transcripts(
        connection, [(content.captures[row.failure.id][0], row) for row in had_file]
    )
    _merge_corrections(connection, content, ids, owners)
    for approval in content.approvals:
        approvals.add(connection, ids[approval.project], [approval.seal])
    for merge in content.merges:
        merges.join(connection, ids[merge.project], merge.fingerprints)
        for member in merge.fingerprints[:1]:
            rebuild_patterns_learnings(connection, ids[merge.project], member)
    merges.remove_orphans(connection)
    forgotten.add(
        connection, set(content.forgotten) - set(failures.with_ids(connection, content.forgotten))
    )
    for table, entries in content.ledgers:
        ledgers.add(connection, table, entries, ids)
    rebuild_learnings(connection, touched, is_regrouped=True)
    return len(new), to_write


def _merge_corrections(
    connection: Connection,
    content: _Content,
    project_ids: dict[str, int],
    owners: dict[str, StoredFailure],
) -> None:
    for key, failure_id, correction in content.corrections:
        owner = owners.get(failure_id)
        if failure_id and (owner is None or owner.correction):
            continue
        if owner and not owner.file:
            corrections.save(connection, owner.project_id, owner.failure.id, correction)
        else:
            # A file that is here already is the truth about its own correction.
            corrections.add_missing(
                connection, owner.project_id if owner else project_ids[key], correction
            )
    corrections.remove_orphans(connection)
