"""Brief from a server's snapshot, and keep that fresh without keeping callers waiting."""

from __future__ import annotations

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain

import msgspec
from sqlalchemy import Connection

from oncebitten import config
from oncebitten.core.errors import OncebittenError
from oncebitten.core.files import home_folder, make_folder
from oncebitten.core.project import Project
from oncebitten.curation.cycle import is_anything_due
from oncebitten.lessons import learnings
from oncebitten.lessons.briefings import Briefer, Briefing
from oncebitten.lessons.lookup import PROJECTS_KEY, Source, project_id_in
from oncebitten.lessons.synthesis import refresh
from oncebitten.store import projects, snapshot, snapshot_rows, snapshot_writer
from oncebitten.store.captures.folders import project_named
from oncebitten.store.database import Database
from oncebitten.store.snapshot_copies import catch_up

#: Up to this size a store is synthesized before a write is answered, so its writer sees it at once…
_SMALL_STORE = 2000
#: …unless that has lately taken more than this long in all.
_ALLOWANCE_S = 5.0
#: Synthesis gets this share of the time.
_SHARE = 0.1
_TICK_S = 0.5
_SCHEDULE_S = 60.0
_UPKEEP = "oncebitten.fleet.server.upkeep"
_log = logging.getLogger("oncebitten")


class ServedSnapshot:
    """Safe to use from many threads."""

    def __init__(self, database: Database, clock: Callable[[], float]) -> None:
        self._database, self._clock, self._home = database, clock, home_folder()
        # The last server may have been killed between a write and its synthesis.
        self._is_behind, self._is_small = True, True
        self._credit_s, self._credited_at = _ALLOWANCE_S, time.monotonic()
        self._synthesizing = threading.Lock()
        self._stopping = threading.Event()
        self._keeper = threading.Thread(target=self._keep_up, daemon=True)

    def start(self) -> None:
        make_folder(self._home)
        self._catch_up()
        self.note_write(self._clock())
        self._keeper.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._keeper.is_alive():
            self._keeper.join(10 * _TICK_S)

    def note_write(self, now: float) -> None:
        """Synthesize now if the store is small, else leave it to the background. Never raises."""
        self._is_behind = True
        if not (self._is_small and self._has_credit()):
            return
        with self._synthesizing, suppress(OncebittenError):
            with self._database.read() as connection:
                self._is_small = not learnings.has_more_than(connection, _SMALL_STORE)
            if self._is_small and self._is_behind:
                self._synthesize(lambda: refresh(self._database, now))

    def brief(
        self, project_name: str, task: str, agent: str, work_type: str, now: float
    ) -> Briefing:
        """Raises InputError for a name that several projects have."""
        self._catch_up()
        project = project_named(project_name)
        with snapshot.Snapshot(self._home, loads=msgspec.json.decode) as known:
            project_id = project_id_in(known.get, project) or self._stored_id(project)
            source, settings = Source(known.get, project_id), config.load("", self._home)
            briefer = Briefer(source, None, settings, now, is_local=False)
            return briefer.for_task(task, agent, work_type)

    def table(self, since: str, project_ids: list[int] | None) -> Iterator[bytes]:
        """The changes since a version or else all, of some projects or else all.

        The first piece holds the version. There is none until there is a snapshot.
        """
        if since or project_ids is not None:
            with self._database.read() as connection:
                if pieces := _from_rows(connection, since, project_ids):
                    return pieces
        self._catch_up()
        return snapshot_writer.in_one_table(self._home, "snapshot")

    def _stored_id(self, project: Project) -> int | None:
        with self._database.read() as connection:
            return projects.find(connection, project)

    def _catch_up(self) -> None:
        """Update the local snapshot.

        A large one is slow to copy, so the background thread does it.
        """
        if self._is_small or threading.current_thread() is self._keeper:
            catch_up(self._database)

    def _has_credit(self) -> bool:
        earned_s = (time.monotonic() - self._credited_at) * _SHARE
        return self._credit_s + earned_s > 0

    def _synthesize(self, run: Callable[[], object]) -> None:
        began = time.monotonic()
        credit_s = min(_ALLOWANCE_S, self._credit_s + (began - self._credited_at) * _SHARE)
        self._is_behind = False
        try:
            run()
        except BaseException:
            self._is_behind = True
            raise
        finally:
            self._credited_at = time.monotonic()
            self._credit_s = credit_s - (self._credited_at - began)

    def _keep_up(self) -> None:
        next_look = time.monotonic() + _SCHEDULE_S
        while not self._stopping.wait(_TICK_S):
            try:
                self._catch_up()
                if self._is_behind and self._has_credit() and not self._synthesizing.locked():
                    self._synthesize(lambda: self._run("synthesize"))
                if time.monotonic() > next_look:
                    next_look = time.monotonic() + _SCHEDULE_S
                    if self._is_small:  # a large one is copied by the process that synthesizes
                        self._database.roll_backup()
                    if is_anything_due(self._database, self._clock()):
                        self._run("schedule")
            except (OncebittenError, OSError) as error:
                _log.warning("upkeep failed: %s", " ".join(str(error).split()))
                self._stopping.wait(10 * _TICK_S)

    def _run(self, job: str) -> None:
        """Run an upkeep job in a subprocess, which takes neither this one's memory nor its GIL."""
        command = [sys.executable, "-P", "-m", _UPKEEP, job, repr(self._clock())]
        environment = os.environ | {"ONCEBITTEN_HOME": self._home}
        with subprocess.Popen(
            command, cwd=self._home, env=environment, stdin=subprocess.PIPE
        ) as child:
            while child.poll() is None and not self._stopping.wait(_TICK_S / 5):
                pass
        if child.returncode and not self._stopping.is_set():
            raise OncebittenError(f"`{job}` ended with status {child.returncode}.")


def _from_rows(
    connection: Connection, since: str, project_ids: list[int] | None
) -> Iterator[bytes] | None:
    """None where the server's own file is the answer."""
    if not (version := snapshot_rows.latest_version(connection)):
        return iter(())
    about: dict[str, object] = {snapshot.BASE_KEY: since}
    entries = snapshot_rows.changes_since(connection, since, project_ids)
    if entries is None:
        if project_ids is None:
            return None
        about = {PROJECTS_KEY: project_ids}
        entries = snapshot_rows.all_entries(connection, project_ids)
    pieces = snapshot_writer.table_of(chain(snapshot_writer.encoded(about), entries), version)
    return chain([next(pieces)], pieces)  # the rows are read for the first
