"""Use a release's store through every edge of the product, and note what each offers."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from tests.compatibility import surface
from tests.compatibility.release import CLOCK, PROJECT, Release
from tests.support.command import Command
from tests.support.mcp_client import connect
from tests.support.server import private_server
from tests.support.stories import ERROR, FAILING, PUSH


def current_surface(release: Release, home: Path) -> set[str]:
    """In an empty HOME, which is the working directory. It needs a Redis."""
    release.unpack(home)
    lines = {*surface.of_commands(), *surface.of_python(), *surface.of_settings()}
    lines |= {*_of_commands(release, home)}
    with connect(cwd=home) as connection:
        lines |= {*surface.of_tools(connection.tools())}
    with private_server() as server:
        lines |= {*surface.of_routes(server.client.get("/openapi.json").json())}
        lines |= {*surface.of_metrics(server.client.get("/metrics").text)}
    return lines


def _of_commands(release: Release, home: Path) -> Iterator[str]:
    oncebitten = Command()

    def answer(name: str, *words: object):
        options = ("--json", "--as-of", CLOCK, "--project", PROJECT)
        ended = oncebitten(*name.split(" (")[0].split(), *options, *words, status=None)
        assert ended.exit_code in (0, 3), ended.output
        return json.loads(ended.stdout)

    failures = {one["command"]: one["id"] for one in answer("list") if one["verify_call_id"]}
    patterns = {one["symptom"]: one["id"] for one in answer("patterns")}
    pattern, other = patterns[ERROR], patterns[release.facts["spare"]]
    inputs = home / "inputs"
    runs = {
        "list": [],
        "query": ["yaml"],
        "patterns": [],
        "show (failure)": [failures[FAILING]],
        "show (pattern)": [pattern],
        "brief": ["Run tools/render.py with yaml"],
        "explain": [FAILING, "--error", ERROR],
        "replay": [inputs / "history"],
        "stats": [],
        "health": [],
        # X        "review": [],
        # X        "report": ["--output", home / "report.html"],
        "export": [],
        "learn": [inputs],
        "sync": [inputs],
        "import": [release.folder / "export.jsonl"],
        "capture": [FAILING, "--error", ERROR, "--exit-code", 1],
        "correct": [pattern, "--correction", "Install the requirements"],
        "invalidate": [other, "--reason", "It hides the error"],
        "approve (revoking)": [failures[PUSH], "--revoke"],
        "approve": [failures[PUSH], "--yes"],
        "merge": [pattern, other],
        "synthesize": [],
        "sweep": [],
        "reindex": [],
        "redact": [],
        "redact (stored)": ["--stored"],
        "prune": ["--older-than", "1h", "--yes"],
        "forget": [pattern],
        "install": ["claude-code", "--no-learn"],
        "doctor": [],
        "uninstall": [],
        "token create": ["--agent", "builder"],
        "token list": [],
        "enqueue": ["Render", "--agent", "builder"],
        "dispatch": ["--agent", "builder", "--once", "true"],
        "fleet check": [],
        "fleet gate": ["--agent", "builder"],
    }
    for name, words in runs.items():
        yield from surface.of_json(f"json {name} ", answer(name, *words))
    (home / PROJECT).mkdir()
    os.chdir(home / PROJECT)
    for name in ("init", "trust"):
        yield from surface.of_json(f"json {name} ", oncebitten.json(name))
    line = json.dumps({"id": "1", "command": FAILING, "output": ERROR, "exit_code": 1})
    yield from surface.of_json("json explain (lines) ", oncebitten.jsonl("explain", stdin=line))
