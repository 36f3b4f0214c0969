"""The store behind a real PgBouncer in transaction mode."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psycopg
import pytest

from oncebitten.store.database import Database
from tests.support import pgbouncer, stories
from tests.support.reports import SOLVED, Fleet, report

#: The least that docs/reference/fleet.md asks for.
POOL_SIZE = 4


@pytest.fixture
def direct_url(postgresql_server):
    return postgresql_server.new_database_url()


@pytest.fixture
def pooled_url(direct_url, monkeypatch, home):
    with pgbouncer.in_front_of(direct_url, POOL_SIZE) as url:
        monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", url)
        on_each_connection(url, "SELECT 1")  # so that there are several to move between
        yield url


@pytest.fixture
def pooled(pooled_url):
    with closing(Database()) as database:
        yield database


def on_each_connection(url, query):
    with ExitStack() as stack:
        held = [stack.enter_context(psycopg.connect(url)) for _ in range(POOL_SIZE)]
        return [row for one in held for row in one.execute(query)]


def test_the_commands_work_and_leave_nothing_on_a_connection(
    pooled, pooled_url, oncebitten, tmp_path
):
    settings = "SELECT name FROM pg_settings WHERE source = 'session'"
    poolers_own = set(on_each_connection(pooled_url, settings))
    fleet = Fleet(pooled, tmp_path)
    for number in range(8):
        fleet.sync(report(SOLVED, task_id=f"T-{number}"), name=str(number))
    fleet.learn(*map(stories.fixed, range(8)))
    for words in (["synthesize"], ["sweep"], ["export", "--all"], ["health"], ["fleet", "check"]):
        assert "Another" not in oncebitten(*words).stderr
    (pattern,) = json.loads(oncebitten("patterns", "--all", "--json").stdout)
    assert pattern["occurrences"] == 16
    assert set(on_each_connection(pooled_url, settings)) <= poolers_own
    for left in (
        "pg_prepared_statements",
        "pg_locks WHERE locktype = 'advisory'",
        "pg_cursors WHERE is_holdable",
        "pg_listening_channels()",
        "pg_class WHERE relpersistence = 't'",
    ):
        assert on_each_connection(pooled_url, f"SELECT * FROM {left}") == []


def test_one_client_at_a_time_has_a_job(pooled):
    with closing(Database()) as other:
        for holder, rival in ((pooled, other), (other, pooled)) * 2:
            with holder.alone("cycle") as is_held:
                assert is_held
                for _ in range(2 * POOL_SIZE):
                    with rival.alone("cycle") as is_shared:
                        assert not is_shared


def test_a_jobs_lock_outlasts_the_idle_limit_and_holds_up_no_vacuum(direct_url):
    limit = "options=-cidle_in_transaction_session_timeout%3D5000"
    with closing(Database(f"{direct_url}?{limit}")) as database, database.alone("cycle"):
        query = """SELECT backend_xmin, query FROM pg_stat_activity JOIN pg_locks USING (pid)
                   WHERE locktype = 'advisory' AND datname = current_database()"""
        with psycopg.connect(direct_url) as onlooker:
            found = onlooker.execute(query).fetchall()
    assert found == [(None, "SET LOCAL idle_in_transaction_session_timeout = 0")]


def test_more_clients_than_connections_migrate_and_derive_in_turn(pooled, pooled_url):
    """Each sees what the one before it wrote, while all the jobs' locks are held too."""
    with psycopg.connect(pooled_url) as connection:
        connection.execute("CREATE TABLE turns (number integer)")

    def take_turn(_):
        with closing(Database()) as database, database.derive() as connection:
            connection.exec_driver_sql("INSERT INTO turns SELECT count(*) FROM turns")

    with ThreadPoolExecutor(3 * POOL_SIZE) as clients:
        list(clients.map(take_turn, range(12)))
        with pooled.alone("schedule"), pooled.alone("cycle"), pooled.alone("sweep"):
            list(clients.map(take_turn, range(12)))
    with pooled.read() as connection:
        numbers = connection.exec_driver_sql("SELECT number FROM turns").scalars()
        assert sorted(numbers) == list(range(24))
