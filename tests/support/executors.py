"""Executors with a scripted agent, whose task is the Python that it runs."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import yaml
from sqlalchemy import select

from oncebitten.store import schema
from oncebitten.store.database import Database
from tests.support.ports import eventually

STREAM, GROUP, DEAD = "triggers.builder", "oncebitten", "oncebitten:dead:builder"
_AGENT = """
import json, os, subprocess, sys, time
from pathlib import Path
from os import environ

prompt = sys.argv[1] if sys.argv[1:] else sys.stdin.read()
attempt = int(environ["ONCEBITTEN_ATTEMPT"])
here = Path(__file__).parent
with open(here / "runs.jsonl", "a") as log:
    log.write(json.dumps({"pid": os.getpid(), "prompt": prompt, **environ}) + "\\n")

def state(**fields):
    Path(environ["ONCEBITTEN_REPORT_FILE"]).write_text(json.dumps(fields))

def emit(**record):
    print(json.dumps(record), flush=True)

def wait_for(name):
    while not (here / name).exists():
        time.sleep(0.02)

def hang():
    wait_for("never")

task = Path(environ["ONCEBITTEN_TASK_FILE"]).read_text()
if task.startswith("run "):
    exec(task[4:])
"""


class Executors:
    def __init__(self, oncebitten, redis, folder):
        self.oncebitten, self.redis, self.folder = oncebitten, redis, folder
        self.outbox = folder / "builder" / "outbox"
        self.command = [sys.executable, "-IS", folder / "agent.py"]
        (folder / "agent.py").write_text(_AGENT)
        self._started = []

    def add(self, code="pass", **fields):
        """As any producer might."""
        return self.redis.xadd(STREAM, {"task": f"run {code}", **fields})

    def drain(self, *flags, command=None, status=0):
        """Run an executor in this process until it is idle, and give its tally."""
        words = self._words(("--exit-when-idle", "--quiet", *flags), command)
        result = self.oncebitten(*words, status=status)
        self.said = result.stderr
        return json.loads(result.stdout or "null")

    def start(self, *flags, **options):
        """Its stderr goes to the file at `.log`."""
        log = self.folder / f"executor-{len(self._started)}.log"
        with log.open("wb") as file:
            words = self._words(flags, None)
            process = self.oncebitten.start(*words, stderr=file, **options)
        process.log = log
        self._started.append(process)
        return process

    def close(self):
        for process in self._started:
            with process:
                process.kill()

    def release(self, name):
        (self.folder / name).touch()

    def runs(self, at_least=0):
        """What each run of the agent was given."""
        log = self.folder / "runs.jsonl"
        log.touch()
        eventually(lambda: log.read_text().count("\n") >= at_least)
        return list(map(json.loads, log.read_text().split("\n")[:-1]))

    def ran(self):
        return [run["ONCEBITTEN_TASK_ID"] for run in self.runs()]

    def reports(self):
        """The fields of each, oldest first."""
        texts = (path.read_text() for path in self.outbox.glob("COMP-*.md"))
        found = [yaml.safe_load(text.split("\n---\n")[0]) for text in texts]
        return sorted(found, key=lambda one: one["started_at"])

    def dead(self):
        return [fields for _, fields in self.redis.xrange(DEAD)]

    def pending(self):
        """The owner of each task that is not acknowledged."""
        return [one["consumer"] for one in self.redis.xpending_range(STREAM, GROUP, "-", "+", 999)]

    def configure(self, text):
        store = Path.home() / ".oncebitten"
        store.mkdir(exist_ok=True)
        (store / "config.toml").write_text(text)

    def stored(self, table, *columns):
        query = select(*(schema.metadata.tables[table].c[name] for name in columns))
        database = Database()
        try:
            with database.read() as connection:
                return sorted(map(tuple, connection.execute(query)), key=str)
        finally:
            database.close()

    def _words(self, flags, command):
        own = "--agent", "builder", "--outbox", self.outbox, "--retry-after", 0, "--json"
        return "dispatch", *own, *flags, "--", *(command or self.command)


def is_alive(pid):
    """An orphan that nobody has waited for is dead all the same."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return sys.platform != "linux" and not subprocess.call(["kill", "-0", str(pid)])


def claude_reply(number, input_tokens, session="s-1", model="claude-haiku-4-5", **more):
    """A line of `stream-json`. This model's input costs $1 for a million tokens, its output $5."""
    message = {"id": f"m{number}", "model": model, "usage": {"input_tokens": input_tokens}}
    return {"type": "assistant", "session_id": session, "message": message | more}


def claude_call(number, command, output, is_error, session="s-1"):
    use = {"type": "tool_use", "id": f"t{number}", "name": "Bash", "input": {"command": command}}
    result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": output}
    answer = {"content": [result | {"is_error": is_error}]}
    return [
        claude_reply(number, 100, session, content=[use]),
        {"type": "user", "session_id": session, "message": answer},
    ]


def claude_result(cost, session="s-1", **more):
    totals = {"total_cost_usd": cost, "num_turns": 1, "usage": {"input_tokens": 900}}
    return {"type": "result", "session_id": session, **totals, **more}


def printing(*records):
    """The code that prints them."""
    return "; ".join(f"emit(**{record!r})" for record in records)
