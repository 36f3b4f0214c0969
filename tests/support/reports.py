"""Completion reports, and a store to sync them into."""

import json
from datetime import UTC, datetime

from sqlalchemy import select

from oncebitten.curation.sync_reports import sync
from oncebitten.ingest.transcripts.learn import learn
from oncebitten.store import schema
from tests.support.stories import ERROR, FAILING, FIX, NOW
from tests.support.transcripts import START

REFUSED = "Error: connect ECONNREFUSED 127.0.0.1:6379"
UNSOLVED = {"error": ERROR, "command": FAILING}
SOLVED = UNSOLVED | {"solution": FIX}


def iso(at):
    return datetime.fromtimestamp(at, UTC).isoformat()


def report(*errors, at=START, **fields):
    """A whole report. A field that is None is left out."""
    whole = {
        "task_id": "T-1",
        "project": "app",
        "outcome": "partial",
        "finished_at": None if at is None else iso(at),
        "cost": 1.0,
        "tokens": 1000,
        "turns": 5,
        "tools_used": ["Bash"],
        "files_modified": [],
        "errors_encountered": errors,
    } | fields
    lines = [f"{name}: {json.dumps(value)}" for name, value in whole.items() if value is not None]
    return "\n".join(["---", *lines, "---", "Free text.", ""])


class Fleet:
    def __init__(self, database, folder):
        self.database, self.folder = database, folder

    def write(self, content, name="1", agent="builder"):
        path = self.folder / agent / "outbox" / f"COMP-{name}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        return path

    def sync(self, content=None, name="1", agent="builder", now=NOW):
        if content is not None:
            self.write(content, name, agent)
        return sync(self.database, [self.folder], now)

    def learn(self, *transcripts):
        files = [one.write(self.folder / f"{one.session_id}.jsonl") for one in transcripts]
        return learn(self.database, files, NOW)

    def rows(self, table, *columns):
        """Sorted; of one column, its values."""
        query = select(*(schema.metadata.tables[table].c[name] for name in columns))
        with self.database.read() as connection:
            found = sorted(map(tuple, connection.execute(query)), key=str)
        return found if len(columns) > 1 else [row[0] for row in found]

    def findings(self):
        """The kind of each, with its session's task."""
        tasks = dict(self.rows("sessions", "id", "task_id"))
        learnings = self.rows("session_learnings", "session_id", "tags")
        return sorted(
            (tags[1], tasks[session])
            for session, tags in learnings
            if tags[0] in ("loop:infinite", "cost:burn")
        )
