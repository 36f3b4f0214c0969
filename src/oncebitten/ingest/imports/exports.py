"""Merge an export's records into a store. They are redacted and diagnosed as if new.

What is stored already stands.
"""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import Generic, NamedTuple, TypeVar

from msgspec import ValidationError

from oncebitten.core.capture import Capture
from oncebitten.core.documents import UnreadableError
from oncebitten.core.failure import Correction, Failure, StoredFailure
from oncebitten.core.files import home_folder, make_folder
from oncebitten.core.project import Project
from oncebitten.diagnose import fingerprint
from oncebitten.ingest import deduplicate
from oncebitten.ingest.captures.edits import correction_fields
from oncebitten.ingest.captures.failures import redacted_advice
from oncebitten.ingest.captures.index import index_captures
from oncebitten.ingest.costs import slices
from oncebitten.ingest.costs.slices import Spent
from oncebitten.ingest.future_times import cap_failure, cap_session
from oncebitten.ingest.imports import records as foreign_records
from oncebitten.ingest.intake import Intake, ingest
from oncebitten.ingest.joins import apart, unite
from oncebitten.lessons.learnings import rebuild_patterns_learnings
from oncebitten.redact import Redactor
from oncebitten.store import export_format, failures, ledgers, projects, rules, sessions, verdicts
from oncebitten.store.captures.folders import Folders, checked_project
from oncebitten.store.database import Database
from oncebitten.store.sessions import StoredSession
from oncebitten.store.sql import in_lists
from oncebitten.store.verdicts import NO_PROJECT, Verdict

#: How many are worked on at a time: failures, and records that hold many rows.
_BATCH, _BULKY_BATCH = 1000, 4
#: A placeholder for a capture's file during the import, so that its failure is not taken for a
#: transcript's.
_FILE_TO_COME = "-"

_Item = TypeVar("_Item")
_IN_MEMORY_BYTES = 4 << 20


class Restored(NamedTuple):
    #: How many failures were new, and were not.
    imported: int
    unchanged: int
    #: The new rules, and the groups of joined projects.
    rules: int
    joins: int


def restore(
    database: Database,
    records: Iterable[tuple[int, export_format.Record]],
    project: Project | None,
    now: float,
) -> Restored:
    """Import the records, overwriting nothing.

    Every record is checked before any is stored. Captures get their files back, which the caller
    then indexes.
    """
    with closing(_Content(project)) as content:
        for line, record in records:
            try:
                content.add(record)
            except KeyError:
                reason = "the record names a project, session or failure that no earlier line gives"
                raise UnreadableError(reason, line) from None
            except ValidationError as error:
                raise UnreadableError(f"not a valid row: {error}", line) from None
        index_captures(database, now)
        with database.write() as connection:
            ids = {k: projects.ensure_own(connection, one) for k, one in content.projects.items()}
            with apart(connection, ids.values()) as groups:
                with ingest(connection, now, is_regrouped=True) as intake:
                    merging = _Merging(intake, content, ids)
                    merging.run()
                for keys in content.joins:
                    unite(groups, (ids[key] for key in keys))
        for one in content.failures:
            if one.capture and one.stored.failure.id in merging.to_write:
                for _, correction in content.corrections.get(one.stored.failure.id, ()):
                    for name, value in correction_fields(correction).items():
                        setattr(one.capture, name, value)
                owner = content.projects[one.project]
                content.folders.write(one.capture, owner, is_global=one.is_global)
    unchanged = len(content.failure_ids) - len(merging.new)
    return Restored(len(merging.new), unchanged, merging.new_rules, len(content.joins))


class _Failure(NamedTuple):
    project: str
    stored: StoredFailure
    #: If it had a file.
    capture: Capture | None
    is_global: bool
    #: Its fingerprint is of another version.
    is_outdated: bool


class _Content:
    """Redacted records. A project goes by the key that the export gives it."""

    def __init__(self, project: Project | None) -> None:
        self._project = project
        self.folders = Folders()
        self.projects: dict[str, Project] = {}
        self.sessions: dict[str, tuple[str, StoredSession]] = {}
        self.failures = Spool[_Failure](_BATCH)
        self.failure_ids: set[str] = set()
        #: With their projects, by failure. Those of whole patterns are under "".
        self.corrections: dict[str, list[tuple[str, Correction]]] = {}
        self.approvals: list[export_format.ApprovalRecord] = []
        self.merges: list[export_format.MergeRecord] = []
        self.marks: list[tuple[str, Verdict]] = []
        self.rules: list[tuple[str | None, Verdict]] = []
        self.joins: list[list[str]] = []
        self.ledgers = Spool[tuple[str, list[ledgers.Row]]](_BULKY_BATCH)
        self.calls = Spool[list[str]](_BULKY_BATCH)
        self.forgotten: list[str] = []

    def close(self) -> None:
        for spool in (self.failures, self.ledgers, self.calls):
            spool.close()

    def add(self, record: export_format.Record) -> None:
        if isinstance(record, export_format.ProjectRecord):
            key = record.key if projects.is_key(record.key) else f"name:{record.key}"
            self.projects[record.key] = self._project or checked_project(
                key, record.name, record.root
            )
        elif isinstance(record, export_format.RuleRecord):
            rule = self._safe_rule(record)
            if not rules.fault_of(rule.command, rule.text):  # its pattern may have been all secret
                self.rules.append((record.project, rule))
        elif isinstance(record, export_format.JoinRecord):
            if unknown := set(record.projects) - self.projects.keys():
                raise KeyError(unknown)
            self.joins.append(record.projects)
        elif isinstance(record, export_format.Calls):
            self.calls.add(record.ids)
        elif isinstance(record, export_format.ForgottenIds):
            self.forgotten += record.ids
        elif isinstance(record, export_format.RowsRecord) and record.table == export_format.MARKS:
            rows = export_format.converted(record.rows, list[export_format.MarkRow])
            self.marks += [(row.project, self._safe_mark(row)) for row in rows]
        elif isinstance(record, export_format.RowsRecord):
            rows = [self._safe_row(record.table, row) for row in ledgers.checked(record)]
            if rows:
                self.ledgers.add((record.table, rows))
        else:
            redactor = self.folders.redactor(self.projects[record.project].root)
            if isinstance(record, export_format.SessionRecord):
                self.sessions[record.id] = (
                    record.project,
                    foreign_records.session_of(record, redactor),
                )
            elif isinstance(record, export_format.FailureRecord):
                self._add_failure(record, redactor)
            elif isinstance(record, export_format.ApprovalRecord):
                self.approvals.append(record)
            elif isinstance(record, export_format.MergeRecord):
                self.merges.append(record)
            else:
                self._add_correction(record, redactor)

    def _safe_mark(self, row: export_format.MarkRow) -> Verdict:
        """Build a redacted mark. The caller fills in its project."""
        safe = (
            self.folders.redactor(self.projects[row.project].root).for_advice(by_person=True).text
        )
        mark = Verdict("mark", 0, row.fingerprint, row.kind, float(row.created_at))
        return mark._replace(reason=safe(row.reason), advice=safe(row.advice))

    def _safe_rule(self, record: export_format.RuleRecord) -> Verdict:
        """Build a redacted rule. The caller fills in its project."""
        root = "" if record.project is None else self.projects[record.project].root
        redact = partial(redacted_advice, redactor=self.folders.redactor(root), by_person=True)
        given = rules.as_verdict(NO_PROJECT, record.pattern, record.say, float(record.at))
        if fault := rules.fault_of(rules.one_line(given.command), rules.one_line(given.text)):
            raise ValidationError(fault.partition(".\n")[0])
        return rules.without_secrets(given, redact)

    def _safe_row(self, table: str, row: ledgers.Row) -> ledgers.Row:
        root = self.projects[row["project"]].root if row.get("project") else ""
        return ledgers.redacted(
            table, row, self.folders.redactor(root).for_advice(by_person=True).text
        )

    def _add_failure(self, record: export_format.FailureRecord, redactor: Redactor) -> None:
        run = self.sessions[record.session][1]
        # An outdated fingerprint is kept too, until its verdicts can be moved to the new one.
        capture, failure = foreign_records.failure_of(record, run, redactor, fingerprint.VERSION)
        stored = StoredFailure(failure, 0, record.session, record.call_key or "")
        if is_outdated := record.fingerprint_version != fingerprint.VERSION:
            capture.fingerprint = ""
        if record.id not in self.failure_ids:
            self.failure_ids.add(record.id)
            file = capture if record.folder else None, record.folder == "global"
            self.failures.add(_Failure(record.project, stored, *file, is_outdated))

    def _add_correction(self, record: export_format.CorrectionRecord, redactor: Redactor) -> None:
        if record.failure and record.failure not in self.failure_ids:
            raise KeyError(record.failure)
        correction = foreign_records.correction_of(record, redactor)
        self.corrections.setdefault(record.failure or "", []).append((record.project, correction))


class _Merging:
    """In one transaction."""

    def __init__(self, intake: Intake, content: _Content, ids: Mapping[str, int]) -> None:
        self._intake, self._content, self._present = intake, content, intake.present
        self._connection, self._ids = intake.connection, ids
        intake.touched.update(content.sessions)
        self.new: set[str] = set()
        self.new_rules = 0
        #: The captures that need a file.
        self.to_write: set[str] = set()

    def run(self) -> None:
        connection, content, ids = self._connection, self._content, self._ids
        for some in in_lists(content.sessions.values(), _BATCH):
            known = sessions.with_ids(connection, (run.id for _, run in some))
            runs = [replace(self._capped(run, known), project_id=ids[key]) for key, run in some]
            sessions.add_missing(connection, (run for run in runs if not run.path))
            for run in runs:
                if run.path:
                    sessions.save(connection, run)
        for calls in content.calls:
            sessions.add_calls(connection, [calls])
        for batch in content.failures.batches():
            self._add_failures(batch)
        failures.update(connection, self.new & self.to_write, file="")
        for key, correction in content.corrections.get("", ()):
            verdicts.add_pattern_correction(
                connection, ids[key], replace(correction, at=min(correction.at, self._present))
            )
        verdicts.remove_orphans(connection, "correction")
        for approval in content.approvals:
            verdicts.add_approvals(connection, ids[approval.project], [approval.seal])
        for merge in content.merges:
            verdicts.merge(connection, ids[merge.project], merge.fingerprints)
            for member in merge.fingerprints[:1]:
                rebuild_patterns_learnings(connection, ids[merge.project], member)
        verdicts.remove_orphans(connection, "merge")
        marks = (
            mark._replace(project_id=ids[key], created_at=min(mark.at, self._present))
            for key, mark in content.marks
        )
        verdicts.save(connection, marks, overwrite=False)
        given = (
            rule._replace(
                project_id=NO_PROJECT if key is None else ids[key],
                created_at=min(rule.at, self._present),
            )
            for key, rule in content.rules
        )
        self.new_rules = rules.add(connection, given, overwrite=False)
        stored = failures.with_ids(connection, content.forgotten)
        verdicts.add_forgotten(connection, set(content.forgotten) - set(stored))
        for table, entries in content.ledgers:
            self._add_rows(table, entries)

    def _capped(self, run: StoredSession, known: Mapping[str, StoredSession]) -> StoredSession:
        before = known[run.id].session if run.id in known else None
        return replace(run, session=cap_session(run.session, self._present, before))

    def _add_rows(self, table: str, rows: Sequence[ledgers.Row]) -> None:
        if table == "spending":
            slices.merge_slices(self._connection, [Spent(**row) for row in rows], self._present)
            return
        if table == "overspends":  # keyed by its time, so each import would add a future one anew
            rows = [row for row in rows if row["created_at"] <= self._present]
        for row in rows:
            if "created_at" in row:
                row["created_at"] = min(row["created_at"], self._present)
        ledgers.add(self._connection, table, rows, self._ids)

    def _add_failures(self, batch: Sequence[_Failure]) -> None:
        connection = self._connection
        by_id = {one.stored.failure.id: one for one in batch}
        keys = [one.stored.call_key for one in batch if one.stored.call_key]
        gone = verdicts.forgotten_among(connection, [*by_id, *keys])
        stored = failures.with_ids(connection, by_id)
        twins: dict[str, list[StoredFailure]] = {}
        for twin in failures.of_calls(connection, keys):
            if twin.failure.id not in self.new:
                twins.setdefault(twin.call_key, []).append(twin)
        new: dict[str, StoredFailure] = {}
        for failure_id, (project, row, capture, *_) in by_id.items():
            row = replace(row, failure=cap_failure(row.failure, self._present))
            if failure_id not in stored and not capture and row.call_key in twins:
                stored[failure_id] = deduplicate.best_match(twins[row.call_key], row.failure)
            if failure_id in stored:
                deduplicate.add_outcome(connection, stored[failure_id], row.failure)
                self._intake.touched.add(stored[failure_id].session_id)
            elif failure_id not in gone and (capture or row.call_key not in gone):
                new[failure_id] = replace(row, project_id=self._ids[project])
        owners = stored | new
        self.new.update(new)
        self.to_write.update(one for one in owners if by_id[one].capture and not owners[one].file)
        self._intake.save_failures(new.values())
        # Indexing then regroups them, with their corrections and merges.
        outdated = (one for one in new if by_id[one].is_outdated)
        failures.update(connection, outdated, fingerprint_version=0)
        had_file = [(file, row) for one, row in new.items() if (file := by_id[one].capture)]
        self._intake.touched |= deduplicate.absorb_transcripts(connection, had_file)
        failures.update(connection, (row.failure.id for _, row in had_file), file=_FILE_TO_COME)
        for failure_id, owner in owners.items():
            self._add_corrections(by_id[failure_id].stored.failure, owner)

    def _add_corrections(self, failure: Failure, owner: StoredFailure) -> None:
        given = () if owner.correction else self._content.corrections.get(failure.id, ())
        for _, one in given:
            own = replace(one, fingerprint=failure.problem.fingerprint, command=failure.command)
            own = replace(own, at=min(own.at, self._present))
            if owner.file:  # a file that is here already is the truth about its own correction
                verdicts.add_pattern_correction(self._connection, owner.project_id, own)
            else:
                verdicts.save_correction(self._connection, owner.project_id, owner.failure.id, own)


# A list that spills to disk once it is long, and leaves no file even if the process is killed.


class Spool(Generic[_Item]):
    """Add every item, then read them as often as needed. Nothing unredacted may be added."""

    def __init__(self, batch_size: int) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=home_folder())  # noqa: SIM115
        self._batch_size, self._spooled = batch_size, 0
        self._latest: list[_Item] = []

    def add(self, item: _Item) -> None:
        if len(self._latest) == self._batch_size:
            make_folder(home_folder())
            pickle.dump(self._latest, self._file)
            self._latest, self._spooled = [], self._spooled + 1
        self._latest.append(item)

    def batches(self) -> Iterator[list[_Item]]:
        self._file.seek(0)
        for _ in range(self._spooled):
            yield pickle.load(self._file)
        yield self._latest

    def __iter__(self) -> Iterator[_Item]:
        return (item for batch in self.batches() for item in batch)

    def close(self) -> None:
        self._file.close()
