import psycopg
import pytest


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_that_is_not_utf8_is_refused(
    encoding, oncebitten, postgresql_server, monkeypatch
):
    url, suffix = postgresql_server.new_database_url(), encoding.lower()
    with psycopg.connect(url, autocommit=True) as connection:
        name = connection.info.dbname + suffix
        connection.execute(f"CREATE DATABASE {name} ENCODING '{encoding}' TEMPLATE template0")
    monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", url + suffix)
    assert f"has the encoding {encoding}" in oncebitten("token", "create", status=1).stderr
