"""The executor's reads and writes of the store. A fault in one holds up no task."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from oncebitten import config
from oncebitten.config.origin import Origin
from oncebitten.config.project_settings import origin_without_database
from oncebitten.core.errors import InputError, OncebittenError, in_words
from oncebitten.core.project import Project
from oncebitten.curation.sync_reports import sync
from oncebitten.fixes.analysis import Analysis
from oncebitten.fleet.executor.plan import Plan
from oncebitten.fleet.sync.exchange import exchange
from oncebitten.fleet.task import Task, UnfitError
from oncebitten.ingest.captures.index import index_records, take_in_captures
from oncebitten.ingest.feedback import Feedback
from oncebitten.ingest.intake import ingest
from oncebitten.ingest.transcripts.learn import Learned, store_session
from oncebitten.ingest.transcripts.reader import ReadSession
from oncebitten.lessons.briefings import Briefing, brief
from oncebitten.redact import DEFAULT
from oncebitten.store.captures.folders import project_named, resolved
from oncebitten.store.database import Database

#: Stored in place of a session's transcript path.
SOURCE = "(the agent's output)"
#: How often the whole outbox is scanned for reports left by a dead executor or a fault.
_SWEEP_S = 60


class Memory:
    def __init__(
        self, database: Database, plan: Plan, outbox: str, warn: Callable[[str], None]
    ) -> None:
        self._database, self._plan, self._outbox, self._warn = database, plan, outbox, warn
        self._unsynced: list[str] = []
        self._sweep_at = 0.0

    def origin(self, task: Task) -> tuple[Origin, str]:
        """Return the task's origin, and the project name to put in its report."""
        name = DEFAULT.text(task.project) or self._plan.project
        origin = origin_without_database(name, str(Path.cwd()))
        called = name or origin.project.name
        try:
            found = resolved(self._database, project_named(called))
        except InputError:
            if name:
                raise UnfitError("several projects have its project's name") from None
            called = origin.project.key.partition(":")[2]
        except OncebittenError:
            pass  # the snapshot knows a project by its name too
        else:
            if origin.project.key.startswith("name:"):
                root, own = found.root if _is_here(found) else "", project_named(None).root
                origin.project = found
                settings = config.load_at(str(Path.cwd()), root, origin.home, also=own)
                settings.enabled &= origin.settings.enabled
                origin.settings = settings
        origin.agent = self._plan.agent
        return origin, called

    def brief(self, origin: Origin, task: Task, now: float) -> Briefing:
        with self._in_warnings():
            take_in_captures(self._database, now)
        self._exchange(now, origin.project)
        if origin.settings.enabled and origin.settings.options.get("briefing.enabled", True):
            with self._in_warnings():
                return brief(origin, task.task, now, work_type=task.work_type)
        return Briefing()

    def learn(self, origin: Origin, analyses: Sequence[Analysis], now: float) -> None:
        """Store the calls from a client's output like a transcript's, to judge its briefing."""
        with self._in_warnings():
            index_records(self._database)
            with self._database.write() as connection, ingest(connection, now) as intake:
                for analysis in analyses:
                    read = ReadSession(SOURCE, origin.project, analysis)
                    store_session(
                        intake,
                        read,
                        origin.project,
                        origin.agent,
                        Learned(),
                        Feedback(is_for_few=True),
                    )

    def expect(self, report: str) -> None:
        self._unsynced.append(report)

    def sync(self, now: float, *, only_if_due: bool = False) -> None:
        is_due = time.monotonic() >= self._sweep_at
        if not is_due and (only_if_due or not self._unsynced):
            return
        paths = [Path(one) for one in ([self._outbox] if is_due else self._unsynced)]
        if is_due:
            self._sweep_at = time.monotonic() + _SWEEP_S
        with self._in_warnings():
            done = sync(self._database, [path for path in paths if path.exists()], now)
            self._unsynced.clear()
            for path, message in done.warnings:
                self._warn(f"{path}: {message}" if path else message)
        self._exchange(now)

    def _exchange(self, now: float, project: Project | None = None) -> None:
        with self._in_warnings():
            for warning in exchange(self._database, now, also=project).warnings:
                self._warn(str(warning))

    @contextmanager
    def _in_warnings(self) -> Iterator[None]:
        try:
            yield
        except OncebittenError as error:
            self._warn(str(error))
        except Exception as error:
            self._warn(f"the store could not be used: {in_words(error)}")


def _is_here(project: Project) -> bool:
    return Path(project.root).is_absolute() and Path(project.root).is_dir()
