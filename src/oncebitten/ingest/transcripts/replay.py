"""Learn history into a temporary store, to see what would have been advised along the way."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from oncebitten.config.origin import agent_name
from oncebitten.core.failure import Failure
from oncebitten.core.files import home_folder
from oncebitten.core.project import Project
from oncebitten.core.skipped import Skipped
from oncebitten.ingest.costs.prices import Prices
from oncebitten.ingest.feedback import Feedback
from oncebitten.ingest.intake import ingest
from oncebitten.ingest.transcripts.learn import Learned, store_session
from oncebitten.ingest.transcripts.reader import ReadSession, read_files, size_of
from oncebitten.lessons.briefings import Briefing, briefing_for
from oncebitten.lessons.entries import Entries
from oncebitten.lessons.gate import FailedCall
from oncebitten.lessons.hints import hint_from
from oncebitten.lessons.lookup import Source
from oncebitten.lessons.synthesis import rescore, take_scope
from oncebitten.store import database, projects


@dataclass(frozen=True, slots=True)
class Replayed:
    """One real failure, and the hint that earlier sessions would have given it."""

    failure: Failure
    hint: str | None
    #: This session's first meeting with an error that an earlier session had met.
    is_repeat: bool
    #: Its session's briefing held its pattern.
    is_briefed: bool


@dataclass(frozen=True, slots=True)
class ReplayedSession:
    path: str
    id: str
    project: str
    #: None for a sub-agent or a copy, which have no first prompt of their own.
    briefing: Briefing | None
    failures: list[Replayed]


def replay(
    files: Sequence[Path],
    now: float,
    project: str | None = None,
    on_progress: Callable[[int], object] = lambda _bytes: None,
    workers: int = 1,
) -> Iterator[ReplayedSession | Skipped]:
    """With `project`, all sessions count as that project's; without, each as its own."""
    sessions: list[ReadSession] = []
    for file, items in read_files(files, now, workers):
        for item in items:
            if isinstance(item, Skipped):
                yield item
            else:
                sessions.append(item)
        on_progress(size_of(file))
    sessions.sort(key=lambda read: (read.analysis.first_call_at, len(read.analysis.call_ids)))
    with database.scratch() as connection:
        replayer = _Replayer(connection, now)
        for read in sessions:
            yield replayer.play(read, Project.named(project) if project else read.project)


class _Replayer:
    """Asks what the hook would ask, and then stores the session as `learn` does."""

    def __init__(self, connection: Connection, now: float) -> None:
        self._connection, self._now = connection, now
        self._snapshot, self._feedback = Entries(), Feedback(with_fleet=False)
        self._prices = Prices(home_folder())
        self._calls: set[str] = set()
        self._failures: set[str] = set()
        #: Each a project's id and a fingerprint.
        self._errors: set[tuple[int, str]] = set()

    def play(self, read: ReadSession, project: Project) -> ReplayedSession:
        analysis, session, connection = read.analysis, read.analysis.session, self._connection
        project_id, at = projects.ensure(connection, project), analysis.first_call_at
        scope = take_scope(connection)
        if scope.fingerprints != frozenset():
            self._snapshot.swap(scope, rescore(connection, scope, at))
        calls = {one for ids in analysis.call_ids for one in ids}
        briefing = None
        if not session.parent_id and not (calls and calls <= self._calls):
            agent = agent_name(session.client)
            briefing = briefing_for(self._snapshot.get, project_id, session.task, agent, "", at)
        briefed = {one.fingerprint for one in briefing.lessons} if briefing else set()
        source, rows, met_here = Source(self._snapshot.get, project_id), [], set()
        for failure in analysis.failures:
            if failure.id not in self._failures:
                error = project_id, failure.problem.fingerprint
                hint = hint_from(source, None, (), FailedCall.stored(failure), failure.at)
                is_repeat = error in self._errors and error not in met_here
                text = hint.text if hint else None
                rows.append(Replayed(failure, text, is_repeat, error[1] in briefed))
                met_here.add(error)
        self._calls |= calls
        self._errors |= met_here
        self._failures.update(row.failure.id for row in rows)
        with ingest(connection, self._now, prices=self._prices) as intake:
            store_session(intake, read, project, "", Learned(), self._feedback)
        return ReplayedSession(read.path, session.id, project.name, briefing, rows)
