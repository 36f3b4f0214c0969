"""Brief from a server's snapshot, and hand it to hosts."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, partial
from itertools import chain
from typing import Any

import msgspec
from sqlalchemy import Connection
from starlette.concurrency import run_in_threadpool

from oncebitten import config
from oncebitten.core.files import home_folder
from oncebitten.core.project import Project
from oncebitten.fleet.server.upkeep import Upkeep
from oncebitten.lessons.briefings import Briefer, Briefing
from oncebitten.lessons.lookup import PROJECTS_KEY, Source, project_id_in
from oncebitten.store import projects, snapshot, snapshot_rows, snapshot_writer
from oncebitten.store.captures.folders import project_named
from oncebitten.store.database import Database
from oncebitten.store.snapshot_copies import catch_up

_MAX_CACHED_BYTES = 10 << 20
_ENTRY_BYTES = 250


class _CheckedEntries:
    """Most of a briefing's time would go on checking and decoding the same buckets.

    An entry's JSON is kept under a hash of its bucket's bytes, so it lasts until just those change.
    """

    def __init__(self) -> None:
        self._texts: dict[tuple[str, int], bytes] = {}
        self._bytes = 0

    def get(self, known: snapshot.Snapshot, key: str) -> Any:
        for table in (known.changes, known.base) if known.is_changed() else (known.base,):
            if table.file >= 0 and (text := self._text_in(table, key)):
                return msgspec.json.decode(text)
        return None

    def _text_in(self, table: snapshot.Table, key: str) -> bytes:
        block = table.block_of(key)
        if (text := self._texts.get(mark := (key, hash(block)))) is None:
            if self._bytes > _MAX_CACHED_BYTES:  # what is common soon comes back
                self._texts, self._bytes = {}, 0
            bucket = table.decoded(block, snapshot_writer.raw_bucket)
            text = self._texts[mark] = bytes(bucket.get(key, b""))
            self._bytes += _ENTRY_BYTES + len(key) + len(text)
        return text


class ServedSnapshot:
    def __init__(self, database: Database, upkeep: Upkeep) -> None:
        self._database, self._upkeep, self._home = database, upkeep, home_folder()
        self._entries = _CheckedEntries()

    async def brief(
        self, project_name: str, task: str, agent: str, work_type: str, now: float
    ) -> Briefing:
        """Raises InputError for a name that several projects have.

        The file is read in the event loop: threads would pass the GIL around at each look-up.
        """
        if self._is_kept_current():
            await run_in_threadpool(catch_up, self._database)
        project = project_named(project_name)
        with snapshot.Snapshot(self._home, loads=msgspec.json.decode) as known:
            get = cache(partial(self._entries.get, known))
            project_id = project_id_in(get, project)
            project_id = project_id or await run_in_threadpool(self._stored_id, project)
            source, settings = Source(get, project_id), config.load("", self._home)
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
        if self._is_kept_current():
            catch_up(self._database)
        return snapshot_writer.in_one_table(self._home, "snapshot")

    def _stored_id(self, project: Project) -> int | None:
        with self._database.read() as connection:
            return projects.find(connection, project)

    def _is_kept_current(self) -> bool:
        """Whether to catch up before each answer. A large store leaves that to its upkeep."""
        return self._upkeep.is_small and self._database.is_shared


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
