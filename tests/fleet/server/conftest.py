import secrets
from contextlib import closing

import pytest

from oncebitten.store.database import Database
from tests.support.reports import Fleet
from tests.support.server import private_server


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def server(request):
    """One for all of a module's tests, each of which keeps to names of its own."""
    url = ""
    if request.param == "postgresql":
        url = request.getfixturevalue("postgresql_server").new_database_url()
    variables = {"ONCEBITTEN_DATABASE_URL": url, "ONCEBITTEN_REDIS_URL": ""}
    with private_server("--debug", "--rate-limit", 10_000, **variables) as started:
        yield started


@pytest.fixture
def stored(server):
    """What the server's database holds."""
    with closing(Database(server.database_url)) as database:
        yield Fleet(database, None)


@pytest.fixture
def name():
    """One that no other test has used."""
    return "n" + "".join(secrets.choice("bdfgklmnprst") + "a" for _ in range(6))
