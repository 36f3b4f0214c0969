"""Whom and what a call of the API is for, and conversion to and from our own types."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from oncebitten.api.results import Briefing, Hint, Learned, Lesson, Skipped
from oncebitten.browse.explain import refresh_snapshot, shell_step
from oncebitten.config.origin import Origin
from oncebitten.config.project_settings import origin_without_database
from oncebitten.core.errors import InputError, OncebittenError, in_words
from oncebitten.core.step import Step
from oncebitten.core.text import MAX_NAME_CHARS, clean
from oncebitten.core.variables import without_placeholders
from oncebitten.ingest.transcripts import learn
from oncebitten.lessons import briefings, lesson
from oncebitten.lessons.briefings import brief

StrPath = str | os.PathLike[str]

log = logging.getLogger("oncebitten")
log.addHandler(logging.NullHandler())

#: The client of every session and capture, and the name of an agent that is given none.
CLIENT = "python"


@dataclass(frozen=True, slots=True)
class Scope:
    folder: str
    project: str | None
    #: Empty if none was given.
    agent: str
    clock: Callable[[], float]

    def path(self, given: StrPath | None) -> str:
        return os.path.normpath(os.path.join(self.folder, given or ""))

    def origin(self, session_id: str = "", folder: str = "") -> Origin:
        """Load the origin afresh, so that a long-running agent follows the configuration."""
        found = origin_without_database(self.project, self.folder, folder)
        return Origin(found.project, found.settings, found.home, CLIENT, session_id, self.agent)

    def step(
        self, command: str, output: str | bytes, exit_code: int | None, folder: StrPath | None
    ) -> Step:
        if not isinstance(command, str):
            raise TypeError("command must be one string; shlex.join() makes one of a list")
        if isinstance(output, bytes):
            output = output.decode(errors="replace")
        if not isinstance(output, str):
            raise TypeError(f"output must be str or bytes, not {type(output).__name__}")
        if exit_code is not None and type(exit_code) is not int:
            raise TypeError(f"exit_code must be int or None, not {type(exit_code).__name__}")
        return shell_step(command, output, exit_code, self.path(folder))

    def briefing(self, origin: Origin, task: str, work_type: str, now: float) -> briefings.Briefing:
        if origin.settings.enabled:
            for warning in refresh_snapshot(now, [origin.project.root]):
                log.warning("%s", warning)
        return brief(origin, task, now, work_type=work_type)


def checked_name(what: str, given: str) -> str:
    name = clean(given).strip()
    if not 0 < len(name) <= MAX_NAME_CHARS:
        raise InputError(f"{what} must have 1 to {MAX_NAME_CHARS} characters.")
    return name


@contextmanager
def faults_in_words() -> Iterator[None]:
    """Turn an OSError into an OncebittenError, so that a caller has one exception to catch."""
    try:
        yield
    except OSError as error:
        raise OncebittenError(in_words(error)) from error


def as_hint(hint: lesson.Hint | None, fingerprint: str) -> Hint | None:
    if hint is None:
        return None
    return Hint(text=hint.text, advice=without_placeholders(hint.advice), fingerprint=fingerprint)


def as_briefing(found: briefings.Briefing) -> Briefing:
    names = Lesson.__dataclass_fields__
    lessons = (Lesson(**{name: getattr(one, name) for name in names}) for one in found.lessons)
    return Briefing(text=found.text, tokens=found.tokens, lessons=tuple(lessons))


def as_learned(found: learn.Learned) -> Learned:
    return Learned(
        sessions=found.sessions,
        calls=found.calls,
        failures=found.failures,
        fixes=found.fixes,
        skipped=tuple(Skipped(path=Path(one.path), reason=one.reason) for one in found.skipped),
    )
