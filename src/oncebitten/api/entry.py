"""The object through which the API is used."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from oncebitten.api.results import Briefing, Capture, Hint, Learned
from oncebitten.api.scope import (
    Scope,
    StrPath,
    as_briefing,
    as_hint,
    as_learned,
    checked_name,
    faults_in_words,
)
from oncebitten.api.session import Session
from oncebitten.browse.explain import explain
from oncebitten.core.errors import InputError
from oncebitten.ingest.captures.live import capture_failure, find_hint
from oncebitten.ingest.transcripts.learn import learn
from oncebitten.ingest.transcripts.reader import find_files
from oncebitten.store.database import Database


class Oncebitten:
    """One agent's access to one project's lessons. It holds nothing open; threads may share it.

    The store is the one that the command uses: `ONCEBITTEN_HOME` and `ONCEBITTEN_DATABASE_URL`
    choose it, for the whole process. A fault of it, or of the settings, raises `OncebittenError`.

    Args:
        folder: Where the agent works, by default the working directory. It picks the project and
            its settings, and relative paths start from it.
        project: The project's name, if it is not the folder's. Its own settings hold only if it
            ran `init`. The folder's redaction holds too.
        agent: The agent's name. The default is `ONCEBITTEN_AGENT`, else `python`.
        clock: Gives the time, in Unix seconds.
    """

    def __init__(
        self,
        *,
        folder: StrPath | None = None,
        project: str | None = None,
        agent: str | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        with faults_in_words():
            place = os.path.abspath(folder or os.curdir)
        agent = "" if agent is None else checked_name("agent", agent)
        project = None if project is None else checked_name("project", project)
        self._scope = Scope(place, project, agent, clock)

    def session(self, task: str = "", *, work_type: str = "", id: str | None = None) -> Session:
        """Begin one run of the agent, whose fixes are learned when it is closed.

        The id is random unless one is given, as it may be to carry on an earlier session.
        """
        session_id = os.urandom(16).hex() if id is None else checked_name("id", id)
        return Session(self._scope, session_id, task, work_type)

    def capture(
        self,
        command: str,
        *,
        output: str | bytes,
        exit_code: int | None,
        folder: StrPath | None = None,
        session_id: str | None = None,
    ) -> Capture | None:
        """Store a failure as a file, and find its hint. It never opens the database.

        None if it is no real failure, or the settings leave it out. Where several parts of a
        chain failed, each is stored and the last is returned. The arguments are those of
        `Session.record`. This alone learns no fix: that takes a session, a transcript or
        `oncebitten correct`.
        """
        session_id = "" if session_id is None else checked_name("session_id", session_id)
        step = self._scope.step(command, output, exit_code, folder)
        with faults_in_words():
            origin = self._scope.origin(session_id, step.cwd)
            found = capture_failure(step, origin, self._scope.clock())
        if not found:
            return None
        last = found[-1]
        return Capture(
            id=last.capture.id,
            command=last.capture.command,
            fingerprint=last.capture.fingerprint,
            path=Path(last.path),
            hint=as_hint(last.hint, last.capture.fingerprint),
        )

    def hint(
        self,
        command: str,
        *,
        output: str | bytes,
        exit_code: int | None,
        folder: StrPath | None = None,
    ) -> Hint | None:
        """The fix that is known for a failure. It stores nothing, and never opens the database.

        The arguments are those of `Session.record`.
        """
        step = self._scope.step(command, output, exit_code, folder)
        with faults_in_words():
            origin = self._scope.origin(folder=step.cwd)
            diagnosis = explain(step, origin)
            if diagnosis.problem is None:
                return None
            found = find_hint(diagnosis, origin, step.cwd, self._scope.clock())
        return as_hint(found, diagnosis.problem.fingerprint)

    def brief(self, task: str, *, work_type: str = "") -> Briefing:
        """The lessons that bear on a task: at most five, in 500 tokens.

        `work_type` favours the errors of `code_review`, `infrastructure` or `security_audit`.
        Unlike `Session.brief`, it does not record that they were told.
        """
        scope = self._scope
        with faults_in_words():
            return as_briefing(scope.briefing(scope.origin(), task, work_type, scope.clock()))

    def learn(self, *transcripts: StrPath) -> Learned:
        """Take in the captures, and these transcripts of supported clients, or folders of them.

        Each session goes to the project in which it ran, unless `project` was given. Unlike the
        command, with no path it reads no client's history.
        """
        scope = self._scope
        if not all(map(os.fspath, transcripts)):
            raise InputError("a transcript's path is empty.\nNothing was read.")
        paths = [Path(scope.path(one)) for one in transcripts]
        with faults_in_words(), closing(Database()) as database:
            own = scope.origin().project
            learned = learn(
                database,
                find_files(paths) if paths else [],
                scope.clock(),
                own if scope.project else None,
                agent=scope.agent,
                roots=[own.root],
            )
        return as_learned(learned)
