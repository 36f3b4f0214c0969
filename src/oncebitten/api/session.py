"""One run of an agent that keeps no transcript of a supported kind."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Self

from oncebitten.api.results import Briefing, Hint, Learned
from oncebitten.api.scope import (
    Scope,
    StrPath,
    as_briefing,
    as_hint,
    as_learned,
    faults_in_words,
    log,
)
from oncebitten.core.errors import InputError, OncebittenError
from oncebitten.core.step import Step
from oncebitten.ingest.once_per_session import note_briefing, note_start
from oncebitten.ingest.transcripts.recorder import Recording
from oncebitten.store.database import Database


class Session:
    """Tell it every command, in order, and it learns what fixed the ones that failed.

    `Oncebitten.session` makes one. Use it in a `with`, or close it. Threads may share it. Failures
    are written at once, but other calls stay in memory until it is closed, so a process that is
    killed loses its fixes.

    It never stops the agent: a fault of the store is a warning to the logger `oncebitten`, also at
    the end of the `with`. Only a call of `close` raises one.
    """

    def __init__(self, scope: Scope, session_id: str, task: str, work_type: str) -> None:
        self._scope, self._id, self._task, self._work_type = scope, session_id, task, work_type
        self._lock = threading.Lock()
        self._learned: Learned | None = None
        with faults_in_words():
            origin = scope.origin(session_id)
        self._recording = Recording(origin, scope.folder, task, work_type, scope.clock())
        if origin.settings.enabled:
            with self._while_open():
                note_start(origin, scope.clock())

    @property
    def id(self) -> str:
        """What `Oncebitten.session` takes to carry this session on."""
        return self._id

    def brief(self) -> Briefing:
        """The lessons that bear on the task. They are recorded as told, to be judged later."""
        briefing = Briefing(text="", tokens=0, lessons=())
        with self._while_open():
            origin, now = self._scope.origin(self._id), self._scope.clock()
            found = self._scope.briefing(origin, self._task, self._work_type, now)
            briefing = as_briefing(found)
            note_briefing(origin, found, now)
        return briefing

    def record(
        self,
        command: str,
        *,
        output: str | bytes,
        exit_code: int | None,
        folder: StrPath | None = None,
    ) -> Hint | None:
        """Note a shell command that has ended, well or badly. `folder` is where it started.

        A failure is captured at once. Its hint is returned, once per error and session: give the
        hint's `text` to your model with the output. `output` is stdout and stderr together. An
        exit code of None means that the end is unknown, as after a timeout.
        """
        step = self._scope.step(command, output, exit_code, folder)
        with self._while_open():
            origin = self._scope.origin(self._id, step.cwd)
            if told := self._recording.add_command(step, origin, self._scope.clock()):
                return as_hint(told.hint, told.capture.fingerprint)
        return None

    def record_edit(self, *paths: StrPath) -> None:
        """Note that files were changed, so that no command gets the credit for what that fixed."""
        changed = tuple(map(self._scope.path, paths))
        step = Step(tool="edit", kind="edit", paths=changed, status="ok", cwd=self._scope.folder)
        with self._while_open():
            self._recording.add(step, self._scope.origin(self._id), self._scope.clock())

    def close(self) -> Learned:
        """Learn from the session, so that the next is told its fixes.

        If that raises, nothing is lost and it may be called again. Once it has worked, later
        calls give the same result.
        """
        with self._lock, faults_in_words():
            if self._learned is None:
                with closing(Database()) as database:
                    origin, now = self._scope.origin(self._id), self._scope.clock()
                    self._learned = as_learned(self._recording.learn(database, origin, now))
            return self._learned

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        try:
            self.close()
        except OncebittenError as error:
            log.warning("the session's fixes were not learned: %s", error)

    @contextmanager
    def _while_open(self) -> Iterator[None]:
        with self._lock:
            if self._learned is not None:
                raise InputError("the session is closed.\nBegin another.")
            try:
                with faults_in_words():
                    yield
            except OncebittenError as error:
                log.warning("%s", error)
