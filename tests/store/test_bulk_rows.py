import pytest
from sqlalchemy import select

from oncebitten.core.errors import OncebittenError
from oncebitten.store.database import add_rows, upsert
from oncebitten.store.schema import checkout_baselines, projects, sources

ODD = "a 'quote', \"another\", 100%s, \\u0041, é and 🙂\n"


def test_each_kind_of_value_comes_back_as_it_was_given(database):
    row = {
        "project_id": 1,
        "host": ODD,
        "fingerprint": "",
        "matched_at": 1_700_000_000.123456,
        "files": [ODD, "\0", None, 1.5],
        "versions": {ODD: {"a": []}},
        "found_stale": True,
        "advised_files": "text",
    }
    with database.write() as connection:
        add_rows(connection, projects, [{"id": 1, "key": "name:a", "name": "a", "root": ""}])
        add_rows(connection, checkout_baselines, [row])
        assert connection.execute(select(checkout_baselines)).mappings().all() == [row]


def test_a_key_that_is_taken_is_replaced_or_skipped_or_refused(database):
    def rows(*pairs):
        return [{"path": path, "stamp": stamp} for path, stamp in pairs]

    with database.write() as connection:
        upsert(connection, sources, rows("a1", "b1", "a2"))
        add_rows(connection, sources, rows("b2", "c1", "c2"), "skip")
        assert sorted(map("".join, connection.execute(select(sources)))) == ["a2", "b1", "c1"]
    with pytest.raises(OncebittenError), database.write() as connection:
        add_rows(connection, sources, rows("a3"))
