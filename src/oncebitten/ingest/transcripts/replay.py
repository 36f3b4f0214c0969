"""Learn history into a temporary store, to see what would have been advised along the way."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sqlalchemy import Connection

from oncebitten import config
from oncebitten.config.origin import agent_name
from oncebitten.core import identity
from oncebitten.core.failure import Failure
from oncebitten.core.files import home_folder
from oncebitten.core.project import Project
from oncebitten.core.settings import Settings
from oncebitten.core.skipped import Skipped
from oncebitten.core.text import clean, shorten
from oncebitten.ingest.costs.prices import Prices
from oncebitten.ingest.feedback import Feedback
from oncebitten.ingest.intake import ingest
from oncebitten.ingest.transcripts.learn import Learned, store_session
from oncebitten.ingest.transcripts.reader import ReadSession, read_files, size_of
from oncebitten.lessons.briefings import Briefer, Briefing
from oncebitten.lessons.gate import FailedCall
from oncebitten.lessons.hints import hint_from
from oncebitten.lessons.lookup import Source
from oncebitten.lessons.stops import Guard, reason_of, shell_of
from oncebitten.lessons.synthesis import redo_touched
from oncebitten.lessons.triggers import top_of
from oncebitten.redact import Redactor
from oncebitten.store import database, projects, snapshot_rows, touched

_MAX_SHOWN_CHARS = 400
_NO_FILES = Settings(global_dir="")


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
class Stopped:
    """A call that the guard would have stopped, had it been its session's first for that lesson."""

    call_id: str
    #: Redacted.
    command: str
    reason: str
    #: What it was stopped for: the same for each call of one rule or lesson.
    name: str
    has_failed: bool


@dataclass(frozen=True, slots=True)
class ReplayedSession:
    path: str
    id: str
    project: str
    #: None for a sub-agent or a copy, which have no first prompt of their own.
    briefing: Briefing | None
    failures: list[Replayed]
    stops: list[Stopped]


def replay(
    files: Sequence[Path],
    now: float,
    project: str | None = None,
    on_progress: Callable[[int], object] = lambda _bytes: None,
    workers: int = 1,
    *,
    with_stops: bool = False,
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
        replayer = _Replayer(connection, now, with_stops=with_stops)
        for read in sessions:
            yield replayer.play(read, Project.named(project) if project else read.project)


class _Replayer:
    """Asks what the hook would ask, and then stores the session as `learn` does."""

    def __init__(self, connection: Connection, now: float, *, with_stops: bool) -> None:
        self._connection, self._now, self._with_stops = connection, now, with_stops
        self._feedback = Feedback(with_fleet=False)
        self._prices = Prices(home_folder())
        self._calls: set[str] = set()
        self._failures: set[str] = set()
        #: Each a project's id and a fingerprint.
        self._errors: set[tuple[int, str]] = set()

    def play(self, read: ReadSession, project: Project) -> ReplayedSession:
        analysis, session, connection = read.analysis, read.analysis.session, self._connection
        project_id, at = projects.ensure(connection, project), analysis.first_call_at
        if touched.has_any(connection):
            redo_touched(connection, at)
        calls = {one for ids in analysis.call_ids for one in ids}
        source, briefing = Source(partial(snapshot_rows.get, connection), project_id), None
        if not session.parent_id and not (calls and calls <= self._calls):
            agent = agent_name(session.client)
            briefing = Briefer(source, None, _NO_FILES, at).for_task(session.task, agent, "")
        briefed = {gist for one in briefing.lessons for gist in one.gists} if briefing else set()
        rows, met_here = [], set()
        stops = list(self._stops(read, project, source)) if self._with_stops else []
        for failure in analysis.failures:
            if failure.id not in self._failures:
                error = project_id, failure.problem.fingerprint
                hint = hint_from(source, None, (), FailedCall.stored(failure), failure.at)
                is_repeat = error in self._errors and error not in met_here
                text = hint.text if hint else None
                remedy = hint and hint.lesson and hint.lesson.remedy
                is_briefed = error[1] in briefed or bool(remedy and remedy.cause in briefed)
                rows.append(Replayed(failure, text, is_repeat, is_briefed))
                met_here.add(error)
        self._calls |= calls
        self._errors |= met_here
        self._failures.update(row.failure.id for row in rows)
        with ingest(connection, self._now, prices=self._prices) as intake:
            store_session(intake, read, project, "", Learned(), self._feedback)
        return ReplayedSession(read.path, session.id, project.name, briefing, rows, stops)

    def _stops(self, read: ReadSession, project: Project, source: Source) -> Iterator[Stopped]:
        analysis = read.analysis
        guard = Guard(source, None, _NO_FILES, analysis.first_call_at)
        top = top_of(analysis.session.cwd, project.root)
        for run in analysis.executed:
            shell = shell_of(analysis.session.client, run.shell_tool)
            is_new = identity.call_id(analysis.session, run.call_id) not in self._calls
            if (
                run.shell_tool
                and is_new
                and (stops := guard.stops(run.text + run.rest, run.cwd, top, shell))
            ):
                redactor = Redactor.of(
                    config.load_at(analysis.session.cwd, read.project.root, home_folder())
                )
                command = shorten(redactor.command(clean(run.text + run.rest)), _MAX_SHOWN_CHARS)
                yield Stopped(
                    clean(run.call_id),
                    command,
                    reason_of(stops),
                    stops[0].name,
                    bool(run.fingerprint),
                )
