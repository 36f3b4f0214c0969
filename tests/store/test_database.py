import json
import os
import stat
import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import JSON, func, inspect, select, text

from oncebitten.core.errors import InputError, OncebittenError
from oncebitten.store import schema
from oncebitten.store.database import Database
from oncebitten.store.migrations import REVISION
from tests.support import stories
from tests.support.command import finish
from tests.support.fakes import Fakes
from tests.support.ports import eventually

# Forked after the imports and released together, so that they do meet at the migration.
OPEN_TOGETHER = """
import multiprocessing, sys
import alembic.command, psycopg, sqlalchemy.dialects.postgresql.psycopg
from oncebitten.core.project import Project
from oncebitten.store import projects
from oncebitten.store.database import Database

def open_store(number):
    barrier.wait()
    with database.write() as connection:
        projects.ensure(connection, Project(f"name:{number}", str(number)))

database = Database()
context = multiprocessing.get_context("fork")
barrier = context.Barrier(16)
processes = [context.Process(target=open_store, args=(number,)) for number in range(16)]
for process in processes:
    process.start()
for process in processes:
    process.join()
sys.exit(any(process.exitcode for process in processes))
"""
HOLD_A_JOB = """
from oncebitten.store.database import Database
with Database().alone("cycle") as is_ours:
    print(is_ours, flush=True)
    input()
"""


def differs(_context, _stored, column, stored_default, _default, default):
    """PostgreSQL can't compare two JSON values. For other types, None leaves it to Alembic."""
    if isinstance(column.type, JSON):
        return (stored_default or "").removesuffix("::json").strip("'") != (default or "").strip(
            "'"
        )
    return None


def test_migrations_produce_exactly_the_schema(database):
    with database.read() as connection:
        # That index is there only on a PostgreSQL that has its extension.
        options = {
            "compare_server_default": differs,
            "include_name": lambda name, *_: name != "search_trigrams",
        }
        context = MigrationContext.configure(connection, opts=options)
        assert compare_metadata(context, schema.metadata) == []
        assert context.get_current_revision() == REVISION
        # Alembic compares no primary keys.
        for name, table in schema.metadata.tables.items():
            key = inspect(connection).get_pk_constraint(name)["constrained_columns"]
            assert key == table.primary_key.columns.keys()


def test_sixteen_processes_can_open_a_new_store_together(database):
    finish(subprocess.Popen([sys.executable, "-c", OPEN_TOGETHER], stderr=subprocess.PIPE))
    with database.read() as connection:
        assert connection.scalar(select(func.count()).select_from(schema.projects)) == 16
        assert connection.scalar(text("SELECT count(*) FROM alembic_version")) == 1


def test_runs_at_the_same_time_share_the_work(database, oncebitten, tmp_path):
    history = stories.write_history(tmp_path, *map(stories.fixed, range(60)))
    runs = [oncebitten.start("learn", history, "--json") for _ in range(2)]
    counts = [json.loads(finish(run)[0]) for run in runs]
    assert sum(count["failures"] for count in counts) == 60
    assert sum(count["calls"] for count in counts) == 120
    assert [p["occurrences"] for p in oncebitten.json("patterns", "--all")] == [60]


def test_failed_transaction_stores_nothing(database):
    def store_then_fail():
        with database.write() as connection:
            connection.execute(schema.sources.insert(), {"path": "a", "stamp": "1"})
            connection.execute(schema.sources.insert(), {"path": "a", "stamp": "2"})

    with pytest.raises(OncebittenError):
        store_then_fail()
    with database.read() as connection:
        assert connection.execute(select(schema.sources)).all() == []


def test_only_the_owner_can_read_the_store(home):
    umask, database = os.umask(0), Database()
    try:
        with database.write():
            folder = home / ".oncebitten"
            modes = {p.name: stat.S_IMODE(p.stat().st_mode) for p in (folder, *folder.iterdir())}
    finally:
        os.umask(umask)
        database.close()
    files = ("oncebitten.db", "oncebitten.db-wal", "oncebitten.db-shm", "oncebitten.db.lock")
    assert modes == {".oncebitten": 0o700} | dict.fromkeys(files, 0o600)


@pytest.mark.parametrize("name", ["my store", "100%25?mode=ro#x", "хранилище"])
def test_home_may_have_any_name(oncebitten, tmp_path, monkeypatch, name):
    monkeypatch.setenv("ONCEBITTEN_HOME", str(tmp_path / name))
    oncebitten("learn", stories.write_history(tmp_path / "history", stories.fixed()))
    assert {path.name for path in tmp_path.iterdir()} == {"history", name}
    assert (tmp_path / name / "oncebitten.db").stat().st_size


def test_file_that_is_no_database_is_named_and_left_alone(oncebitten, home):
    file = home / ".oncebitten" / "oncebitten.db"
    file.parent.mkdir()
    file.write_text("notes\n" * 100)
    message = oncebitten("list", status=1).stderr
    assert str(file) in message
    assert "oncebitten doctor" in message
    assert file.read_text() == "notes\n" * 100


@pytest.mark.parametrize(
    "url", ["nonsense", "mysql://localhost/store", "sqlite://", "sqlite:///:memory:"]
)
def test_url_of_no_lasting_store_is_bad_input(oncebitten, monkeypatch, url):
    monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", url)
    assert "ONCEBITTEN_DATABASE_URL" in oncebitten("list", status=2).stderr


def test_server_that_is_down_is_named_without_its_password(oncebitten, tmp_path, monkeypatch):
    password = Fakes().password()
    monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", f"postgresql://me:{password}@/db?host={tmp_path}")
    message = oncebitten("list", "--debug", status=1).stderr
    assert "ONCEBITTEN_DATABASE_URL" in message
    assert password not in message


def test_one_process_at_a_time_has_a_job_and_its_lock_ends_with_it(database):
    holder = subprocess.Popen([sys.executable, "-c", HOLD_A_JOB], stdin=-1, stdout=-1)
    assert holder.stdout.readline() == b"True\n"
    with database.alone("cycle") as is_ours, database.alone("sweep") as is_other_ours:
        assert (is_ours, is_other_ours) == (False, True)
    holder.kill()
    holder.communicate()

    def is_free():
        with database.alone("cycle") as is_ours:
            return is_ours

    eventually(is_free)
    assert is_free()


@pytest.mark.parametrize("password", ["aaa@hunter", "aaa@hunter/x", "aaa@x?hunter"])
def test_a_password_with_a_bare_at_sign_is_not_shown(password):
    with pytest.raises(InputError, match="%40") as refusal:
        Database(f"postgresql://me:{password}@127.0.0.1:1/db")
    assert "hunter" not in str(refusal.value)
