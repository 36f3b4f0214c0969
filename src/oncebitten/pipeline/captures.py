"""Turn a capture that came from a file into a failure: redact it again, and diagnose it again."""

from __future__ import annotations

import re
from collections.abc import Iterator
from copy import copy
from functools import lru_cache

from oncebitten.diagnose.narrowing import narrowed
from oncebitten.diagnose.problems import find_problem
from oncebitten.diagnose.redact import Redactor
from oncebitten.diagnose.shell import split
from oncebitten.diagnose.steps import diagnose_each
from oncebitten.diagnose.verdict import Verdict
from oncebitten.learn import identity
from oncebitten.model.capture import Capture
from oncebitten.model.diagnosis import Problem
from oncebitten.model.failure import Failure, StoredFailure
from oncebitten.model.session import Session
from oncebitten.model.step import Step
from oncebitten.text.clean import clean

_FINGERPRINT = re.compile("sha256:[0-9a-f]{64}")
_MAX_NAME_CHARS = 200
#: The agent of a capture that names none.
_BY_HAND = "manual"


def redacted(capture: Capture, redactor: Redactor) -> Capture:
    safe, chain = copy(capture), capture.full_chain
    if _is_shell(capture):
        safe.full_chain, safe.error = redactor.call(chain, capture.error)
    else:
        safe.full_chain, safe.error = redactor.text(chain), redactor.call("", capture.error)[1]
    safe.command = safe.full_chain
    if capture.command != chain:
        # Beside the rest, as a secret may be recognisable only there.
        safe.command = redactor.call(capture.command, f"{chain}\n{capture.error}")[0]
    for name in ("correction", "suggestion"):
        if text := getattr(capture, name).strip():
            setattr(safe, name, redacted_advice(redactor.call(chain, text)[1], redactor))
    safe.working_dir = redacted_text(capture.working_dir, redactor)
    for name in ("agent", "client", "tool"):
        setattr(safe, name, redacted_text(getattr(capture, name), redactor)[:_MAX_NAME_CHARS])
    safe.session_id = clean(capture.session_id)[:_MAX_NAME_CHARS]
    safe.call_id = clean(capture.call_id)[:_MAX_NAME_CHARS]
    safe.correction = safe.correction.strip()
    return safe


def redacted_advice(text: str, redactor: Redactor) -> str:
    """Advice may be prose or a command, and each has rules of its own."""
    return redactor.command(redactor.text(text)).strip()


@lru_cache(maxsize=4096)
def redacted_text(text: str, redactor: Redactor) -> str:
    """For names and paths, which many captures share."""
    return redactor.text(text)


class _Redacted(Redactor):
    """For text that is already redacted, by settings that may keep what the default would not."""

    def call(self, command: str, output: str, max_output_chars: int = 0) -> tuple[str, str]:
        return command, output


def failure_of(capture: Capture) -> Failure:
    """From a redacted capture. The fingerprint that it carries is kept: the hook knows it so."""
    carried = capture.fingerprint if _FINGERPRINT.fullmatch(capture.fingerprint) else ""
    readings = []
    for reading in _readings(capture):
        readings.append(reading)
        if carried in ("", reading[0].fingerprint):
            break
    else:
        readings[0][0].fingerprint = carried
        reading = readings[0]
    problem, program, command, position = reading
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


def session_of(capture: Capture) -> tuple[str, Session]:
    """Its session's id, and all that it tells of that session. With none, it is one of its own."""
    at = capture.captured_at
    session = Session(
        capture.client, capture.session_id, cwd=capture.working_dir, started_at=at, ended_at=at
    )
    if capture.session_id:
        return identity.session_id(session), session
    return identity.short_id("capture", capture.id), session


def agent_of(capture: Capture) -> str:
    return capture.agent or capture.client or _BY_HAND


def as_stored(capture: Capture, path: str, source: str) -> StoredFailure:
    """How a capture that was just made will look once it is indexed."""
    return StoredFailure(
        failure_of(capture),
        project_id=0,
        session_id=session_of(capture)[0],
        file=path,
        source=source,
        suggestion=capture.suggestion,
        project=capture.project_name,
        agent=agent_of(capture),
    )


def _is_shell(capture: Capture) -> bool:
    return not (capture.full_chain.startswith(f"{capture.tool}(") and capture.full_chain[-1] == ")")


def _readings(capture: Capture) -> Iterator[tuple[Problem, str, str, int | None]]:
    """Each way to read it, the likeliest first: the error, the program, the part and its place."""
    if not _is_shell(capture):
        problem = find_problem(
            capture.error, program=capture.tool, exit_code=capture.exit_code or None
        )
        yield problem, capture.tool, capture.command, None
        for argument in capture.full_chain[len(capture.tool) + 1 : -1].split(", "):
            target = argument.partition(": ")[2]
            yield narrowed(copy(problem), [target]), capture.tool, capture.command, None
        return
    verdict = Verdict("it was captured", failed=True, masked=capture.masked)
    for command in dict.fromkeys((capture.full_chain, capture.command)):
        step = Step(command=command, output=capture.error, exit_code=capture.exit_code)
        step.status = "ok" if capture.masked else "error"
        found = diagnose_each(step, _Redacted(), verdict)
        for one in sorted(found, key=lambda one: one.failed_command != capture.command):
            if one.problem:
                yield one.problem, one.program, one.failed_command or command, one.position


def _position(capture: Capture) -> int | None:
    texts = [part.text for part in split(capture.full_chain)]
    return texts.index(capture.command) + 1 if texts.count(capture.command) == 1 else None
