import os

import pytest
from sqlalchemy import select

from oncebitten.ingest.transcripts.learn import learn
from oncebitten.llm.analyses import enrich
from oncebitten.store.schema import llm_spend, session_learnings, sessions
from tests.support import stories
from tests.support.llm_server import serving
from tests.support.projects import Checkout


@pytest.fixture(autouse=True)
def no_vendor_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "OPENAI_")):
            monkeypatch.delenv(name)


@pytest.fixture
def server():
    with serving() as running:
        yield running


@pytest.fixture
def world(database, server, home, tmp_path, monkeypatch):
    """A project whose user has turned the LLM on."""
    monkeypatch.chdir(home)
    return World(database, server, Checkout(tmp_path / "shop", home), tmp_path / "history")


class World:
    def __init__(self, database, server, checkout, history):
        self.database, self.server = database, server
        self.checkout, self.history = checkout, history
        self.configure()

    def configure(self, provider="anthropic", also="", **keys):
        self.checkout.configure_globally(self.server.config(provider, **keys) + also)

    def session(self, day=0):
        return stories.session(day, str(self.checkout.root))

    def failed(self, day=0):
        return stories.failed(day, str(self.checkout.root))

    def learn(self, *transcripts, now=stories.NOW, **options):
        files = [one.write(self.history / f"{one.session_id}.jsonl") for one in transcripts]
        learn(self.database, files, now, **options)

    def enrich(self):
        return enrich(self.database, [row.id for row in self.rows(sessions)], stories.NOW)

    def rows(self, table):
        with self.database.read() as connection:
            return connection.execute(select(table)).all()

    def change(self, statement):
        with self.database.write() as connection:
            connection.execute(statement)

    def learning(self):
        (row,) = self.rows(session_learnings)
        return row

    def costs(self):
        return [round(row.cost, 9) for row in self.rows(llm_spend)]

    def sent(self):
        return "\n".join(str(request.body) for request in self.server.requests)

    def files_holding(self, text):
        files = (path for path in self.checkout.home.rglob("*") if path.is_file())
        return [path.name for path in files if text.encode() in path.read_bytes()]
