import sqlite3
from contextlib import closing

import pytest

from oncebitten.clients.transcripts import read, stamp
from tests.support.transcripts import START, OpenCode, Reading


@pytest.fixture
def path(tmp_path):
    return tmp_path / "odd #name?.db"


@pytest.fixture
def database(path):
    with closing(sqlite3.connect(path, timeout=0)) as connection:
        OpenCode().prompt("Fix it").bash("make", "no rule", 2).bash("ls").store(connection)
        yield connection


def test_each_session_follows_its_own_steps(path, database):
    OpenCode("s2", at=START + 1).bash("inner").store(database, parent_id="s1")
    items = Reading(path).items
    assert [item.command for item in (*items[:2], items[3])] == ["make", "ls", "inner"]
    assert (items[2].task, items[2].cost_usd, items[4].parent_id) == ("Fix it", 0.5, "s1")


def test_closed_database_is_left_exactly_as_it_was(path, database):
    database.close()
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    assert Reading(path).commands == ["make", "ls"]
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


def test_reader_and_writer_do_not_hold_each_other_up(path, database):
    database.execute("BEGIN IMMEDIATE")
    reading = read(path)
    assert next(reading).command == "make"
    database.commit()
    is_busy, _, _ = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    assert not is_busy
    assert next(reading).command == "ls"


def test_stamp_sees_a_write_that_is_still_in_the_log(path, database):
    before = stamp(path)
    OpenCode("s2").bash("ls").store(database)
    assert stamp(path) != before


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        ("'{oops'", "1 row with no readable record (row 2)"),
        ("zeroblob(40000000)", "1 row longer than 32 MiB (row 2)"),
    ],
)
def test_bad_row_is_counted_and_the_rest_read(path, database, data, reason):
    database.execute(f"UPDATE part SET data = {data} WHERE rowid = 2")
    database.commit()
    reading = Reading(path)
    assert (reading.commands, reading.reasons) == (["ls"], [reason])


def test_another_programs_database_is_skipped(path, database):
    database.execute("DROP TABLE part")
    assert Reading(path).reasons == ["a database, but not OpenCode's"]


def test_damaged_database_is_skipped(path, database):
    database.close()
    path.write_bytes(path.read_bytes()[:200])
    assert Reading(path).reasons == ["a database that can't be read (SQLITE_CORRUPT)"]
