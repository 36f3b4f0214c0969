"""Record a fix that an agent reports. It is redacted, stays in its project, and never replaces a
person's correction.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from oncebitten.browse import subjects
from oncebitten.browse.agent_answers import hint_for, look_up
from oncebitten.browse.explain import explain
from oncebitten.browse.subjects import Subject, id_of, latest_of
from oncebitten.config.origin import Origin
from oncebitten.core.errors import InputError
from oncebitten.core.step import Step
from oncebitten.core.text import clean
from oncebitten.curation.correct import correct, require_capture_on, storable
from oncebitten.curation.invalidate import invalidate, refuse_persons_word
from oncebitten.ingest.captures.index import take_in_captures
from oncebitten.ingest.captures.live import capture_failure
from oncebitten.lessons.lesson import Hint
from oncebitten.lessons.synthesis import refresh
from oncebitten.redact import Redactor
from oncebitten.store import projects
from oncebitten.store.captures.folders import Folders
from oncebitten.store.database import Database

#: A shorter prefix of an id could be a typo, and match something else.
_MIN_ID_CHARS = 6


@dataclass(frozen=True, slots=True)
class Claimed:
    #: Of the failure or pattern that it is about.
    id: str
    #: As it is stored.
    text: str
    #: What the next agent to meet the error is told.
    hint: Hint | None
    warnings: list[str]


def claim_fix(
    database: Database, origin: Origin, about: str | Step, text: str, now: float
) -> Claimed:
    """Record an agent's fix.

    `about` is an id, or a failure, which is captured unless its error is stored already.
    """
    given = _said(text, "correction")
    safe = _redacted_with_command(given, about, origin)
    storable(safe, Redactor.of(origin.settings), by_agent=True)  # before anything is captured
    subject, owner = _subject(database, origin, about, now)
    done = correct(database, subject, safe, now, by_agent=True)
    hint, warnings = hint_for(latest_of(subject).failure, owner, now), list(done.warnings)
    if safe != given and done.text == safe:
        warnings.append("Part of the correction was redacted.")
    if hint and hint.advice != " ".join(done.text.split()):
        warnings.append("It is stored, but advice with more behind it comes first.")
    return Claimed(id_of(subject), done.text, hint, warnings)


def report_wrong(
    database: Database, origin: Origin, about: str | Step, reason: str, now: float
) -> Claimed:
    """Silence the advice that is given for an error, until it is seen to work again."""
    reason = _redacted_with_command(_said(reason, "reason"), about, origin)
    subject, owner = _subject(database, origin, about, now, needs_hint=True)
    latest = latest_of(subject)
    if hint := hint_for(latest.failure, owner, now):
        # The advice may come from a similar error or another project, and so not be stored with
        # this failure.
        latest = replace(latest, suggestion=hint.advice)
    done = invalidate(database, latest, now, reason=reason, by_agent=True)
    return Claimed(id_of(subject), done.reason, hint_for(latest.failure, owner, now), [])


def _said(text: str, what: str) -> str:
    if not clean(text).strip():
        raise InputError(f"the {what} is empty.\nNothing was recorded.")
    return clean(text).strip()


def _redacted_with_command(text: str, about: str | Step, origin: Origin) -> str:
    """Redact the text together with the command, as a secret may be recognisable only there."""
    command = clean(about.command) if isinstance(about, Step) else ""
    return Redactor.of(origin.settings).for_advice().call(command, text)[1]


def _subject(
    database: Database, origin: Origin, about: str | Step, now: float, *, needs_hint: bool = False
) -> tuple[Subject, Origin]:
    """Resolve `about` to a failure or pattern, and the origin of its project."""
    require_capture_on(origin.settings)
    take_in_captures(database, now, [origin.project.root])
    if isinstance(about, Step):
        about = _id_once_stored(database, origin, about, now, needs_hint)
        try:
            subjects.find(database, about, now)
        except InputError:  # another process has indexed it, and has yet to make its pattern
            refresh(database, now)
    try:
        if len(about) < _MIN_ID_CHARS:
            raise InputError
        subject = subjects.find(database, about, now)
    except InputError:
        raise InputError(
            "no one lesson or failure has that id.\n"
            "Nothing was recorded. Give the whole id, as a search or a look-up returned it."
        ) from None
    with database.read() as connection:
        project = projects.all_projects(connection)[subject.project_id]
    settings = Folders().settings(project.root)
    require_capture_on(settings)
    return subject, Origin(project, settings, origin.home)


def _id_once_stored(
    database: Database, origin: Origin, step: Step, now: float, needs_hint: bool
) -> str:
    diagnosis = explain(step, origin)
    if diagnosis.problem is None:
        raise InputError(
            f"that is no failure: {diagnosis.reason}.\n"
            "Nothing was recorded. Give the command that failed, with its output and exit code."
        )
    known = look_up(database, origin, diagnosis, step.cwd, now)
    if known.id:
        return known.id
    if needs_hint:
        if known.hint is None:
            raise InputError("no advice is given for this error.\nNothing was recorded.")
        refuse_persons_word(database, known.hint.advice)
    found = capture_failure(step, origin, now)
    if not found:
        raise InputError("the configuration says to ignore that command.\nNothing was recorded.")
    take_in_captures(database, now, [origin.project.root])
    return look_up(database, origin, diagnosis, step.cwd, now).id or found[-1].capture.id
