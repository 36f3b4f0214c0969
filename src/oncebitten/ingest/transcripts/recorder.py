"""A session that is told its steps as they happen, in place of reading them from a transcript."""

from __future__ import annotations

import os
from copy import copy
from dataclasses import replace

from oncebitten.config.origin import Origin
from oncebitten.core.session import Session, Thresholds
from oncebitten.core.step import Step
from oncebitten.fixes.actions import Action
from oncebitten.fixes.analysis import MarkedAction, analyse
from oncebitten.ingest.captures.index import index_captures
from oncebitten.ingest.captures.live import Captured, capture_failure
from oncebitten.ingest.feedback import Feedback
from oncebitten.ingest.intake import ingest
from oncebitten.ingest.once_per_session import tell_hint
from oncebitten.ingest.transcripts.learn import Learned, store_session
from oncebitten.ingest.transcripts.reader import ReadSession
from oncebitten.lessons.synthesis import refresh
from oncebitten.redact import Redactor
from oncebitten.store.captures.folders import resolved
from oncebitten.store.database import Database

#: Stands where a stored session names its transcript.
SOURCE = "(Python API)"


class Recording:
    """Its steps stay in memory: only failures are written before `learn`."""

    def __init__(self, origin: Origin, folder: str, task: str, work_type: str, now: float) -> None:
        self._session = Session(
            origin.client, origin.session_id, cwd=folder, task=task, started_at=now
        )
        self._work_type = work_type
        self._actions: list[Action] = []

    def add(self, step: Step, origin: Origin, now: float) -> None:
        # Random, so that the calls of a session that is carried on are not taken for copies.
        step.call_id, step.at = os.urandom(16).hex(), now
        if step.kind == "edit":  # its text is not known, so no two may pass for a loop
            step.input = {"call": step.call_id}
        settings = origin.settings
        if not settings.enabled:
            return
        action = MarkedAction(copy(step), Redactor.of(settings))
        action.ignore_if(settings.ignores)
        self._actions.append(action)

    def add_command(self, step: Step, origin: Origin, now: float) -> Captured | None:
        """Capture it too if it failed, and give the capture whose hint is to be told."""
        self.add(step, origin, now)
        found = capture_failure(step, origin, now)
        return next((one for one in found if tell_hint(origin, one, now)), None)

    def learn(self, database: Database, origin: Origin, now: float) -> Learned:
        """Store it as `learn` stores a transcript's session."""
        if not origin.settings.enabled:
            return Learned()
        redactor = Redactor.of(origin.settings)
        session = replace(self._session, ended_at=now, work_type=redactor.text(self._work_type))
        thresholds = Thresholds.of(origin.settings)
        analysis = analyse(session, self._actions, redactor, now, thresholds)
        learned = Learned(skipped=index_captures(database, now, [origin.project.root]).skipped)
        project = resolved(database, origin.project)
        with database.write() as connection, ingest(connection, now) as intake:
            read = ReadSession(SOURCE, project, analysis)
            store_session(intake, read, project, origin.agent, learned, Feedback(is_for_few=True))
        refresh(database, now)
        return learned
