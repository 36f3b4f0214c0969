"""The five tools. A method's docstring and annotations are what the model is shown."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Annotated

from mcp.server.mcpserver import Context
from pydantic import Field

from oncebitten.errors import InputError
from oncebitten.mcp.results import BriefedLesson, Briefing, Lessons, LookedUp, Recorded, lesson_of
from oncebitten.model.step import Step
from oncebitten.pipeline.advising import consulting
from oncebitten.pipeline.advising.briefing import brief
from oncebitten.pipeline.advising.explaining import (
    explain,
    origin_here,
    refresh_snapshot,
    shell_step,
)
from oncebitten.pipeline.curating import claiming
from oncebitten.pipeline.origin import Origin
from oncebitten.store.database import Database
from oncebitten.text.clean import MAX_NAME_CHARS, clean, shorten

Folder = Annotated[
    str, Field(description="Your working folder, as an absolute path. It picks the project.")
]
ProjectName = Annotated[
    str,
    Field(description="A project's name, if not the folder's.", max_length=MAX_NAME_CHARS),
]
Command = Annotated[str, Field(description="The command that failed, as you ran it.")]
Output = Annotated[str, Field(description="What it printed, unedited.")]
ExitCode = Annotated[int, Field(description="Its exit status.")]
Id = Annotated[
    str, Field(description="An id that another tool returned.", max_length=MAX_NAME_CHARS)
]


class Tools:
    """The SDK runs each call in a thread of its own."""

    def __init__(
        self, project: str | None, clock: Callable[[], float], warn: Callable[[str], object]
    ) -> None:
        self._project, self._clock, self._warn = project, clock, warn
        #: A write is several steps: look for the error, capture it, correct it.
        self._writing = threading.Lock()

    def search_lessons(
        self,
        query: Annotated[
            str, Field(description="A few words of an error, command or tool.", max_length=1000)
        ],
        limit: Annotated[int, Field(description="The most to return.", ge=1, le=10)] = 5,
        folder: Folder = "",
        project: ProjectName = "",
    ) -> Lessons:
        """Search this project's past errors for those with a known fix."""
        origin, now = self._origin(folder, project), self._clock()
        with self._current_store(origin, now) as database:
            answers = consulting.search(database, origin, query, limit, now)
        return Lessons(lessons=list(filter(None, map(lesson_of, answers))))

    def look_up_error(
        self,
        command: Command,
        output: Output,
        exit_code: ExitCode = 1,
        folder: Folder = "",
        project: ProjectName = "",
    ) -> LookedUp:
        """Find what fixed this exact error before. Use it when a command fails and the cause is
        not plain. It stores nothing."""
        origin, now = self._origin(folder, project), self._clock()
        step = shell_step(command, output, exit_code, _checked(folder))
        diagnosis = explain(step, origin)
        if diagnosis.problem is None:
            note = f"No failure: {diagnosis.reason}."
            return LookedUp(failure=False, id=None, lesson=None, note=note)
        with self._current_store(origin, now) as database:
            answer = consulting.look_up(database, origin, diagnosis, step.cwd, now)
        return LookedUp(
            failure=True,
            id=answer.id,
            lesson=lesson_of(answer),
            note=None if answer.hint else "No fix is known. If you find one, record_correction.",
        )

    def get_briefing(
        self,
        context: Context,
        task: Annotated[str, Field(description="What you are about to do, in a sentence or two.")],
        work_type: Annotated[
            str, Field(description="Such as code_review, infrastructure or security_audit.")
        ] = "",
        folder: Folder = "",
        project: ProjectName = "",
    ) -> Briefing:
        """Get the lessons that bear on a task, before you start it. At most five."""
        origin, now = self._origin(folder, project, context), self._clock()
        self._refresh(origin, now)
        found = brief(origin, task, now, work_type=work_type)
        lessons = [BriefedLesson(id=one.id, confidence=one.confidence) for one in found.lessons]
        return Briefing(text=found.text, lessons=lessons)

    def record_correction(
        self,
        context: Context,
        correction: Annotated[
            str, Field(description="The command or change that fixed it: 450 characters at most.")
        ],
        id: Id = "",
        command: Command = "",
        output: Output = "",
        exit_code: ExitCode = 1,
        folder: Folder = "",
        project: ProjectName = "",
    ) -> Recorded:
        """Record what fixes an error, only after you have seen it work. Give the error's id, or
        else its command and output. Later agents get it as an unchecked note until it is seen to
        work again. Don't record a guess, a way to hide the error, or a way round a guard."""
        about = _about(id, command, output, exit_code, folder)
        origin = self._origin(folder, project, context)
        with self._writing, closing(Database()) as database:
            done = claiming.claim_fix(database, origin, about, correction, self._clock())
        return _recorded(done)

    def report_wrong_lesson(
        self,
        context: Context,
        reason: Annotated[str, Field(description="What you tried, and what happened.")],
        id: Id = "",
        command: Command = "",
        output: Output = "",
        exit_code: ExitCode = 1,
        folder: Folder = "",
        project: ProjectName = "",
    ) -> Recorded:
        """Report that you followed a lesson and it did not work. Give its id, or else the error's
        command and output. It is silenced for that error until it is seen to work again. A
        person's correction can't be reported: tell the user."""
        about = _about(id, command, output, exit_code, folder)
        origin = self._origin(folder, project, context)
        with self._writing, closing(Database()) as database:
            done = claiming.report_wrong(database, origin, about, reason, self._clock())
        return _recorded(done)

    def _origin(self, folder: str, project: str, context: Context | None = None) -> Origin:
        found = origin_here(clean(project).strip() or self._project, _checked(folder))
        return Origin(
            found.project, found.settings, found.home, _client(context) if context else ""
        )

    def _refresh(self, origin: Origin, now: float) -> None:
        if origin.settings.enabled:
            for warning in refresh_snapshot(now, [origin.project.root]):
                self._warn(warning)

    @contextmanager
    def _current_store(self, origin: Origin, now: float) -> Iterator[Database]:
        self._refresh(origin, now)
        with closing(Database()) as database:
            yield database


def _about(given_id: str, command: str, output: str, exit_code: int, folder: str) -> str | Step:
    if given_id.strip():
        return given_id.strip()
    if not clean(command).strip():
        raise InputError("give the error's id, or else its command and output.")
    return shell_step(command, output, exit_code, _checked(folder))


def _checked(folder: str) -> str:
    folder = os.path.expanduser(clean(folder))
    if folder and not (os.path.isabs(folder) and os.path.isdir(folder)):
        raise InputError("folder is not the absolute path of a folder on this machine.")
    return folder and os.path.normpath(folder)


def _client(context: Context) -> str:
    """Codex and Gemini CLI give the names that we know them by, and a suffix."""
    given = context.request_context.session.client_params
    name = clean(given.client_info.name).removesuffix("-mcp-client") if given else ""
    return shorten(name, MAX_NAME_CHARS) or "mcp"


def _recorded(done: claiming.Claimed) -> Recorded:
    hint = done.hint.text if done.hint else None
    return Recorded(id=done.id, recorded=done.text, next_hint=hint, notes=done.warnings)
