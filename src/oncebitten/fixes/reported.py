"""Make a session, failures and fixes of what a completion report says. All of it is redacted."""

from __future__ import annotations

import marshal
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from oncebitten.core.diagnosis import Diagnosis, Problem
from oncebitten.core.digest import digest
from oncebitten.core.failure import REPORT_TOOL, Failure, Fix
from oncebitten.core.remedy import Remedy
from oncebitten.core.session import Completion, ReportedError, Session
from oncebitten.core.step import Step
from oncebitten.core.text import MAX_NAME_CHARS, clean, shorten
from oncebitten.diagnose import fit
from oncebitten.diagnose.steps import diagnose
from oncebitten.diagnose.verdict import Verdict
from oncebitten.diagnose.words import command_words, plain_words
from oncebitten.fixes.analysis import MAX_LISTED, MAX_TASK_CHARS
from oncebitten.fixes.gist import gist_of, is_retry
from oncebitten.fixes.prose import fields_of
from oncebitten.fixes.wording import listing, variable
from oncebitten.redact import Redactor, holds_placeholder

_FAILED = Verdict("a report says so", failed=True)
_MAX_KEPT_CHARS = 2000
#: What an entry takes besides its packed fields.
_ENTRY_BYTES = 250
_FIELDS = [name for name in vars(Diagnosis(command="", output="", reason="")) if name != "problem"]
_PROBLEM_FIELDS = list(vars(Problem(headline="", error_class="", template="", fingerprint="")))

_MAX_COMMAND_CHARS = 8000
_MAX_PATH_CHARS = 500
#: The fields that have another name in `Session`.
_RENAMED = {"cost": "cost_usd", "finished_at": "ended_at"}
_NUMBERS = ("cost", "finished_at", "started_at", "tokens", "turns", "outcome")

#: A hint has 600 characters, with its evidence.
_MAX_ADVICE_CHARS = 300
_MAX_SUMMARY_CHARS = 500
_MAX_COMMANDS = 40
_LEAD = re.compile(r"(?i)(?:re-?)?(?:ran|run|used?)(?: it)?(?: with| as)?:? (?=\w+=)")
_VARIABLE = re.compile(r"""(?:export |env )?(\w+=["']?\[REDACTED:[a-z-]+\]["']?)(?:;| &&)? ?""")
_SENTENCE_END = re.compile(r"(?<=[.!])\s+(?=[A-Z])")


# Diagnose a reported error once, since a fleet reports the same ones over and over.


class KeptDiagnoses:
    """Packed, and under a hash: that takes far less memory, and keeps no secret."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes, self._bytes = max_bytes, 0
        self._packed: dict[tuple[int, Redactor], bytes] = {}

    def of(self, command: str, error: str, redactor: Redactor) -> Diagnosis:
        if len(command) + len(error) > _MAX_KEPT_CHARS:
            return _diagnosed(command, error, redactor)
        key = int(digest(ascii((command, error))), 16), redactor
        if packed := self._packed.get(key):
            fields, problem = marshal.loads(packed)
            found = Diagnosis(**dict(zip(_FIELDS, fields, strict=True)))
            found.problem = Problem(**dict(zip(_PROBLEM_FIELDS, problem, strict=True)))
            return found
        found = _diagnosed(command, error, redactor)
        fields = [getattr(found, name) for name in _FIELDS]
        self._keep(
            key, marshal.dumps((fields, [getattr(found.problem, n) for n in _PROBLEM_FIELDS]))
        )
        return found

    def _keep(self, key: tuple[int, Redactor], packed: bytes) -> None:
        """When it is full it starts again, and what is common soon comes back."""
        if self._bytes > self._max_bytes:
            self._packed, self._bytes = {}, 0
        self._packed[key] = packed
        self._bytes += len(packed) + _ENTRY_BYTES


def _diagnosed(command: str, error: str, redactor: Redactor) -> Diagnosis:
    return diagnose(Step(command=command, output=error, status="error"), redactor, _FAILED)


# Turn what a report says into a session and its failures. All that leaves here is redacted.


#: Room for about 12,000 errors of one line.
_DIAGNOSES = KeptDiagnoses(max_bytes=8 << 20)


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


# Make a fix of the solution that a report gives.


def reported_fix(solution: str, failure: Failure | None = None) -> Fix:
    """From redacted text. It has no remedy where it is a mere retry, or can't be told whole."""
    line, command = _one_line(solution), failure.command if failure else ""
    summary = shorten(line, _MAX_SUMMARY_CHARS)
    lines = map(str.strip, solution.replace("\\\n", " ").split("\n"))
    advice, commands = _advice(line), tuple(dict.fromkeys(filter(None, (line, *lines))))
    if not advice or len(commands) > _MAX_COMMANDS or is_retry(summary, command):
        return Fix("reported", (), "", summary)
    is_missing = bool(failure and failure.problem.category == "runtime:import")
    key, added = gist_of(advice, command, is_missing=is_missing)
    needs, sign = _fit(failure) if failure else ((), "")
    remedy = Remedy(
        key=key,
        advice=advice,
        needs=needs,
        lacks=tuple(plain_words(" ".join(added))),
        sign=sign,
        commands=commands,
        reported=True,
        **fields_of(advice),
    )
    return Fix("reported", (), "", summary, remedy)


def _fit(failure: Failure) -> tuple[tuple[str, ...], str]:
    """A remedy's `needs` and `sign`. An error that names its cause asks for neither."""
    problem, name = failure.problem, failure.program.split()
    if not fit.is_general(problem):
        return (), fit.port_sign(problem)
    # A program's name is in lower case, and the command's word may not be.
    needs = tuple(sorted(word for word in command_words(failure.command) if word.lower() in name))
    if problem.weak and failure.command:
        return needs, fit.FOR_COMMAND + " ".join(failure.command.split())
    is_placed = needs or "<PORT>" in problem.template
    return needs, fit.port_sign(problem) if is_placed else fit.UNPLACED


def _one_line(text: str) -> str:
    lines = [" ".join(line.split()) for line in text.replace("\\\n", " ").split("\n")]
    *others, last = [line.removeprefix("$ ") for line in lines if line] or [""]
    line = " ".join([*(one if one[-1:] in ".,;:&|" else f"{one};" for one in others), last])
    return line[1:-1] if line.count("`") == 2 and line[0] == line[-1] == "`" else line


def _advice(line: str) -> str:
    """As many whole sentences as fit: half a command may do harm."""
    settings = []
    if "=[REDACTED:" in line:
        line = re.sub(r"`([^`=]{1,80}=\[REDACTED:[^`]*)`", r"\1", line)
        line = line[lead.end() :] if (lead := _LEAD.match(line)) else line
    while match := _VARIABLE.match(line):
        settings.append(variable(match[1]))
        line = line[match.end() :]
    line = _VARIABLE.sub(_as_prose, line)
    if settings:
        line = f"Set {listing(settings)}" + (f", then: {line}" if line else ".")
    advice = ""
    for sentence in _SENTENCE_END.split(line):
        longer = f"{advice} {sentence}".strip()
        if len(longer) > _MAX_ADVICE_CHARS:
            break
        advice = longer
    return "" if holds_placeholder(advice) else advice


def _as_prose(assignment: re.Match[str]) -> str:
    """Only after "set" does a variable read well without its value."""
    if not assignment.string[: assignment.start()].lower().endswith(("set ", "setting ")):
        return assignment[0]
    return variable(assignment[1]) + assignment.string[assignment.end(1) : assignment.end()]
