"""Write what a store holds in the export format."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import asdict

from msgspec import structs
from sqlalchemy import Connection

from oncebitten.core.durable_files import write_durably
from oncebitten.core.errors import InputError, OncebittenError
from oncebitten.core.failure import Fix, StoredFailure
from oncebitten.core.project import Project
from oncebitten.ingest.imports.exports import Spool
from oncebitten.store import (
    export_format,
    failures,
    joins,
    ledgers,
    projects,
    pruned,
    sessions,
    verdicts,
)
from oncebitten.store.database import Database
from oncebitten.store.export_format import MarkRow, Moment, Record
from oncebitten.store.fast.projects import groups_of, project_ids
from oncebitten.store.sessions import StoredSession
from oncebitten.store.sql import in_lists
from oncebitten.store.verdicts import WHOLE_PATTERN, Verdict

_COUNTED = ("project", "session", "failure", "correction")
_SPOOLED = 200


class Export:
    """One project's failures as `list` shows them, or with no project the whole store."""

    def __init__(self, database: Database, project: Project | None, now: float) -> None:
        self._database, self._project, self._now = database, project, now
        self._counted = Counter[object]()

    def counts(self) -> dict[str, int]:
        """How many records of each kind have been written."""
        return {f"{kind}s": self._counted[kind] for kind in _COUNTED}

    def lines(self, *, as_array: bool = False) -> Iterator[str]:
        """Yield the export's lines lazily. Without the last, `import` refuses them all."""
        return export_format.lines(self._records(), self._now, as_array=as_array)

    def _records(self) -> Iterator[Record]:
        for record in _stored(self._database, self._project) if self._database.exists() else ():
            self._counted[record.__struct_config__.tag] += 1
            yield record

    def write(self, path: str) -> None:
        content = map(str.encode, self.lines())
        try:
            if os.path.exists(path) and not os.path.isfile(path):
                with open(path, "wb") as stream:  # a pipe or a device must not be replaced
                    stream.writelines(content)
            elif _holds_something_else(path):
                raise InputError(
                    f"{path} exists, and is not an export.\n"
                    "Nothing was changed. Give --output another name, or remove that file."
                )
            else:
                write_durably(os.path.realpath(path), content)
        except BrokenPipeError:
            raise  # its reader has had enough
        except OSError as error:
            raise OncebittenError(
                f"can't write {path}: {error.strerror}.\n"
                "Nothing was changed. Give --output a file that you can write."
            ) from None


def _stored(database: Database, project: Project | None) -> Iterator[Record]:
    """Joined projects are written each with its own, as an undo would leave them."""
    with database.read() as connection:
        ids = project_ids(connection, project)
        if projects.heads_of(connection).keys().isdisjoint(ids):
            yield from _records(connection, project, ids)
            return
    # Spooled, so that a slow reader of the export does not keep the write lock.
    with closing(Spool[Record](_SPOOLED)) as spool:
        with database.write() as connection:
            ids, known = project_ids(connection, project), projects.every_project(connection)
            groups = [group for group in groups_of(connection) if group[0] in ids]
            trial = connection.begin_nested()
            for group in groups:
                joins.take_apart(connection, group)
                ids += group[1:]
            for record in _records(connection, project, ids):
                spool.add(record)
            trial.rollback()
        yield from spool
    for group in groups:
        yield export_format.JoinRecord([known[one].key for one in group])


def _records(connection: Connection, project: Project | None, ids: list[int]) -> Iterator[Record]:
    known = projects.all_projects(connection)
    owners = failures.owners(connection, ids) if project else []
    session_ids, used = {session_id for _, session_id in owners}, {*ids, *dict(owners)}
    for run in sessions.all_sessions(connection) if project else ():
        if run.project_id in ids or run.id in session_ids:
            session_ids.add(run.id)
            used.add(run.project_id)
    yield from (
        export_format.ProjectRecord(**vars(known[project_id])) for project_id in sorted(used)
    )
    for run in sessions.all_sessions(connection):
        if project is None or run.id in session_ids:
            yield session_record(run, known[run.project_id].key)
    corrected: dict[Verdict, None] = {}
    for stored in failures.oldest_first(connection, ids):
        yield failure_record(stored, known[stored.project_id].key)
        corrected |= dict.fromkeys(_corrections(stored))
    for stored in pruned.copies(connection, ids):
        yield failure_record(stored, known[stored.project_id].key)
    yield from (correction_record(one, known[one.project_id].key) for one in corrected)
    keys = {project_id: known[project_id].key for project_id in ids}
    yield from _other_verdicts(connection, keys)
    for rule in verdicts.find(connection, "rule"):
        if project is None or rule.project_id in keys:
            key = keys.get(rule.project_id)
            yield export_format.RuleRecord(key, rule.command, rule.text, Moment(rule.at))
    yield from ledgers.records(connection, keys, session_ids if project else None)
    if project is None:
        yield from map(export_format.Calls, in_lists(sessions.all_calls(connection)))
    yield from map(export_format.ForgottenIds, in_lists(verdicts.all_forgotten(connection)))


def session_record(stored: StoredSession, project: str) -> export_format.SessionRecord:
    values = asdict(stored.session)
    del values["remote"], values["usage"]
    values["client_session_id"] = values.pop("id")
    values |= {name: Moment(values[name]) for name in ("started_at", "ended_at")}
    values |= {"reported": stored.reported, "is_report_only": stored.is_report_only}
    return export_format.SessionRecord(
        stored.id, project, stored.agent, transcript=stored.path, **values
    )


def failure_record(stored: StoredFailure, project: str) -> export_format.FailureRecord:
    failure = stored.failure
    return export_format.FailureRecord(
        **{name: getattr(failure, name) for name in export_format.AS_IN_FAILURE},
        project=project,
        session=stored.session_id,
        captured_at=Moment(failure.at),
        error=failure.output,
        fingerprint=failure.problem.fingerprint,
        working_dir=failure.cwd,
        call_key=stored.call_key or None,
        folder=None if not stored.file else "global" if stored.source == "global" else "project",
        suggestion=stored.suggestion if stored.is_trusted else "",
        fix=_fix(failure.fix) if failure.fix else None,
        tried=failure.tried,
        refuted=failure.refuted,
        wasted_calls=failure.wasted_calls,
        fingerprint_version=stored.fingerprint_version,
    )


def _fix(fix: Fix) -> export_format.FixRecord:
    remedy = export_format.RemedyRecord(**vars(fix.remedy)) if fix.remedy else None
    at = None if fix.at is None else Moment(fix.at)
    return export_format.FixRecord(
        fix.kind, fix.summary, fix.call_ids, fix.verify_call_id, remedy, at
    )


def _corrections(stored: StoredFailure) -> Iterator[Verdict]:
    """Yield a failure's corrections, except an untrusted one: an import would trust it."""
    if stored.correction and stored.correction is stored.served_correction:
        yield Verdict.of_correction(stored.project_id, stored.failure.id, stored.correction)
    if stored.pattern_correction:
        yield Verdict.of_correction(stored.project_id, WHOLE_PATTERN, stored.pattern_correction)


def correction_record(one: Verdict, project: str) -> export_format.CorrectionRecord:
    rest = one.detail or None, one.command, one.by_agent, one.is_global
    return export_format.CorrectionRecord(project, one.target, one.text, Moment(one.at), *rest)


def _other_verdicts(connection: Connection, keys: Mapping[int, str]) -> Iterator[Record]:
    """The approvals, merges and marks of the projects in `keys`."""
    for one in verdicts.find(connection, "approval"):
        if one.project_id in keys:
            yield export_format.ApprovalRecord(keys[one.project_id], one.target)
    for (project_id, fingerprint), group in verdicts.merged_groups(connection).items():
        if project_id in keys and fingerprint == group[0]:
            yield export_format.MergeRecord(keys[project_id], list(group))
    marks = (
        MarkRow(
            keys[one.project_id], one.target, one.detail, Moment(one.at), one.reason, one.advice
        )
        for one in verdicts.find(connection, "mark")
        if one.project_id in keys
    )
    for some in in_lists(map(structs.asdict, marks), 500):
        yield export_format.RowsRecord(export_format.MARKS, some)


def _holds_something_else(path: str) -> bool:
    if not os.path.exists(path):
        return False
    with open(path, "rb") as file:
        start = file.readline(200)
    return bool(start) and export_format.FORMAT.encode() not in start
