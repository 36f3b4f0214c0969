import psycopg
import pytest


@pytest.fixture
def use_database(postgresql_server, home, monkeypatch):
    def use(encoding):
        url, suffix = postgresql_server.new_database_url(), encoding.lower()
        with psycopg.connect(url, autocommit=True) as connection:
            name = connection.info.dbname + suffix
            connection.execute(f"CREATE DATABASE {name} ENCODING '{encoding}' TEMPLATE template0")
        monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", url + suffix)

    return use


def test_a_database_with_no_encoding_is_refused(oncebitten, use_database):
    use_database("SQL_ASCII")
    assert "has the encoding SQL_ASCII" in oncebitten("token", "create", status=1).stderr


def test_a_database_in_another_encoding_opens(oncebitten, use_database):
    use_database("LATIN1")
    oncebitten("token", "create", "--note", "Zoë")
    assert "Zoë" in oncebitten("token", "list").stdout
