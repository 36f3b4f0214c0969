import os
import tempfile
from pathlib import Path

import pytest

from oncebitten.core.step import AGENT_VARIABLES
from oncebitten.hook import launcher
from oncebitten.store.database import Database
from tests.support import postgresql
from tests.support.command import Command
from tests.support.hook import Hook
from tests.support.learning_store import LearningStore
from tests.support.redis_server import private_server as private_redis

#: What would point a test at the user's own store or history, or restyle its output.
_OUTSIDE_SETTINGS = (
    *("ONCEBITTEN_", "CLAUDE_", "CODEX_", "GEMINI_", "OPENCODE_", "XDG_", "GIT_", "PG"),
    *("COPILOT_", "CURSOR_", "PI_"),
    *AGENT_VARIABLES,
    *("COLUMNS", "LINES", "FORCE_COLOR", "NO_COLOR", "TTY_", "PYTHONUNBUFFERED"),
)
#: A test that uses one of these runs whole commands, or needs a server.
_SLOW_FIXTURES = {"oncebitten", "hook_program", "postgresql_server", "redis_server"}


def pytest_collection_modifyitems(items):
    for item in items:
        database = item.callspec.params.get("database") if hasattr(item, "callspec") else None
        if database == "postgresql" or not _SLOW_FIXTURES.isdisjoint(item.fixturenames):
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """An empty HOME."""
    folder = Path(tempfile.mkdtemp(prefix="home", dir=tmp_path_factory.getbasetemp()))
    for name in list(os.environ):
        if name.startswith(_OUTSIDE_SETTINGS):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture
def oncebitten(home, monkeypatch):
    """The command, run from a folder that is no project."""
    monkeypatch.chdir(home)
    return Command()


@pytest.fixture(scope="session")
def postgresql_server():
    with postgresql.private_server() as server:
        yield server


@pytest.fixture
def redis_server(home, monkeypatch):
    """A new one, which the command uses too."""
    with private_redis() as server:
        monkeypatch.setenv("ONCEBITTEN_REDIS_URL", server.url)
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, home, monkeypatch):
    """A new store of each kind. The command uses it too."""
    if request.param == "postgresql":
        server = request.getfixturevalue("postgresql_server")
        monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", server.new_database_url())
    opened = Database()
    yield opened
    opened.close()


@pytest.fixture
def store(database, tmp_path):
    return LearningStore(database, tmp_path)


@pytest.fixture(scope="session")
def hook_program(tmp_path_factory):
    return launcher.write(str(tmp_path_factory.mktemp("installed")))


@pytest.fixture
def hook(hook_program, home):
    return Hook(hook_program, home)
