"""Turn records from another store into sessions, failures and corrections, redacted as if new."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from oncebitten.causes.match import named
from oncebitten.core.capture import Capture
from oncebitten.core.failure import Correction, Failure, Fix
from oncebitten.core.remedy import FIELDS, KINDS, Remedy, known_remedy
from oncebitten.core.session import Session
from oncebitten.fixes.prose import taken_apart
from oncebitten.fixes.risks import risk_of
from oncebitten.ingest.captures import failures as capture_failures
from oncebitten.lessons.lesson import MAX_HINT_CHARS
from oncebitten.redact import Redactor, holds_placeholder
from oncebitten.store import export_format
from oncebitten.store.sessions import StoredSession

#: Random by design, and so easily taken for secrets.
_IDENTIFIERS = ("id", "client_session_id", "parent_id", "call_ids", "verify_call_id", "transcript")
_LISTS = ("old", "new", "variables", "needs", "lacks")
#: Without these, a remedy of that kind is only text.
_REQUIRED = {
    "replace": ("new",),
    "wrap": ("new",),
    "unwrap": ("old",),
    "quote": ("old",),
    "variable": ("variables",),
    "step": ("new",),
    "shell": ("new",),
}


def session_of(record: export_format.SessionRecord, redactor: Redactor) -> StoredSession:
    """Its project is left for the caller to fill in."""
    values = _redacted(record, redactor)
    agent, path = values.pop("agent"), values.pop("transcript")
    values["id"] = values.pop("client_session_id")
    del values["project"]
    report = values.pop("reported"), values.pop("is_report_only")
    return StoredSession(record.id, Session(**values), 0, agent, path, *report)


def correction_of(record: export_format.CorrectionRecord, redactor: Redactor) -> Correction:
    text = capture_failures.redacted_advice(record.text, redactor, by_person=not record.by_agent)
    rest = redactor.command(record.command), record.by_agent, record.is_global
    return Correction(record.fingerprint, text, float(record.at), *rest)


def failure_of(
    record: export_format.FailureRecord, run: StoredSession, redactor: Redactor, version: int
) -> tuple[Capture, Failure]:
    """The record's fingerprint is kept if `version` is the current one."""
    names = ("error", "fingerprint", "working_dir", "suggestion", "project", "captured_at")
    capture = Capture(
        **{name: getattr(record, name) for name in (*export_format.AS_IN_FAILURE, *names)},
        client=run.session.client,
        session_id=run.session.id,
        agent=run.agent,
        fingerprint_version=version,
    )
    capture = capture_failures.redacted(capture, redactor)
    return capture, replace(
        capture_failures.as_it_is_known(capture_failures.failure_of(capture)),
        fix=_fix(record.fix, capture.command, redactor.for_advice()) if record.fix else None,
        tried=_redacted(record.tried, redactor),
        refuted=tuple(map(redactor.for_advice().text, record.refuted)),
        wasted_calls=record.wasted_calls,
    )


def _fix(record: export_format.FixRecord, failed: str, redactor: Redactor) -> Fix:
    values = _redacted(record, redactor)
    values["summary"], remedy = redactor.text(record.summary), None
    if given := record.remedy:
        key, advice = (redactor.text(one) for one in (given.key, given.advice))
        fields = values["remedy"] | {"key": key, "advice": advice}
        remedy = _remedy(fields) if given.kind in KINDS else taken_apart(fields, failed)
    is_usable = remedy and not holds_placeholder(remedy.advice)
    return _vetted(Fix(**values | {"remedy": remedy if is_usable else None}), failed)


def _vetted(fix: Fix, failed_command: str) -> Fix:
    """A remedy is judged by its `commands`, which a sender could leave out or make up."""
    remedy = fix.remedy
    if remedy is None:
        return fix
    advice = " ".join(remedy.advice.split())
    if not 0 < len(advice) <= MAX_HINT_CHARS:
        return replace(fix, remedy=None)
    given, as_told = copy(remedy), copy(remedy)
    given.advice = as_told.advice = advice
    # With the advice as its first command, it is vetted as an agent's note is.
    quoted = advice.split("`")[1::2]
    flags = (f"{failed_command} {one}" for one in quoted if one.startswith("-"))
    as_told.commands = (advice, *quoted, *flags)
    return replace(fix, remedy=given if risk_of(given) or not risk_of(as_told) else as_told)


def _remedy(fields: dict[str, Any]) -> Remedy:
    """A known cause's advice is this release's own, whatever the record says."""
    remedy = Remedy(**{name: value for name, value in fields.items() if name in FIELDS})
    words = {name: tuple(filter(str.strip, getattr(remedy, name))) for name in _LISTS}
    remedy = remedy.but(**words)
    if remedy.kind != "known":
        is_whole = all(getattr(remedy, name) for name in _REQUIRED.get(remedy.kind, ()))
        return remedy if is_whole else remedy.but(kind="text", worth=None, cause="")
    cause = named(remedy.cause)
    return known_remedy(cause.name, cause.advice) if cause else remedy.but(kind="text", cause="")


def _redacted(value: Any, redactor: Redactor) -> Any:
    """A record as a dict of plain values, with each text redacted."""
    if isinstance(value, Struct):
        return {
            name: item if name in _IDENTIFIERS else _redacted(item, redactor)
            for name, item in asdict(value).items()
        }
    if isinstance(value, tuple):
        return tuple(_redacted(item, redactor) for item in value)
    if isinstance(value, export_format.Moment):
        return float(value)
    return capture_failures.redacted_text(value, redactor) if isinstance(value, str) else value
