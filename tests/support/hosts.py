"""The hosts of a fleet: each has a home, a store and a clone of its own."""

import json
import os
import time
from contextlib import chdir, closing, contextmanager
from unittest.mock import patch

from sqlalchemy import select

from oncebitten.fleet.sync.push import body_of, pack
from oncebitten.install.doctor import examine
from oncebitten.store import fleet_files, outbox, schema
from oncebitten.store.database import Database
from tests.support.command import Command
from tests.support.git import repository
from tests.support.hook import Hook
from tests.support.reports import Fleet
from tests.support.stories import ERROR, FAILING, FIX
from tests.support.transcripts import ClaudeCode

REMOTE = "https://example.invalid/acme/app.git"
#: An hour ago, so that what happened then is fresh.
LATELY = int(time.time()) - 3600


class Host:
    def __init__(self, folder, program, agent="builder", remote=REMOTE):
        folder.mkdir()
        self.folder, self.agent, self.hook = folder, agent, Hook(program, folder)
        self.store, self.project = self.hook.store, repository(self.hook.project, remote)
        #: Both the hook's and the commands'.
        self.environment = self.hook.environment
        self.environment["ONCEBITTEN_AGENT"] = agent

    def join(self, url, token):
        self.environment.update(ONCEBITTEN_SERVER_URL=url, ONCEBITTEN_TOKEN=token)
        return self

    @contextmanager
    def entered(self):
        variables = {"ONCEBITTEN_DATABASE_URL": ""} | self.environment
        with patch.dict(os.environ, variables), chdir(self.project):
            yield

    def __call__(self, *words, **options):
        with self.entered():
            return Command()(*words, **options)

    def json(self, *words):
        return json.loads(self(*words, "--json").stdout)

    def sync(self, *words):
        """How the exchange went."""
        return self.json("sync", *words)["fleet"]

    def session(self, name, at=LATELY):
        return ClaudeCode(f"{name}-of-{self.folder.name}-host", cwd=str(self.project), at=at)

    def fixed(self, name="one", fix=FIX, at=LATELY):
        return self.session(name, at).bash(FAILING, ERROR, 1).bash(fix, "done")

    def write(self, transcript):
        return transcript.write(self.folder / "history" / f"{transcript.session_id}.jsonl")

    def learn(self, *transcripts):
        return self.json("learn", *map(self.write, transcripts))

    def write_report(self, content, name="1", agent=None):
        return Fleet(None, self.folder / "agents").write(content, name, agent or self.agent)

    def report(self, content, name="1"):
        return self.json("sync", self.write_report(content, name))

    def hint(self):
        """For the error of the stories, from the real hook, in a new session."""
        return self.hook.hint(self.hook.failure(FAILING, ERROR, session_id=os.urandom(8).hex()))

    def pattern(self):
        (only,) = self.json("patterns", "--all")
        return only["id"]

    def doctor(self):
        """Its findings on the fleet."""
        with self.entered():
            return [one for one in examine(time.time()).findings if one.subject == "fleet"]

    def link(self):
        """As its first exchange with a server does."""
        with self.entered(), closing(Database()) as database, database.write() as connection:
            outbox.save_link(connection, outbox.Link("http://127.0.0.1", "host", 0, ""))

    def upload(self):
        """What it would send now, as JSON. It is then taken to be acknowledged."""
        with self.entered(), closing(Database()) as database, database.write() as connection:
            if not outbox.is_watching(connection):
                outbox.watch(connection)
            items = []
            for of_sessions in (True, False):
                items += outbox.due(connection, of_sessions, "-", 0)
                outbox.acknowledge(connection, items)
            body = body_of(pack(connection, items), fleet_files.make_host_id(str(self.store)), "")
        return json.loads(body)


def everything_in(database):
    """Each table's rows, but for the count of uploads."""
    tables = (one for one in schema.metadata.sorted_tables if one.name != "upload_counts")
    with database.read() as connection:
        return {one.name: sorted(map(repr, connection.execute(select(one)))) for one in tables}
