"""Capture one failure as it happens, and find its hint. Light: the hook runs this.

`capture` and `run` go through the same function, so all three store and advise alike.
"""

from __future__ import annotations

import os

from oncebitten.config.origin import Origin
from oncebitten.core.capture import Capture
from oncebitten.core.errors import OncebittenError
from oncebitten.core.text import MAX_NAME_CHARS, clean
from oncebitten.diagnose import fingerprint
from oncebitten.diagnose.noise import without_lines
from oncebitten.diagnose.steps import diagnose_each
from oncebitten.lessons.gate import FailedCall
from oncebitten.lessons.hints import hint_from
from oncebitten.lessons.lesson import Hint
from oncebitten.lessons.lookup import NOISE_KEY, Sources
from oncebitten.redact import Redactor
from oncebitten.store.captures import writer as capture_writer
from oncebitten.store.snapshot import Snapshot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from oncebitten.core.diagnosis import Diagnosis
    from oncebitten.core.step import Step
    from oncebitten.diagnose.verdict import Verdict

_IGNORED = "the configuration says to ignore that command"


class Captured:
    def __init__(self, capture: Capture, path: str, source: str, hint: Hint | None) -> None:
        self.capture = capture
        self.path = path
        #: "project" or "global": which folder holds it.
        self.source = source
        self.hint = hint


class Captures(list[Captured]):
    #: Why the step, or the last of its parts to be passed over, was not captured.
    why_not = ""

    def pass_over(self, reason: str, debug: Callable[[str], object]) -> Captures:
        self.why_not = reason
        debug(f"not captured: {reason}")
        return self


def capture_failure(
    step: Step,
    origin: Origin,
    now: float,
    verdict: Verdict | None = None,
    debug: Callable[[str], object] = len,
) -> Captures:
    """One capture for each part that failed; none if the step is benign or to be ignored.

    A damaged snapshot raises, but only after the captures are stored.
    """
    settings, found, fault = origin.settings, Captures(), None
    if not settings.enabled or settings.ignores(step.command):
        return found.pass_over(_IGNORED if settings.enabled else "capture is turned off", debug)
    if step.kind == "shell" and not clean(step.command).strip():
        return found.pass_over("it has no command", debug)
    redactor = Redactor.of(settings)
    if drop_learned_noise(step, origin.home):
        verdict = None
    for diagnosis in diagnose_each(step, redactor, verdict):
        if diagnosis.problem is None or settings.ignores(diagnosis.failed_command or ""):
            found.pass_over(_IGNORED if diagnosis.problem else diagnosis.reason, debug)
            continue
        capture = _capture(step, diagnosis, origin, redactor, now)
        debug(f"redacted: part {capture.failed_at} of {capture.full_chain}")
        debug(f"error: {diagnosis.problem.headline} ({capture.fingerprint})")
        hint = None
        try:
            hint = find_hint(diagnosis, origin, capture.working_dir, now)
        except OncebittenError as error:
            fault = error
        debug(f"hint: {hint.text if hint else 'none'}")
        capture.suggestion = hint.advice if hint else ""
        path = capture_writer.write(settings.project_dir or settings.global_dir, capture)
        debug(f"stored: {path}")
        found.append(Captured(capture, path, "project" if settings.project_dir else "global", hint))
    if fault:
        raise fault
    return found


def drop_learned_noise(step: Step, home: str) -> bool:
    """Take out of its output the lines that calls print anyway. Say whether there were any."""
    try:
        with Snapshot(home) as known:
            noise = known.get(NOISE_KEY) if step.kind == "shell" else None
    except OncebittenError:  # the look-up of its hint will say so
        return False
    printed, step.output = step.output, without_lines(step.output, noise) if noise else step.output
    return printed != step.output


def find_hint(diagnosis: Diagnosis, origin: Origin, cwd: str, now: float) -> Hint | None:
    """What the snapshots, or the user's terms, have to say of a failure."""
    call = FailedCall.diagnosed(diagnosis, cwd)
    with Sources(origin.home, origin.project) as (own, fleet):
        return hint_from(own, fleet, origin.settings.terms, call, now, origin.settings)


def _capture(
    step: Step, diagnosis: Diagnosis, origin: Origin, redactor: Redactor, now: float
) -> Capture:
    assert diagnosis.problem
    return Capture(
        id=os.urandom(8).hex(),
        captured_at=now,
        command=diagnosis.failed_command or diagnosis.command,
        full_chain=diagnosis.command,
        error=diagnosis.output,
        failed_at=diagnosis.position,
        exit_code=step.exit_code,
        masked=diagnosis.masked,
        fingerprint=diagnosis.problem.fingerprint,
        fingerprint_version=fingerprint.VERSION,
        tool=clean(step.tool)[:MAX_NAME_CHARS],
        project=origin.project.key,
        project_name=origin.project.name,
        project_root=origin.project.root,
        working_dir=redactor.text(step.cwd),
        client=origin.client,
        agent=origin.agent,
        session_id=clean(origin.session_id)[:MAX_NAME_CHARS],
        call_id=clean(step.call_id)[:MAX_NAME_CHARS],
    )
