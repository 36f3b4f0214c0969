"""A release's own store is opened in `tests/compatibility`."""

import json

import pytest
from sqlalchemy import select, text

from oncebitten.core.errors import OncebittenError
from oncebitten.ingest.uploads.receive import receive
from oncebitten.store import outbox, schema, verdicts
from tests.support import old_stores
from tests.support.old_stores import (
    AT,
    FAILURE,
    ONE,
    OTHER,
    PROJECT,
    SEAL,
    UPLOADED,
    VERDICTS,
    make_old_store,
    verdicts_in,
)

on_sqlite = pytest.mark.parametrize("database", ["sqlite"], indirect=True)


@pytest.fixture(autouse=True)
def store_folder(home):
    (home / ".oncebitten").mkdir(exist_ok=True)


def test_a_store_from_before_the_first_release_is_left_as_it_is(database, oncebitten):
    with database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '0007'"))
    database.close()
    assert "Open it once with 0.1.0" in oncebitten("patterns", status=1).stderr


@pytest.mark.parametrize("revision", ["0012", "0013"])
def test_verdicts_of_every_kind_move_to_one_table(database, revision):
    make_old_store(database, revision)
    assert verdicts_in(database) == VERDICTS


def test_a_migration_that_fails_moves_nothing(database):
    make_old_store(database, "0013", "CREATE INDEX ix_verdicts_kind_detail ON sources (stamp)")
    with pytest.raises(OncebittenError):
        verdicts_in(database)
    with database._engine.begin() as connection:
        connection.execute(text("DROP INDEX ix_verdicts_kind_detail"))
    assert verdicts_in(database) == VERDICTS


@pytest.mark.parametrize(
    ("host", "left"), [(old_stores.HOST, VERDICTS - UPLOADED), ("0" * 16, VERDICTS)]
)
def test_only_its_author_can_take_back_what_was_uploaded_before(database, host, left):
    make_old_store(database, "0012")
    upload = {
        "version": 1,
        "host": host,
        "projects": [{"type": "project", "key": PROJECT, "name": "old"}],
        "patterns": [{"project": PROJECT, "fingerprint": one} for one in (ONE, OTHER)],
        "approvals": [{"project": PROJECT, "seal": SEAL, "is_approved": False}],
    }
    receive(database, json.dumps(upload).encode(), AT, agent=None, is_admin=True)
    assert verdicts_in(database) == left


@on_sqlite
def test_a_host_keeps_its_outbox_and_goes_on_noting_what_is_taken_back(database):
    unsent = "9" * 64
    make_old_store(
        database,
        "0013",
        "INSERT INTO outbox_link VALUES ('http://127.0.0.1', 'host', 3, '')",
        f"INSERT INTO outbox VALUES ('approval', 7, '{unsent}', 1, 1, '', '', 0)",
        "CREATE TRIGGER outbox_key AFTER UPDATE ON projects BEGIN SELECT * FROM merges; END",
    )
    with database.write() as connection:
        due = outbox.due(connection, False, "-", 0)
        assert {item[::2] for item in due} == {
            *(("approval", one) for one in (unsent, SEAL)),
            *(("pattern", one) for one in (ONE, OTHER)),
        }
        connection.execute(schema.projects.update().values(name="new"))
        outbox.acknowledge(connection, due)
        verdicts.remove_approvals(connection, 7, [SEAL])
        verdicts.add_forgotten(connection, [FAILURE])
        assert [item.subject for item in outbox.due(connection, False, "-", 0)] == [SEAL]


@on_sqlite
def test_the_search_index_stays_until_a_correction_changes(database):
    make_old_store(database, "0013", f"INSERT INTO search_keys VALUES ('{FAILURE}', 5)")
    with database.write() as connection:
        verdicts.remove_marks(connection, 7, ONE, ["disputed"])
        assert connection.scalar(select(schema.search_keys.c.key)) == 5
        verdicts.remove_corrections(connection, [FAILURE])
        assert connection.scalar(select(schema.search_keys.c.key)) is None
