"""Write what a store holds in the export format."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from sqlalchemy import Connection

from oncebitten.errors import InputError, OncebittenError
from oncebitten.model.correction import Correction
from oncebitten.model.failure import Fix, StoredFailure
from oncebitten.model.project import Project
from oncebitten.pipeline.looking.browsing import project_ids
from oncebitten.store import exports
from oncebitten.store.database import Database, in_batches
from oncebitten.store.exports import Moment, Record
from oncebitten.store.files import write_whole
from oncebitten.store.rows import (
    approvals,
    failures,
    forgotten,
    ledgers,
    merges,
    projects,
    sessions,
)
from oncebitten.store.rows.sessions import StoredSession

_COUNTED = ("project", "session", "failure", "correction")


class Export:
    """One project's failures as `list` shows them, or with no project the whole store."""

    def __init__(self, database: Database, project: Project | None, now: float) -> None:
        self._now = now
        self._records: list[Record] = []
        if database.exists():
            with database.read() as connection:
                self._records = list(_records(connection, project))

    def counts(self) -> dict[str, int]:
        counted = Counter(record.__struct_config__.tag for record in self._records)
        return {f"{kind}s": counted[kind] for kind in _COUNTED}

    def lines(self, *, as_array: bool = False) -> Iterator[str]:
        return exports.lines(self._records, self._now, as_array=as_array)

    def write(self, path: str) -> None:
        content = "".join(self.lines()).encode()
        try:
            if os.path.exists(path) and not os.path.isfile(path):
                with open(path, "wb") as stream:  # a pipe or a device must not be replaced
                    stream.write(content)
            elif _holds_something_else(path):
                raise InputError(
                    f"{path} exists, and is not an export.\n"
                    "Nothing was changed. Give --output another name, or remove that file."
                )
            else:
                write_whole(os.path.realpath(path), content)
        except OSError as error:
            raise OncebittenError(
                f"can't write {path}: {error.strerror}.\n"
                "Nothing was changed. Give --output a file that you can write."
            ) from None


def _records(connection: Connection, project: Project | None) -> Iterator[Record]:
    ids, known = project_ids(connection, project), projects.all_projects(connection)
    found = failures.recent(connection, ids)[::-1]
    with_failures = {stored.session_id for stored in found}
    runs = [
        run
        for run in sessions.all_sessions(connection)
        if run.project_id in ids or run.id in with_failures
    ]
    used = {*ids, *(run.project_id for run in runs), *(stored.project_id for stored in found)}
    yield from (exports.ProjectRecord(**vars(known[project_id])) for project_id in sorted(used))
    yield from (session_record(run, known[run.project_id].key) for run in runs)
    yield from (failure_record(stored, known[stored.project_id].key) for stored in found)
    yield from _corrections(found, known)
    for project_id, seals in sorted(approvals.by_project(connection).items()):
        if project_id in ids:
            yield from (exports.ApprovalRecord(known[project_id].key, one) for one in sorted(seals))
    for (project_id, fingerprint), group in merges.groups(connection).items():
        if project_id in ids and fingerprint == group[0]:
            yield exports.MergeRecord(known[project_id].key, list(group))
    keys = {project_id: known[project_id].key for project_id in ids}
    yield from ledgers.records(connection, keys, {run.id for run in runs} if project else None)
    if project is None:
        yield from map(exports.Calls, in_batches(sessions.all_calls(connection)))
    yield from map(exports.ForgottenIds, in_batches(forgotten.all_ids(connection)))


def session_record(stored: StoredSession, project: str) -> exports.SessionRecord:
    values = asdict(stored.session)
    del values["remote"], values["usage"]
    values["client_session_id"] = values.pop("id")
    values |= {name: Moment(values[name]) for name in ("started_at", "ended_at")}
    values |= {"reported": stored.reported, "is_report_only": stored.is_report_only}
    return exports.SessionRecord(stored.id, project, stored.agent, transcript=stored.path, **values)


def failure_record(stored: StoredFailure, project: str) -> exports.FailureRecord:
    failure = stored.failure
    return exports.FailureRecord(
        **{name: getattr(failure, name) for name in exports.AS_IN_FAILURE},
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


def _fix(fix: Fix) -> exports.FixRecord:
    remedy = exports.RemedyRecord(**vars(fix.remedy)) if fix.remedy else None
    at = None if fix.at is None else Moment(fix.at)
    return exports.FixRecord(fix.kind, fix.summary, fix.call_ids, fix.verify_call_id, remedy, at)


def _corrections(found: Sequence[StoredFailure], known: dict[int, Project]) -> Iterator[Record]:
    """One that is not trusted is left out, since an import is trusted."""
    owners: dict[tuple[int, str | None, Correction], None] = {}
    for stored in found:
        if stored.correction and stored.correction is stored.served_correction:
            owners[stored.project_id, stored.failure.id, stored.correction] = None
        if stored.pattern_correction:
            owners[stored.project_id, None, stored.pattern_correction] = None
    for project_id, failure_id, one in owners:
        yield correction_record(one, known[project_id].key, failure_id)


def correction_record(
    one: Correction, project: str, failure_id: str | None
) -> exports.CorrectionRecord:
    rest = failure_id, one.command, one.by_agent, one.is_global
    return exports.CorrectionRecord(project, one.fingerprint, one.text, Moment(one.at), *rest)


def _holds_something_else(path: str) -> bool:
    if not os.path.exists(path):
        return False
    with open(path, "rb") as file:
        start = file.readline(200)
    return bool(start) and exports.FORMAT.encode() not in start
