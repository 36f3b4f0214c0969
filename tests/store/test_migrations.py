"""A release's own store is opened in `tests/compatibility`."""

from sqlalchemy import text


def test_a_store_from_before_the_first_release_is_left_as_it_is(database, oncebitten):
    with database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '0007'"))
    database.close()
    assert "Open it once with 0.1.0" in oncebitten("patterns", status=1).stderr
