"""Turn records from another store into sessions and failures, redacted and diagnosed as if new."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from oncebitten.diagnose.redact import Redactor, holds_placeholder
from oncebitten.model.capture import Capture
from oncebitten.model.failure import Failure, Fix
from oncebitten.model.remedy import Remedy
from oncebitten.model.session import Session
from oncebitten.pipeline.capturing import captures
from oncebitten.store import exports
from oncebitten.store.rows.sessions import StoredSession

#: Random by design, and so easily taken for secrets.
_IDENTIFIERS = ("id", "client_session_id", "parent_id", "call_ids", "verify_call_id", "transcript")


def session_of(record: exports.SessionRecord, redactor: Redactor) -> StoredSession:
    """Its project is left for the caller to fill in."""
    values = _redacted(record, redactor)
    agent, path = values.pop("agent"), values.pop("transcript")
    values["id"] = values.pop("client_session_id")
    del values["project"]
    report = values.pop("reported"), values.pop("is_report_only")
    return StoredSession(record.id, Session(**values), 0, agent, path, *report)


def failure_of(
    record: exports.FailureRecord, run: StoredSession, redactor: Redactor, version: int
) -> tuple[Capture, Failure]:
    """The record's fingerprint is kept if `version` is the current one."""
    names = ("error", "fingerprint", "working_dir", "suggestion", "project", "captured_at")
    capture = Capture(
        **{name: getattr(record, name) for name in (*exports.AS_IN_FAILURE, *names)},
        client=run.session.client,
        session_id=run.session.id,
        agent=run.agent,
        fingerprint_version=version,
    )
    capture = captures.redacted(capture, redactor)
    return capture, replace(
        captures.as_it_is_known(captures.failure_of(capture)),
        fix=_fix(record.fix, redactor.for_advice()) if record.fix else None,
        tried=_redacted(record.tried, redactor),
        refuted=tuple(map(redactor.for_advice().text, record.refuted)),
        wasted_calls=record.wasted_calls,
    )


def _fix(record: exports.FixRecord, redactor: Redactor) -> Fix:
    values = _redacted(record, redactor)
    values["summary"], remedy = redactor.text(record.summary), None
    if given := record.remedy:
        key, advice = (redactor.text(one) for one in (given.key, given.advice))
        remedy = Remedy(**values["remedy"] | {"key": key, "advice": advice})
    is_usable = remedy and not holds_placeholder(remedy.advice)
    return Fix(**values | {"remedy": remedy if is_usable else None})


def _redacted(value: Any, redactor: Redactor) -> Any:
    """A record as a dict of plain values, with each text redacted."""
    if isinstance(value, Struct):
        return {
            name: item if name in _IDENTIFIERS else _redacted(item, redactor)
            for name, item in asdict(value).items()
        }
    if isinstance(value, tuple):
        return tuple(_redacted(item, redactor) for item in value)
    if isinstance(value, exports.Moment):
        return float(value)
    return captures.redacted_text(value, redactor) if isinstance(value, str) else value
