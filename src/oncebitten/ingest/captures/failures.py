"""Turn a capture that came from a file into a failure: redact it again, and diagnose it again."""

from __future__ import annotations

import re
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING

from oncebitten.core import identity
from oncebitten.core.capture import BY_HAND, Capture
from oncebitten.core.diagnosis import Problem
from oncebitten.core.digest import short_id
from oncebitten.core.failure import Failure, StoredFailure
from oncebitten.core.session import Session
from oncebitten.core.shell import split
from oncebitten.core.step import Step
from oncebitten.core.text import MAX_NAME_CHARS, clean
from oncebitten.diagnose import fingerprint
from oncebitten.diagnose.problems import find_problem
from oncebitten.diagnose.steps import diagnose_each
from oncebitten.diagnose.targets import narrowed
from oncebitten.diagnose.verdict import Verdict
from oncebitten.lessons.findings import is_finding, problem_of
from oncebitten.redact import Redactor
from oncebitten.store.export_format import AS_IN_FAILURE

if TYPE_CHECKING:
    from oncebitten.core.step import Status

_FINGERPRINT = re.compile("sha256:[0-9a-f]{64}")
#: The file that a client's tool for reading was aimed at, as `describe_call` writes it.
_READ_TARGET = re.compile(
    r"(?:read|view)\w*\((?:.*?, )??(?:\w*path|file): (.*?)(?:, \w+: .*)?\)", re.IGNORECASE
)
#: The error, the program, the part that failed and its place.
_Reading = tuple[Problem, str, str, int | None]


def redacted(capture: Capture, redactor: Redactor) -> Capture:
    safe, chain = copy(capture), capture.full_chain
    if _is_shell(capture):
        safe.full_chain, safe.error = redactor.call(chain, capture.error)
    else:
        safe.full_chain, safe.error = redactor.text(chain), redactor.call("", capture.error)[1]
    safe.command = safe.full_chain
    if capture.command != chain:
        # Redacted together with the chain and the error, as a secret may be recognisable only
        # there.
        safe.command = redactor.call(capture.command, f"{chain}\n{capture.error}")[0]
    for name in ("correction", "suggestion"):
        if text := getattr(capture, name).strip():
            by_person = name == "suggestion" or capture.corrected_by != "agent"
            text = redactor.for_advice(by_person=by_person).call(chain, text)[1]
            setattr(safe, name, redacted_advice(text, redactor, by_person=by_person))
    safe.working_dir = redacted_text(capture.working_dir, redactor)
    for name in ("agent", "client", "tool"):
        setattr(safe, name, redacted_text(getattr(capture, name), redactor)[:MAX_NAME_CHARS])
    safe.session_id = clean(capture.session_id)[:MAX_NAME_CHARS]
    safe.call_id = clean(capture.call_id)[:MAX_NAME_CHARS]
    safe.correction = safe.correction.strip()
    return safe


def redacted_advice(text: str, redactor: Redactor, *, by_person: bool) -> str:
    """Redact advice by the rules for both prose and commands, since it may be either."""
    redactor = redactor.for_advice(by_person=by_person)
    return redactor.command(redactor.text(text)).strip()


@lru_cache(maxsize=4096)
def redacted_text(text: str, redactor: Redactor) -> str:
    """Redact with a cache, for the names and paths that many captures share."""
    return redactor.text(text)


class _Redacted(Redactor):
    """For text that is already redacted, by settings that may keep what the default would not."""

    def call(self, command: str, output: str, max_output_chars: int = 0) -> tuple[str, str]:
        return command, output


def failure_of(capture: Capture) -> Failure:
    """Diagnose a redacted capture. Its fingerprint, which the hook knows, is kept if current."""
    is_current = capture.fingerprint_version == fingerprint.VERSION
    carried = (
        capture.fingerprint if is_current and _FINGERPRINT.fullmatch(capture.fingerprint) else ""
    )
    problem, program, command, position = _best_reading(capture, carried)
    problem.fingerprint = carried or problem.fingerprint
    if capture.failed_at or capture.command != capture.full_chain or carried:
        command, position = capture.command, capture.failed_at or _position(capture)
    return Failure(
        id=capture.id,
        call_id=capture.call_id,
        at=capture.captured_at,
        tool=capture.tool,
        command=command,
        full_chain=capture.full_chain,
        failed_at=position,
        program=program,
        output=capture.error,
        exit_code=capture.exit_code,
        masked=capture.masked,
        cwd=capture.working_dir,
        problem=problem,
    )


def capture_of(failure: Failure) -> Capture:
    """Build a capture from the fields that a failure holds."""
    return Capture(
        **{name: getattr(failure, name) for name in AS_IN_FAILURE},
        captured_at=failure.at,
        error=failure.output,
        working_dir=failure.cwd,
    )


def reread(failure: Failure) -> Failure:
    """The failure as today's rules diagnose its stored text."""
    problem, program, _, _ = _best_reading(capture_of(failure), failure.problem.fingerprint)
    return replace(failure, problem=problem, program=program)


def as_it_is_known(failure: Failure) -> Failure:
    """Correct a new diagnosis: a finding has no output, and a report may name no command."""
    if is_finding(failure):
        return replace(failure, problem=problem_of(failure.call_id), program="")
    return failure if failure.full_chain else replace(failure, program="")


def session_of(capture: Capture) -> tuple[str, Session]:
    """The id and known fields of a capture's session. A capture without one gets its own."""
    at = capture.captured_at
    session = Session(
        capture.client, capture.session_id, cwd=capture.working_dir, started_at=at, ended_at=at
    )
    if capture.session_id:
        return identity.session_id(session), session
    return short_id("capture", capture.id), session


def agent_of(capture: Capture) -> str:
    return capture.agent or capture.client or BY_HAND


def as_stored(capture: Capture, path: str, source: str) -> StoredFailure:
    """How a capture that was just made will look once it is indexed."""
    return StoredFailure(
        failure_of(capture),
        project_id=0,
        session_id=session_of(capture)[0],
        file=path,
        source=source,
        suggestion=capture.suggestion,
        advice=capture.suggestion or None,
        project=capture.project_name,
        agent=agent_of(capture),
    )


def _is_shell(capture: Capture) -> bool:
    return not (capture.full_chain.startswith(f"{capture.tool}(") and capture.full_chain[-1] == ")")


def _best_reading(capture: Capture, known: str) -> _Reading:
    """The likeliest reading that gives the known fingerprint, else the likeliest of all."""
    readings = []
    for reading in _readings(capture):
        if known in ("", reading[0].fingerprint):
            return reading
        readings.append(reading)
    return readings[0]


def _readings(capture: Capture) -> Iterator[_Reading]:
    """Yield each possible diagnosis, likeliest first: the original's input is not all stored."""
    if not _is_shell(capture):
        problem = find_problem(
            capture.error, program=capture.tool, exit_code=capture.exit_code or None
        )
        arguments = capture.full_chain[len(capture.tool) + 1 : -1].split(", ")
        target = _READ_TARGET.fullmatch(capture.full_chain)
        choices = [[target[1]]] if target else []
        for targets in [*choices, [], *([one.partition(": ")[2]] for one in arguments)]:
            yield narrowed(copy(problem), targets), capture.tool, capture.command, None
        return
    verdict = Verdict("it was captured", failed=True, masked=capture.masked)
    statuses: list[Status] = ["ok" if capture.masked else "error"]
    statuses += [] if capture.masked or capture.exit_code else ["unknown"]
    of_other_parts = []
    for command, status in product(dict.fromkeys((capture.full_chain, capture.command)), statuses):
        step = Step(command=command, output=capture.error, exit_code=capture.exit_code)
        step.status = status
        for one in reversed(diagnose_each(step, _Redacted(), verdict)):
            if one.problem:
                reading = one.problem, one.program, one.failed_command or command, one.position
                if capture.command in (one.failed_command, capture.full_chain):
                    yield reading
                else:
                    of_other_parts.append(reading)
    yield from of_other_parts


def _position(capture: Capture) -> int | None:
    texts = [part.text for part in split(capture.full_chain)]
    return texts.index(capture.command) + 1 if texts.count(capture.command) == 1 else None
