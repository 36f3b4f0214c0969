"""Write a run up as a completion report. All that leaves here is redacted."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from oncebitten.core.failure import Failure
from oncebitten.core.run_command import command_line
from oncebitten.core.session import Completion, ReportedError, Session, Thresholds
from oncebitten.fixes import reported
from oncebitten.fixes.analysis import Analysis, analyse
from oncebitten.fixes.recovery import SURE_WORTH
from oncebitten.fleet.executor.run import NO_CLIENT, Run
from oncebitten.ingest.reports.fields import MAX_ERRORS, MAX_REPORT_BYTES
from oncebitten.redact import Redactor

Fields = dict[str, Any]

#: The fields that the agent's report file may override.
_MAY_BE_STATED = ("tokens", "turns", "model", "tools_used", "files_modified", "hit_turn_limit")
_MAX_ERRORS_BYTES = MAX_REPORT_BYTES // 2


def iso(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def analyses_of(run: Run, now: float) -> list[Analysis]:
    """Analyse the sessions in the client's stream. The run's own comes first.

    Gemini's stream lacks most exit codes, so its fixes are learned only through the hook.
    """
    settings = run.origin.settings
    limits, redactor = Thresholds.of(settings), Redactor.of(settings)
    found = []
    for number, (session, actions) in enumerate(run.output.sessions):
        # As sub-agents, the others have their cost counted once: in the report.
        own_id = run.origin.session_id
        session = replace(
            session,
            client=run.origin.client,
            id=f"{own_id}/{session.id.rpartition('/')[2] or number}" if number else own_id,
            parent_id=own_id if number else None,
            task=session.task if number else run.task.task,
            started_at=run.started_at,
            ended_at=now,
        )
        found.append(analyse(session, actions, redactor, now, limits))
    return found


def so_far(run: Run, attempt: int, now: float) -> Fields:
    """The fields to report if the run gets no further."""
    origin, task, redactor = run.origin, run.task, Redactor.of(run.origin.settings)
    return {
        "task_id": reported.safe_name(task.task_id, redactor),
        "agent": origin.agent,
        "project": reported.safe_name(task.project, redactor),
        "work_type": reported.safe_name(task.work_type, redactor) or None,
        "outcome": "failure",
        "attempt": attempt,
        "session_id": origin.session_id or run.id,
        "client": origin.client if origin.client != NO_CLIENT else None,
        "started_at": iso(run.started_at),
        "finished_at": iso(max(now, run.started_at)),
        "cost": run.cost_usd or 0,
        "tokens": run.stated.values.get("tokens", run.meter.tokens),
        "turns": 0,
        "tools_used": [],
        "files_modified": [],
        "errors_encountered": [],
    }


def in_full(run: Run, analyses: list[Analysis], attempt: int, now: float) -> Fields:
    fields, settings = so_far(run, attempt, now), run.origin.settings
    redactor = Redactor.of(settings)
    sessions = [one.session for one in analyses]
    values = {
        "task": run.task.task,
        "turns": sum(one.turns for one in sessions),
        "tools_used": [name for one in sessions for name in one.tools_used],
        "files_modified": [name for one in sessions for name in one.files_modified],
        "hit_turn_limit": any(one.hit_turn_limit for one in sessions),
        "model": run.meter.model or run.plan.model,
    } | {name: value for name, value in run.stated.values.items() if name in _MAY_BE_STATED}
    said, _ = reported.session_of(Completion(values), redactor, now)
    fields |= {"outcome": _outcome(run), "exit_status": run.status, **_work(said)}
    if run.origin.session_id != run.id:
        # Leave unknown values unset: a 0 would override the session's transcript.
        fields["cost"] = run.cost_usd
        if not (sessions or run.stated.values):
            fields |= dict.fromkeys(("tokens", "turns", "tools_used", "files_modified"))
    if settings.enabled:
        seen = [failure for one in analyses for failure in one.failures]
        told = reported.failures_of(_reported_errors(run), redactor, settings.ignores, now)
        fields |= {"task": said.task, "errors_encountered": _errors(told + seen)}
    return fields


def text_of(fields: Mapping[str, Any]) -> str:
    """Format the fields as front matter. Values are JSON, which YAML never misreads."""
    lines = []
    for name, value in sorted(fields.items(), key=lambda one: one[0] == "errors_encountered"):
        if name == "errors_encountered" and value:
            lines.append(f"{name}:")
            for error in value:
                parts = [f"{part}: {_json(text)}" for part, text in error.items()]
                lines.append("  - " + "\n    ".join(parts))
        elif value is not None and value != "":
            lines.append(f"{name}: {_json(value)}")
    return "\n".join(["---", *lines, "---", ""])


def _json(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6f}".rstrip("0").rstrip(".")
    # YAML does not join JSON's surrogate pairs, and forbids some characters that JSON allows.
    text = json.dumps(value, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in text)


def _work(said: Session) -> Fields:
    return {
        "model": said.model,
        "turns": said.turns,
        "tools_used": said.tools_used,
        "files_modified": said.files_modified,
        "hit_turn_limit": said.hit_turn_limit or None,
    }


def _outcome(run: Run) -> str:
    if run.stop == "asked":
        return "partial"
    return "failure" if run.stop or run.status else run.stated.text("outcome") or "success"


def _reported_errors(run: Run) -> list[ReportedError]:
    """The errors in the agent's report file, and the failure with which the run ended."""
    errors, command = list(run.stated.errors), command_line(run.plan.command)
    if run.stop == "timeout":
        message = f"Error: the agent timed out after {run.plan.timeout_s:g} seconds"
        errors.append(ReportedError(message, command))
    elif run.status and not run.stop and all(one.solution for one in errors):
        # An agent may echo its prompt, and with it the errors of other sessions.
        briefed = set(run.briefing.text.split("\n")) - {""}
        lines = [line for line in run.output.text().split("\n") if line not in briefed]
        output = run.meter.complaint or "\n".join(lines).strip()
        silence = f"Error: the agent ended with exit status {run.status} and no output"
        errors.append(ReportedError(output or silence, command))
    return errors


def _errors(failures: list[Failure]) -> list[dict[str, str]]:
    """List each distinct error once. A fix is included only if it would help another session."""
    distinct: dict[str, dict[str, str]] = {}
    for failure in failures:
        remedy = failure.fix and failure.fix.remedy
        error = {"error": failure.output or failure.problem.headline}
        error |= {"command": failure.full_chain} if failure.full_chain else {}
        if failure.fix and failure.fix.kind == "reported":
            error["solution"] = failure.fix.summary
        elif remedy and (remedy.worth or 1) >= SURE_WORTH:
            error["solution"] = remedy.advice
        if "solution" in error or failure.problem.fingerprint not in distinct:
            distinct[failure.problem.fingerprint] = error
    kept, room = [], _MAX_ERRORS_BYTES
    for error in list(distinct.values())[:MAX_ERRORS]:
        if (size := len(_json(error).encode())) <= room:
            kept.append(error)
            room -= size
    return kept
