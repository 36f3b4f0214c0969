"""A fleet to check: its spend, streams and triggers, and a webhook on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, pairwise

from click.testing import CliRunner

from oncebitten.cli.main import cli
from oncebitten.core.session import Report
from oncebitten.ingest.reports.batch import ingest_reports
from tests.support.reports import iso, report
from tests.support.stories import NOW

MINUTE = 60
HOUR = 3600
_TASKS = count(1)


def spend(database, agent, *costs, ago=MINUTE, now=NOW, errors=(), **fields):
    """A session for each cost, from its report."""
    reports = []
    for cost in costs:
        task = f"T-{next(_TASKS)}"
        content = report(*errors, at=now - ago, cost=cost, **{"task_id": task} | fields)
        reports.append(Report(f"COMP-{task}.md", agent, content, now))
    return ingest_reports(database, reports, now + HOUR).session_ids


def configure(home, text):
    (home / ".oncebitten").mkdir(exist_ok=True)
    (home / ".oncebitten/config.toml").write_text(text)


def fill(client, key, entries, ago=MINUTE, **fields):
    """Gives the entries' ids."""
    pipeline = client.pipeline()
    for _ in range(entries):
        pipeline.xadd(key, {"task": "Build it"} | fields, id=f"{round((NOW - ago) * 1000)}-*")
    return pipeline.execute()


def trigger(client, *agents, ago=MINUTE):
    """Each triggers the next."""
    for source, target in pairwise(agents):
        client.zadd(f"ge:hook:graph:{source}", {target: NOW - ago})


def ask(*words, now=NOW):
    """The JSON of a `fleet` command, with its stderr under "warnings"."""
    result = CliRunner().invoke(
        cli, ["fleet", *words, "--json", "--as-of", iso(now)], catch_exceptions=False
    )
    assert result.exit_code in (0, 3), result.output
    answer = json.loads(result.stdout)
    assert answer["ok"] == (result.exit_code == 0)
    return answer | {"warnings": result.stderr}


def found(*words, now=NOW):
    """The kind, severity and subject of each finding, by default of `fleet check`."""
    findings = ask(*words or ["check"], now=now)["findings"]
    return [(one["kind"], one["severity"], one["subject"]) for one in findings]


@contextmanager
def webhook():
    """Its `bodies` are those that it accepted, and `answer` gives the status for each."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.answer(body)
            server.requests += 1
            if status == 200:
                server.bodies.append(body)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies, server.requests, server.answer = [], 0, lambda _: 200
        server.url = f"http://127.0.0.1:{server.server_port}/services/private-path"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
