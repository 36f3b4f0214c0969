"""Turn what a report says into a session and its failures. All that leaves here is redacted."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from oncebitten.diagnose.redact import Redactor
from oncebitten.learn.analysis import MAX_LISTED, MAX_TASK_CHARS
from oncebitten.learn.kept_diagnoses import KeptDiagnoses
from oncebitten.learn.solutions import reported_fix
from oncebitten.model.failure import Failure
from oncebitten.model.report import Completion, ReportedError
from oncebitten.model.session import REPORT_TOOL, Session
from oncebitten.text.clean import MAX_NAME_CHARS, clean, shorten

_MAX_COMMAND_CHARS = 8000
_MAX_PATH_CHARS = 500
#: Room for about 25,000 errors of one line.
_DIAGNOSES = KeptDiagnoses(max_bytes=16 << 20)
#: The fields that have another name in `Session`.
_RENAMED = {"cost": "cost_usd", "finished_at": "ended_at"}
_NUMBERS = ("cost", "finished_at", "started_at", "tokens", "turns", "outcome")


def session_of(said: Completion, redactor: Redactor, at: float) -> tuple[Session, tuple[str, ...]]:
    """With the names of the fields that the report gave. `at` stands in for its end."""
    given = said.values
    values: dict[str, Any] = {_RENAMED.get(n, n): given[n] for n in _NUMBERS if n in given}
    for name in ("task_id", "work_type", "model"):
        if name in given:
            values[name] = safe_name(given[name], redactor)
    for name in ("tools_used", "files_modified"):
        if name in given:
            safe = (safe_name(one, redactor, _MAX_PATH_CHARS) for one in given[name][:MAX_LISTED])
            values[name] = tuple(dict.fromkeys(safe))
    if "task" in given:
        values["task"] = shorten(redactor.call("", given["task"])[1], MAX_TASK_CHARS)
    if given.get("hit_turn_limit"):
        values["hit_turn_limit"] = True
    end = values.get("ended_at", at)
    if values.get("started_at", end) > end:
        del values["started_at"]
        said.warnings.append("started_at is after finished_at. It was left out")
    client = safe_name(said.text("client"), redactor).lower().replace(" ", "-").replace("_", "-")
    session_id = safe_name(said.text("session_id"), redactor)
    times = {"started_at": end, "ended_at": end}
    return Session(client, session_id, **times | values), tuple(values)


def safe_name(text: str, redactor: Redactor, max_chars: int = MAX_NAME_CHARS) -> str:
    is_short = len(text) <= max_chars
    return shorten(_redacted(text, redactor) if is_short else redactor.call("", text)[1], max_chars)


@lru_cache(maxsize=4096)
def _redacted(text: str, redactor: Redactor) -> str:
    return redactor.text(text)


def failures_of(
    errors: Sequence[ReportedError], redactor: Redactor, ignores: Callable[[str], bool], at: float
) -> list[Failure]:
    """One for each distinct error, the solved one if there is one. Their ids are still empty."""
    found: dict[str, Failure] = {}
    for error in errors:
        failure = _failure(error, redactor, at)
        if error.command and (ignores(error.command) or ignores(failure.command)):
            continue
        earlier = found.get(failure.problem.fingerprint)
        has_advice = earlier and earlier.fix and earlier.fix.remedy
        if earlier is None or (failure.fix and (failure.fix.remedy or not has_advice)):
            found[failure.problem.fingerprint] = failure
    return list(found.values())


def _failure(reported: ReportedError, redactor: Redactor, at: float) -> Failure:
    error, command, solution = reported
    command = command if len(command) <= _MAX_COMMAND_CHARS else ""
    safe = ""
    if solution:
        # A secret may be recognisable in only one of the three, and stand bare in the others.
        keeping = redactor.for_advice()
        if len(solution) > _MAX_COMMAND_CHARS:
            solution = keeping.call(command, solution)[1]
        safe = keeping.text(keeping.call(solution, f"{command}\n{error}")[0])
        if safe != clean(solution):
            error = redactor.call(f"{solution}\n{command}", error)[1]
            command = redactor.call(command, f"{solution}\n{reported.error}")[0]
    diagnosis = _DIAGNOSES.of(command, error, redactor)
    assert diagnosis.problem
    failure = Failure(
        id="",
        call_id="",
        at=at,
        tool=REPORT_TOOL,
        command=diagnosis.failed_command or diagnosis.command,
        full_chain=diagnosis.command,
        failed_at=diagnosis.position,
        program=diagnosis.program if command else "",
        output=diagnosis.output,
        exit_code=None,
        masked=False,
        cwd="",
        problem=diagnosis.problem,
        wasted_calls=0,  # a report does not say
    )
    failure.fix = replace(reported_fix(safe, failure), at=at) if safe else None
    return failure
