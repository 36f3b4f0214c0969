import os
import sqlite3
import threading
from contextlib import closing

import pytest

from oncebitten.core.errors import OncebittenError
from oncebitten.store.database import Database


def reading(database):
    with database.write():
        pass
    reader = sqlite3.connect(database.location, isolation_level=None, check_same_thread=False)
    reader.execute("BEGIN")
    reader.execute("SELECT * FROM failures").fetchall()
    return reader


def test_the_log_is_emptied_once_a_reader_has_ended(home):
    with closing(Database()) as database:
        threading.Timer(1, reading(database).close).start()
        database.scrub()
        assert os.path.getsize(f"{database.location}-wal") == 0
        with database.read() as connection:
            assert connection.exec_driver_sql("PRAGMA busy_timeout").scalar() == 60_000


def test_a_reader_that_stays_is_told_of(home):
    with (
        closing(Database(lock_wait_s=1)) as database,
        closing(reading(database)),
        pytest.raises(OncebittenError, match="another process is reading"),
    ):
        database.scrub()
