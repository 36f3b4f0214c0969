"""Tier 3 on a store that several processes and hosts share."""

import threading

import pytest

from oncebitten.browse.subjects import list_patterns
from oncebitten.core.session import Report
from oncebitten.curation.cycle import run_due
from oncebitten.ingest.reports.batch import ingest_reports
from oncebitten.lessons import memory, running_sums
from oncebitten.store.database import Database
from oncebitten.store.touched import Scope
from tests.support.reports import SOLVED, UNSOLVED, Fleet, iso, report
from tests.support.stories import FIX, NOW

shared = pytest.mark.parametrize("database", ["postgresql"], indirect=True)


@pytest.fixture
def fleet(database, tmp_path):
    fleet = Fleet(database, tmp_path)
    for number in range(30):
        error = SOLVED if number % 3 else UNSOLVED
        fleet.write(report(error, at=NOW - 7200 * number), number, f"agent{number % 4}")
    fleet.sync()
    return fleet


def test_sessions_that_went_alike_are_read_once_and_all_counted(fleet, database):
    (pattern,) = list_patterns(database, None, NOW)
    with database.read() as connection:
        sums = running_sums.counted_afresh(connection, Scope(frozenset([pattern.fingerprint])))
        assert sorted(one.sessions for _, one in memory.all_outcomes(connection, sums)) == [10, 20]
    assert (pattern.occurrences, pattern.worked, pattern.tried) == (30, 20, 20)
    assert (len(pattern.agents), pattern.first_seen, pattern.last_seen) == (4, NOW - 208800, NOW)


@pytest.mark.parametrize("job", ["synthesize", "sweep"])
def test_a_job_that_is_running_elsewhere_is_not_run_again(fleet, database, oncebitten, job):
    with database.alone("cycle" if job == "synthesize" else job):
        assert "is running on this store" in oncebitten(job).output
    assert fleet.rows("job_runs", "job") == []
    oncebitten(job)
    assert fleet.rows("job_runs", "job") == [job]


def test_of_many_schedulers_one_does_what_is_due(fleet, database):
    threads = [threading.Thread(target=run_due, args=(database, NOW)) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert fleet.rows("job_runs", "job") == ["sweep", "synthesize"]


@shared
def test_a_synthesis_keeps_no_writer_waiting(database):
    with database.derive():
        assert (
            ingest_reports(database, [Report("COMP-1.md", "builder", report(SOLVED))], NOW).ingested
            == 1
        )


@shared
def test_another_host_of_the_database_is_briefed_without_synthesizing(
    fleet, oncebitten, tmp_path, monkeypatch
):
    monkeypatch.setenv("ONCEBITTEN_HOME", str(tmp_path / "other host"))
    assert FIX in oncebitten("brief", "render", "--project", "app", "--as-of", iso(NOW)).stdout


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_sqlite_store_moves_to_postgresql_whole(
    fleet, oncebitten, postgresql_server, tmp_path, monkeypatch
):
    def seen():
        asked = ("patterns", "list", "stats", "health")
        return [oncebitten.json(one, "--all", "--as-of", iso(NOW)) for one in asked]

    oncebitten("synthesize", "--as-of", iso(NOW))
    before, exported = seen(), oncebitten("export", "--all").stdout
    monkeypatch.setenv("ONCEBITTEN_HOME", str(tmp_path / "server"))
    monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", postgresql_server.new_database_url())
    oncebitten("import", "-", "--as-of", iso(NOW), stdin=exported)
    assert seen() == before
    fleet.database = Database()
    assert (fleet.sync().ingested, seen()) == (0, before)
    fleet.database.close()
