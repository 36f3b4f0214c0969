"""Run each command on the example history, and note the JSON that it gives."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from unittest.mock import MagicMock, patch

from click.testing import CliRunner

from examples import history
from oncebitten.cli.main import cli
from oncebitten.fleet.enqueue import Enqueued
from oncebitten.fleet.monitor.readings import Readings, Stream

_FAILING, _ERROR = "python render.py", "ModuleNotFoundError: No module named 'jinja2'"


def answers() -> dict[str, list[object]]:
    """By command. They come from another process, which has a HOME of its own."""
    with tempfile.TemporaryDirectory() as home:
        ended = subprocess.run(
            [sys.executable, "-m", __name__],
            cwd=Path(__file__).parents[2],
            env={"HOME": os.path.realpath(home), "PATH": os.defpath},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
    if ended.returncode:
        raise RuntimeError(ended.stderr)
    return json.loads(ended.stdout)


class _Tour:
    def __init__(self) -> None:
        self.answers = defaultdict(list)

    def __call__(self, name: str, *words: object, stdin: str = ""):
        """`name` is the command, with any flag that changes the shape of its answer."""
        typed = [*name.split(), "--json", *map(str, words)]
        ended = CliRunner().invoke(cli, typed, input=stdin, catch_exceptions=False)
        if ended.exit_code not in (0, 3):
            sys.exit(f"{typed}: {ended.output}")
        self.answers[name].append(json.loads(ended.stdout))
        return self.answers[name][-1]


def _look(run: _Tour, home: Path) -> None:
    run("init")
    run("learn", home / "history")
    run("capture", _FAILING, "--error", _ERROR, "--exit-code", 1)
    run("run", "--", "sh", "-c", f'echo "{_ERROR}"; exit 3')
    failure = next(one for one in run("list") if one["reusable"] and not one["withheld"])
    for pattern in run("patterns"):
        run("show", pattern["id"])
        run("brief", f"{pattern['symptom']} {pattern['solution']}")
    run("query", failure["headline"])
    for command in failure["command"], "true":
        run("explain", command, "--error", failure["error"])
    line = {"id": "1", "command": _FAILING, "output": _ERROR, "exit_code": 1}
    run("explain --jsonl", stdin=json.dumps(line))
    run("replay", home / "history")
    run("replay --stops", home / "history")
    for name in ("stats", "health", "review", "suggest", "synthesize", "sweep", "reindex"):
        run(name)
    run("report", "--output", home / "report.html")


def _change(run: _Tour, home: Path) -> None:
    risky = next(one["id"] for one in run("list") if one["withheld"])
    rule = run("rule add", "npm install*", "--say", "Use pnpm")[0]["id"]
    run("rule list")
    run("share", "--yes")
    run("trust")
    run("trust", "--revoke")
    run("rule remove", rule)
    run("approve", risky, "--yes")
    run("approve --revoke", risky)
    first, second, *_ = (one["id"] for one in run("patterns") if one["solution"])
    run("correct", first, "--correction", "Install the requirements")
    run("invalidate", second, "--reason", "It hides the error")
    run("merge", first, second)
    run("merge --undo", first)
    run("report", "--output", home / "report.html")
    run("export", "--output", home / "export.jsonl")
    run("import", home / "export.jsonl")
    (home / "COMP-1.md").write_text("---\noutcome: success\n---\n")
    run("sync", home / "COMP-1.md")
    run("sync --leave")
    (home / "fork").mkdir()
    run("join", home / "fork")
    run("redact", stdin="text")
    run("redact --stored")
    run("prune", "--older-than", "1h", "--yes", "--as-of", "2100-01-01T00:00:00Z")
    run("forget", first)


def _set_up(run: _Tour) -> None:
    run("completion", "bash")
    run("install", "claude-code", "--no-learn", "--skill")
    run("doctor")
    run("uninstall")
    token = run("token create", "--agent", "builder")
    run("token revoke", token["id"])
    run("token list")
    # These two are handed what Redis would have given.
    stream = Stream("triggers.builder", "builder", 1)
    readings = Readings(has_redis=True, dead_letters=[stream], graph={"planner": {"builder"}})
    with patch("oncebitten.cli.fleet.measure", return_value=readings):
        run("fleet check", "--no-alerts")
    queued = MagicMock(return_value=Enqueued(stream.key, "1-0"))
    with patch.multiple("oncebitten.cli.enqueue", open_redis=MagicMock(), enqueue=queued):
        run("enqueue", "Render", "--agent", "builder")
    run("fleet gate", "--agent", "builder")


if __name__ == "__main__":
    home, tour = Path.home(), _Tour()
    for name in ("history", "shop"):
        (home / name).mkdir()
    os.chdir(home / "shop")
    for session in history.sessions(time.time(), os.getcwd()):
        history.write(session, home / "history")
    _look(tour, home)
    _change(tour, home)
    _set_up(tour)
    json.dump(tour.answers, sys.stdout)
