"""Check an upload, redact it and diagnose it again, before any of it is stored."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from msgspec import ValidationError, structs

from oncebitten.core.capture import BY_HAND
from oncebitten.core.errors import InputError, OncebittenError
from oncebitten.core.failure import FINDING_TOOL, Failure
from oncebitten.core.project import Project
from oncebitten.core.session import SESSION_TEXTS, Session, Thresholds
from oncebitten.core.text import MAX_NAME_CHARS
from oncebitten.fixes.analysis import MAX_LISTED, MAX_TASK_CHARS
from oncebitten.fixes.reported import safe_name
from oncebitten.ingest.imports import records as foreign_records
from oncebitten.ingest.reports.drafts import is_alike
from oncebitten.ingest.uploads import format as upload_format
from oncebitten.ingest.uploads.format import SessionPart, Upload
from oncebitten.lessons import findings
from oncebitten.redact import Redactor
from oncebitten.store import export_format, ledgers, projects
from oncebitten.store.captures.folders import Folders, checked_project
from oncebitten.store.sessions import StoredSession

#: Stands where a stored session names its transcript or its report.
ON_HOST = "(on its host)"
#: How far a host's clock may be ahead. A verdict with a later time would outrank all that follow.
_SKEW_S = 300
_MAX_COST = 1e12
_REPORTABLE = {"agent", "project", *Session.__dataclass_fields__} - {"id", "cwd", "parent_id"}


class ForbiddenError(OncebittenError):
    """An agent's token was used for another agent's data."""


@dataclass(frozen=True, slots=True)
class Sender:
    host: str
    #: The only agent as which it may write.
    agent: str | None
    is_admin: bool

    def refusal(self, where: str) -> ForbiddenError:
        return ForbiddenError(
            f"{where} is another agent's, and the token is {self.agent}'s. Nothing was stored."
        )


@dataclass(slots=True)
class UploadedSession:
    """One session of an upload. Its projects go by the keys that the upload gives them."""

    #: Its place in the upload.
    where: str
    id: str
    agent: str
    project: str = ""
    run: StoredSession | None = None
    #: Each with its project and its call's key.
    failures: list[tuple[Failure, str, str]] = field(default_factory=list)
    rows: dict[str, list[ledgers.Row]] = field(default_factory=dict)
    thresholds: Thresholds = field(default_factory=Thresholds)
    #: The ids of failures that it no longer lists, and that stay all the same.
    pruned: frozenset[str] = frozenset()


@dataclass(slots=True)
class Admitted:
    upload: Upload
    redactor: Redactor
    #: No correction or mark is later.
    horizon: float
    projects: dict[str, Project] = field(default_factory=dict)
    arrivals: list[UploadedSession] = field(default_factory=list)

    def project(self, key: str, where: str) -> str:
        if key not in self.projects:
            raise InputError(f"`{where}.project` is not one of `$.projects`.")
        return key


def admit(upload: Upload, sender: Sender, now: float) -> Admitted:
    """By the server's own settings. The patterns' texts are left for `verdicts` to redact."""
    try:
        settings = Folders().settings("")
    except InputError as error:  # no fault of the upload
        raise OncebittenError(str(error)) from None
    redactor = Redactor.of(settings)
    admitted = Admitted(upload, redactor, now + _SKEW_S)
    for number, record in enumerate(upload.projects):
        if not projects.is_key(record.key):
            raise InputError(f"`$.projects[{number}].key` is not a project's key.")
        project = checked_project(record.key, record.name, "")
        kind, _, place = project.key.partition(":")
        place = redactor.text(place) if kind in ("remote", "name") else place
        admitted.projects[record.key] = Project(f"{kind}:{place}", redactor.text(project.name))
    thresholds = Thresholds.of(settings)
    for number, part in enumerate(upload.sessions):
        arrival = _arrival(admitted, part, f"$.sessions[{number}]", sender)
        admitted.arrivals.append(replace(arrival, thresholds=thresholds))
    for number, pattern in enumerate(upload.patterns):
        admitted.project(pattern.project, f"$.patterns[{number}]")
    for number, approval in enumerate(upload.approvals):
        admitted.project(approval.project, f"$.approvals[{number}]")
    return admitted


def _arrival(admitted: Admitted, part: SessionPart, where: str, sender: Sender) -> UploadedSession:
    """The part says whose all that is in it is, and of which session."""
    names = [one for one in (part.session and part.session.agent, part.agent) if one]
    if sender.agent and not all(is_alike(name, sender.agent) for name in names):
        raise sender.refusal(f"`{where}`")
    agent = sender.agent or safe_name(next(iter(names), BY_HAND), admitted.redactor)
    arrival = UploadedSession(where, part.id, agent, pruned=frozenset(part.pruned))
    if part.session:
        arrival.project = admitted.project(part.session.project, f"{where}.session")
        run = _session(part.session, admitted.redactor, f"{where}.session")
        arrival.run = replace(run, id=part.id, agent=arrival.agent)
    for number, record in enumerate(part.failures):
        if arrival.run is None:
            raise InputError(f"`{where}.failures` are given without `{where}.session`.")
        project = admitted.project(record.project, f"{where}.failures[{number}]")
        if record.tool != FINDING_TOOL or record.call_id in findings.KINDS:
            failure = _failure(admitted, record, arrival.run)
            if not findings.is_derived(failure):
                arrival.failures.append((failure, project, record.call_key or ""))
    for number, rows in enumerate(part.rows):
        if rows.table in upload_format.LEDGERS:
            checked = _rows(admitted, rows, f"{where}.rows[{number}].rows")
            arrival.rows.setdefault(rows.table, []).extend(checked)
    return arrival


def _session(record: export_format.SessionRecord, redactor: Redactor, where: str) -> StoredSession:
    if not 0 <= (record.cost_usd or 0) < _MAX_COST:
        raise InputError(f"`{where}.cost_usd` is not an amount.")
    if not _REPORTABLE.issuperset(record.reported or ()):
        raise InputError(f"`{where}.reported` names what no report gives.")
    names = {"client", "outcome", *SESSION_TEXTS} - {"task", "cwd"}
    bounded = structs.replace(
        record,
        **{name: safe_name(getattr(record, name), redactor) for name in names},
        task=safe_name(record.task, redactor, MAX_TASK_CHARS),
        client_session_id=record.client_session_id[:MAX_NAME_CHARS],
        parent_id=record.parent_id and record.parent_id[:MAX_NAME_CHARS],
        tools_used=record.tools_used[:MAX_LISTED],
        files_modified=record.files_modified[:MAX_LISTED],
        transcript=record.transcript and ON_HOST,
        cwd="",  # a session's settings are looked for there
    )
    return foreign_records.session_of(bounded, redactor)


def _failure(
    admitted: Admitted, record: export_format.FailureRecord, run: StoredSession
) -> Failure:
    _, failure = foreign_records.failure_of(
        record, run, admitted.redactor, record.fingerprint_version
    )
    return replace(failure, at=float(failure.at))


def _rows(admitted: Admitted, record: export_format.RowsRecord, where: str) -> list[ledgers.Row]:
    try:
        rows = ledgers.checked(record)
    except ValidationError as error:
        raise upload_format.invalid(error, where) from None
    for number, row in enumerate(rows):
        if row.get("project") is not None:
            admitted.project(row["project"], f"{where}[{number}]")
    return rows
