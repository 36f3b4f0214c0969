"""Open the database, bring it up to date, and put its faults into words.

Nothing that is set on a PostgreSQL connection outlasts its transaction: behind a pooler such as
PgBouncer, the next one may run on another connection.

Lock          Held by                         On PostgreSQL            On SQLite
write         Whatever adds or removes rows   Advisory; writers with   The database's own
                                              claims share it
claim         See `store.claims`              Advisory                 None
derive        A synthesis                     On a table; blocks no    The write lock
                                              reader or writer
job           A cycle, a sweep, the           Advisory                 A file beside the
              schedule; a second gives up                              database

SQLite's further locks are in `store.sqlite_file`.
"""

from __future__ import annotations

import json
import os
import re
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from threading import RLock
from typing import Any, TypeVar, cast

import msgspec
from sqlalchemy import URL, Connection, Table, create_engine, event, inspect, make_url, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.pool import NullPool, StaticPool

from oncebitten.core.durable_files import flush, locked
from oncebitten.core.environment import how_to_add
from oncebitten.core.errors import InputError, OncebittenError
from oncebitten.core.files import database_file
from oncebitten.store import bulk_rows, outbox
from oncebitten.store.database_faults import (
    DamagedError,
    RefusedError,
    check_revision,
    is_lack_of_room,
    stored_json,
    worded,
)
from oncebitten.store.fast import search_index
from oncebitten.store.migrations import REVISION
from oncebitten.store.schema import metadata
from oncebitten.store.sql import in_lists
from oncebitten.store.sqlite_file import admission, backup, read_only, spare

_LOCK_WAIT_S = 60
_WRITE_LOCK = 0x6F6E6365
#: The execution option that holds a transaction's claims: see `store.claims`.
CLAIMED = "claimed"
#: An advisory lock is taken by a SELECT, which would fix the snapshot before the wait. On a second
#: connection, its waiters could take up a whole pool. This mode blocks no read and no write.
_DERIVE_LOCK = "LOCK TABLE alembic_version IN SHARE UPDATE EXCLUSIVE MODE"
#: Settings for synthesis, so that a million learnings need no temporary file and rows are fetched
#: by index.
_FOR_ADDING_UP = ("work_mem = '256MB'", "random_page_cost = 1.1", "jit = off")
_BARE_AT = re.compile(r"://[^:/]*:[^@]*@(?![^?]*\?\w+=)[^@]*@|://[^:/]*:[^@]*@[^?@]*@")
_ENGINE_OPTIONS: dict[str, Any] = {
    "hide_parameters": True,
    "json_serializer": partial(json.dumps, ensure_ascii=False),
    "json_deserializer": partial(stored_json, msgspec.json.decode),
}
_Value = TypeVar("_Value")


def default_url() -> str | URL:
    return os.environ.get("ONCEBITTEN_DATABASE_URL") or url_of(database_file())


def url_of(path: str) -> URL:
    """A SQLite URL, as an object: in text, SQLAlchemy 2.0 leaves a path's ? unescaped."""
    return URL.create("sqlite", database=path)


class Database:
    """A store's database. Nothing is created until the first `read` or `write`."""

    def __init__(self, url: str | URL | None = None, *, lock_wait_s: int = _LOCK_WAIT_S) -> None:
        try:
            parsed = make_url(url := url or default_url())
            if parsed.drivername in ("postgres", "postgresql"):
                parsed = parsed.set(drivername="postgresql+psycopg")
            backend = parsed.get_backend_name()
            is_file = backend == "sqlite" and parsed.database not in (None, "", ":memory:")
            if not is_file and backend != "postgresql":
                raise ArgumentError
            # The rest of a password with a bare @ in it, which every message would then show.
            if not is_file and _BARE_AT.search(str(url)):
                raise ArgumentError
            self._engine = create_engine(
                parsed,
                **_ENGINE_OPTIONS,
                **({} if is_file else _network_options(parsed)),
            )
        except (ArgumentError, ValueError):
            raise InputError(
                "ONCEBITTEN_DATABASE_URL names no SQLite file or PostgreSQL database.\n"
                "Write it as sqlite:///PATH or postgresql://USER:PASSWORD@HOST/NAME, with %40 "
                "for an @ in the password; or unset it."
            ) from None
        except ImportError:
            raise InputError(
                "ONCEBITTEN_DATABASE_URL names PostgreSQL, whose driver is not installed.\n"
                f"{how_to_add('fleet')} Or unset the variable."
            ) from None
        self._file = Path(parsed.database or "") if is_file else None
        self._lock_wait_s = lock_wait_s
        self._is_current = self._has_written = False
        #: The inode of the file that was checked. `doctor` may since have replaced the file.
        self._inode = 0
        #: What is read in place of a file in a read-only folder, and whether it takes writes too.
        self._copy: _Copy | None = None
        self._works_on_copy = False
        #: Other hosts may use it too.
        self.is_shared = not is_file
        #: Where it is, safe to print.
        self.location = str(self._file or parsed.set(query={}).render_as_string())
        if self._file:
            event.listen(self._engine, "connect", partial(_prepare_sqlite, lock_wait_s))
        elif parsed.get_driver_name() == "psycopg":
            # First, because SQLAlchemy's own first query fails on SQL_ASCII.
            check = partial(_require_encoding, self.location)
            event.listen(self._engine, "connect", check, insert=True)

    def exists(self) -> bool:
        return self._file is None or bool(self._copy) or admission.exists(self.location)

    def is_read_only(self) -> bool:
        return bool(self._file) and read_only.is_file_read_only(self.location)

    def work_on_copy(self) -> None:
        """From now on a SQLite file is left alone, and whatever is written is lost at the end."""
        self._works_on_copy = bool(self._file)

    def _copied(self) -> _Copy:
        if not self._copy or not (self._works_on_copy or self._copy.is_current()):
            self._copy = _Copy(self.location, self._lock_wait_s)
        return self._copy

    def check(self) -> None:
        """Raise RefusedError for a store that is to be left as it is, before anything is done."""
        if self.exists():
            try:
                with self._faults_in_words():
                    self._revision()
            except RefusedError:
                raise
            except OncebittenError:
                pass  # whatever needs the database will say

    def flush(self) -> None:
        """Flush commits to disk: on SQLite, a commit alone does not wait for that."""
        if self._file:
            flush(admission.log_of(self.location))

    def close(self) -> None:
        """Flush what was written, update the spare and the backup, and disconnect."""
        if self._file and self._has_written and admission.size_of(self.location):
            self._has_written = False
            self.flush()
            with suppress(OncebittenError, OSError):
                admission.check_not_noted(self.location)  # or it would wait for the rebuild
                with admission.file_lock(self.location), self.read() as connection:
                    spare.keep(self.location, connection)
            self.roll_backup()
        self._engine.dispose()
        if self._copy:
            self._copy.close()
            self._copy = None

    def roll_backup(self) -> None:
        """Renew a SQLite store's backup if that is due. It never raises."""
        if self._file:
            backup.roll(self.location)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with ExitStack() as held:
            held.enter_context(self._faults_in_words())
            yield self._begin_reading(held)

    def _begin_reading(self, held: ExitStack) -> Connection:
        if self._works_on_copy:
            return held.enter_context(self._copied().transaction())
        try:
            self._migrate()
            return held.enter_context(self._transaction(writes=False))
        except (DBAPIError, sqlite3.Error) as error:
            cause = getattr(error, "orig", error)
            if read_only.is_denial(cause) and self.is_read_only():
                return held.enter_context(self._copied().transaction())
            if not self._can_be_read_frozen(cause):
                raise
        frozen = partial(admission.connect, self.location, 0, as_frozen=True)
        engine = create_engine("sqlite://", creator=frozen, poolclass=NullPool, **_ENGINE_OPTIONS)
        return held.enter_context(engine.begin())

    def _can_be_read_frozen(self, cause: BaseException | None) -> bool:
        """Whether to read the file as immutable.

        On a full disk SQLite can't make the index of its log, even for an empty log.
        """
        return (
            not self.is_shared
            and is_lack_of_room(cause)
            and self.exists()
            and not admission.size_of(admission.log_of(self.location))
            and admission.examine(self.location, REVISION, 0, as_frozen=True) == REVISION
        )

    @contextmanager
    def write(self, claimed: frozenset[str] | None = None) -> Iterator[Connection]:
        """A write transaction, which excludes all others. `claimed` is for `store.claims`."""
        with self._faults_in_words():
            if self._works_on_copy:
                with self._copied().transaction() as connection:
                    yield connection
                return
            self._migrate()
            with self._transaction(writes=True, claimed=claimed) as connection:
                yield connection

    @contextmanager
    def derive(self) -> Iterator[Connection]:
        """A transaction with snapshot isolation, for writing tables that no `write` does.

        One runs at a time. On PostgreSQL it does not block the writers.
        """
        if self._file:
            with self.write() as connection:
                yield connection
            return
        with self._faults_in_words():
            self._migrate()
            steady = self._engine.execution_options(isolation_level="REPEATABLE READ")
            with steady.begin() as connection:
                connection.exec_driver_sql(_DERIVE_LOCK)
                for setting in _FOR_ADDING_UP:
                    connection.exec_driver_sql(f"SET LOCAL {setting}")
                yield connection

    @contextmanager
    def alone(self, job: str) -> Iterator[bool]:
        """Try to take a job's lock, across hosts. It is released if its holder dies."""
        with ExitStack() as held:
            with self._faults_in_words():
                self._migrate()
                if self._file:
                    is_ours = held.enter_context(locked(f"{self._file}.{job}.lock", waits=False))
                else:
                    is_ours = self._lock_advisory(held, job)
            yield is_ours

    def _lock_advisory(self, held: ExitStack, job: str) -> bool:
        """Try the lock in a transaction of its own, which stays open and idle during the job."""
        connection = self._engine.connect()
        held.callback(_unlock, connection)
        query = text(f"SELECT pg_try_advisory_xact_lock({_WRITE_LOCK}, hashtext(:job))")
        if not connection.scalar(query, {"job": job}):
            _unlock(connection)
            return False
        # As the last statement it also frees the query's snapshot, which would hold up VACUUM.
        connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        return True

    def scrub(self) -> None:
        """Leave no deleted text in a SQLite file, its log, its search index or its backup.

        The next search builds the index anew.
        """
        if self._file:
            with self.write() as connection:
                search_index.empty(connection)
            with self._faults_in_words(), self._engine.connect() as connection:
                connection.exec_driver_sql("VACUUM")
                is_in_use = not _empty_log(connection)
                backup.replace(self.location)
                if is_in_use:
                    raise OncebittenError(
                        f"it is removed, but its text is still in {self.location}-wal, which "
                        "another process is reading.\nEnd that process to have the file emptied."
                    )

    @contextmanager
    def _transaction(
        self, *, writes: bool, claimed: frozenset[str] | None = None
    ) -> Iterator[Connection]:
        with ExitStack() as around_commit, self._engine.begin() as connection:
            is_watched = self._file and writes and self._is_current
            changed = _watch_for_backup(connection) if is_watched else set()
            if self._file:
                connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
            elif claimed is not None:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock_shared({_WRITE_LOCK})")
                lock_names(connection.execution_options(**{CLAIMED: claimed}), "claims", claimed)
            elif writes:
                # One writer at a time, as on SQLite: each decides what to add from what it reads.
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})")
            yield connection
            if self._file and writes:  # it may have been set aside meanwhile
                admission.check_not_noted(self.location)
                self._has_written = True
            if changed:
                around_commit.enter_context(backup.mirror_after(self.location, changed))

    def _migrate(self) -> None:
        if self._file and self._is_current:
            admission.check_not_noted(self.location)
            if not self.exists() or self._file.stat().st_ino != self._inode:
                self._engine.dispose()
                self._is_current = False
        if self._is_current:
            return
        if self._revision() != REVISION:
            with self._transaction(writes=True) as connection:
                # Another process, even a newer one, may have been first.
                if not _revision_in(connection, self.location) and self._file:
                    backup.retire(self.location)
                _upgrade(connection)
                # Not left to the next sync, which could not see what was taken back until then.
                if self._file and outbox.link_of(connection) and not outbox.is_watching(connection):
                    outbox.watch(connection)
        self._inode = self._file.stat().st_ino if self._file else 0
        self._is_current = True

    def _revision(self) -> str:
        if self._file:
            return admission.admit(self.location, REVISION, self._lock_wait_s)
        with self._transaction(writes=False) as connection:
            return _revision_in(connection, self.location)

    @contextmanager
    def _faults_in_words(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, sqlite3.Error, OSError) as error:
            fault = worded(self.location, error.orig if isinstance(error, DBAPIError) else error)
            if self._file and self._is_current and isinstance(fault, DamagedError):
                admission.note_damage(self.location)
            raise fault from error


class _Copy:
    """A private copy of a SQLite store, at the latest revision."""

    def __init__(self, path: str, lock_wait_s: int) -> None:
        self._path, self._stamp = path, read_only.stamp(path)
        copy = partial(read_only.copy_of, path, REVISION, lock_wait_s)
        self._engine = create_engine(
            "sqlite://", creator=copy, poolclass=StaticPool, **_ENGINE_OPTIONS
        )
        self._connection, self._lock = self._engine.connect(), RLock()
        with self.transaction() as connection:
            if _revision_in(connection, path) != REVISION:
                _upgrade(connection)

    def is_current(self) -> bool:
        return self._stamp == read_only.stamp(self._path)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """There is one connection, so a transaction that begins inside another is part of it."""
        with self._lock, ExitStack() as held:
            if not self._connection.in_transaction():
                held.enter_context(self._connection.begin())
                self._connection.exec_driver_sql("BEGIN")
            yield self._connection

    def close(self) -> None:
        self._connection.close()
        self._engine.dispose()


def insert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that can say what to do on a conflict."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def upsert(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
    add_rows(connection, table, rows, "replace")


def add_rows(
    connection: Connection,
    table: Table,
    rows: Sequence[Mapping[str, Any]],
    on_conflict: bulk_rows.OnConflict = "fail",
) -> None:
    if not rows:
        return
    if connection.dialect.name == "sqlite":
        connection.execute(_sqlite_insert(table, tuple(rows[0]), on_conflict), rows)
    else:
        bulk_rows.insert(connection, table, rows, on_conflict)


@lru_cache(maxsize=128)
def _sqlite_insert(
    table: Table, names: tuple[str, ...], on_conflict: bulk_rows.OnConflict
) -> sqlite.Insert:
    """Cached, since building it takes several times as long as running it."""
    statement = sqlite.insert(table)
    if on_conflict != "replace":
        return statement.on_conflict_do_nothing() if on_conflict == "skip" else statement
    changes = {name: statement.excluded[name] for name in names}
    return statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes)


def in_batches(values: Iterable[_Value]) -> Iterator[list[_Value]]:
    """The distinct values, in lists short enough for one IN."""
    return in_lists(dict.fromkeys(values))


def lock_names(connection: Connection, kind: str, names: Iterable[str]) -> None:
    """On PostgreSQL, wait for a lock on each name, in an order that all transactions share."""
    space = zlib.crc32(f"oncebitten {kind}".encode()) >> 1
    keys = sorted({zlib.crc32(name.encode(errors="replace")) >> 1 for name in names})
    connection.exec_driver_sql(
        f"SELECT count(pg_advisory_xact_lock({space}, key)) FROM unnest(%s::int[]) AS key",
        (f"{{{','.join(map(str, keys))}}}",),
    )


def _network_options(url: URL) -> dict[str, Any]:
    """Engine options that notice a lost server quickly, and reconnect when it is back."""
    waits = {"connect_timeout": 5, "keepalives_idle": 20, "tcp_user_timeout": 30_000}
    options: dict[str, int | None] = {k: v for k, v in waits.items() if k not in url.query}
    if url.get_driver_name() == "psycopg":
        options["prepare_threshold"] = None  # a prepared statement belongs to one connection
    return {"pool_pre_ping": True, "connect_args": options}


def _require_encoding(location: str, connection: Any, _record: object) -> None:
    """SQL_ASCII is PostgreSQL's name for no encoding, under which text comes back as bytes."""
    if (encoding := connection.info.parameter_status("client_encoding")) == "SQL_ASCII":
        connection.close()
        raise RefusedError(
            f"the database {location} has the encoding {encoding}, and oncebitten needs UTF8.\n"
            "Nothing was changed. Create one with ENCODING 'UTF8' TEMPLATE template0."
        )


def _empty_log(connection: Connection) -> bool:
    """Try in short turns, for as long as a lock is waited for.

    One long try would keep out a writer that the reader may be waiting for, and SQLite does
    not wait at all for another process's checkpoint.
    """
    wait_ms = connection.exec_driver_sql("PRAGMA busy_timeout").scalar_one()
    deadline = time.monotonic() + wait_ms / 1000
    connection.exec_driver_sql("PRAGMA busy_timeout = 200").all()
    try:
        while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
            if time.monotonic() > deadline:
                return False
            time.sleep(0.15)  # a waiting writer tries every 0.1 s
        return True
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {wait_ms}").all()


def _unlock(connection: Connection) -> None:
    """Release an advisory lock. A lost connection has released it already."""
    with suppress(DBAPIError):
        connection.rollback()
    connection.close()


def _prepare_sqlite(lock_wait_s: int, connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # we say BEGIN ourselves, so migrations roll back too
    connection.execute(f"PRAGMA busy_timeout = {lock_wait_s * 1000}")
    admission.use_full_sync(connection)
    # Turning WAL on ignores the busy timeout when several processes open a new file together.
    deadline = time.monotonic() + lock_wait_s
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA foreign_keys = ON")


def _watch_for_backup(connection: Connection) -> set[str]:
    """Return a set to which triggers add each changed table that the backup must mirror."""
    changed: set[str] = connection.info.get("changed", set())
    if "changed" not in connection.info:
        backup.watch(cast(sqlite3.Connection, connection.connection.driver_connection), changed.add)
        connection.info["changed"] = changed
    changed.clear()
    return changed


def _revision_in(connection: Connection, location: str) -> str:
    """The schema's revision, or empty.

    Other programs' tables may share a server's database, unless they use Alembic too.
    """
    tables = inspect(connection).get_table_names()
    if "alembic_version" not in tables:
        return ""
    revisions = connection.scalars(text("SELECT version_num FROM alembic_version")).all()
    check_revision(location, tables, revisions, REVISION)
    return str(max(revisions, default=""))


def _upgrade(connection: Connection) -> None:
    # Alembic is slow to import, and is needed once for each new version.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "oncebitten.store:migrations")
    command.upgrade(config, "head")


@contextmanager
def scratch() -> Iterator[Connection]:
    """An empty store in a temporary file with no name, which is gone afterwards."""
    engine = create_engine("sqlite://", creator=lambda: sqlite3.connect(""), **_ENGINE_OPTIONS)
    try:
        with engine.begin() as connection:
            metadata.create_all(connection)
            yield connection
    finally:
        engine.dispose()


def present(connection: Connection, now: float) -> float:
    """The time by the store's clock, at which future times are capped.

    A `now` that was set back does not lower it: what came after that time really came later.
    """
    return max(now, time.time()) + skew_s(connection)


def skew_s(connection: Connection) -> float:
    """How far the store's clock, which all its hosts follow, is ahead of this machine's."""
    if connection.dialect.name == "sqlite":
        return 0.0
    asked_at = time.time()
    reply = connection.exec_driver_sql("SELECT extract(epoch FROM clock_timestamp())")
    theirs = float(reply.scalar_one())
    # Exactly 0 where the clocks agree, however long the answer took.
    return theirs - min(max(theirs, asked_at), time.time())
