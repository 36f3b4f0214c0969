"""Keep what this version writes and offers, for later versions to be tested against.

python -m tests.compatibility.record
"""

import gzip
import json
import os
import shutil
import sys
from pathlib import Path

from oncebitten import __version__
from oncebitten.core.pattern import DAY_S
from oncebitten.store.database import Database
from oncebitten.store.migrations import REVISION
from tests.compatibility.release import CLOCK, PROJECT, RELEASES, SETTINGS, Release, stored_facts
from tests.compatibility.tour import current_surface
from tests.support import reports, stories
from tests.support.captures import capture
from tests.support.command import Command
from tests.support.redis_server import private_server as private_redis
from tests.support.transcripts import START

#: Its path ends up in the store.
_SCRATCH = Path("/tmp/oncebitten-release")
_CONFIG = """\
[learnings.ignore]
commands = ["cargo test*"]

[learnings.redaction]
custom_patterns = ['ACME-\\d{8}']
keep_env = ["NODE_ENV"]

[thresholds]
session_cost = 8

[publishing]
agent_file = false
"""
_MISSING = "bash: {}: command not found"
_NOT_KEPT = (
    "bin",
    "backups",
    "cache",
    "cycles",
    "published",
    "prices.json",
    "*.lock",
    "*.db*",
    ".*",
)


def _fill(oncebitten: Command, home: Path) -> None:
    def run(*words):
        return oncebitten.json(*words, "--project", PROJECT, "--as-of", CLOCK)

    def captured(program, day):
        path = capture(program, _MISSING.format(program), cwd="/src/app", at=START + day * DAY_S)
        return run("show", path.name)["id"]

    store = home / ".oncebitten"
    (store / "kg").mkdir(parents=True)
    (store / "config.toml").write_text(_CONFIG)
    (store / "kg/bun install.md").write_text("synonyms:: npm install, yarn install\n")
    unchecked = stories.session(4.2).bash("git commit -m x", "husky - pre-commit script failed", 1)
    unchecked.bash("git commit -m x --no-verify", "1 file changed")
    sessions = [*map(stories.fixed, range(4)), stories.forced(4), unchecked]
    oncebitten("learn", stories.write_history(home / "inputs/history", *sessions), "--as-of", CLOCK)
    reports.Fleet(None, home / "inputs").write(reports.report(reports.SOLVED, reports.REFUSED))
    run("sync", home / "inputs")
    ids = {one["command"]: one["id"] for one in run("list")}
    run("approve", ids[stories.PUSH], "--yes")
    run("correct", captured("jq", 1), "--correction", "Use `python -m json.tool`. Проверено")
    run("correct", captured("rg", 1.1), "--correction", "Use grep", "--by-agent")
    run("merge", captured("fd", 1.2), captured("fdfind", 1.3))
    wrong = captured("bat", 1.4)
    run("correct", wrong, "--correction", "Use dog")
    run("invalidate", wrong, "--reason", "There is no such program")
    run("forget", captured("gone", 1.5))
    captured("spare", 1.6)
    run("token", "create", "--agent", "builder")
    run("synthesize")


def _keep(oncebitten: Command, home: Path, folder: Path) -> None:
    store = home / ".oncebitten"
    facts = {"revision": REVISION, "spare": _MISSING.format("spare")}
    facts["stored"] = stored_facts(oncebitten)
    shutil.copytree(home / "inputs", folder / "inputs")
    shutil.copytree(store, folder / "store", ignore=shutil.ignore_patterns(*_NOT_KEPT))
    (folder / "facts.json").write_text(json.dumps(facts, indent=1) + "\n")
    oncebitten("export", "--all", "--output", folder / "export.jsonl", "--as-of", CLOCK)
    database = Database()
    database.scrub()
    database.close()
    packed = gzip.compress((store / "oncebitten.db").read_bytes(), mtime=0)
    (folder / "store/oncebitten.db.gz").write_bytes(packed)
    for client in ("claude-code", "codex", "gemini-cli", "opencode"):
        oncebitten("install", client, "--mcp", "--no-learn")
    for name in SETTINGS:
        (folder / "settings" / name[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(home / name, folder / "settings" / name[1:])


def _enter(name: str, **variables: str) -> Path:
    home, path = _SCRATCH / name, os.environ["PATH"]
    home.mkdir()
    os.chdir(home)
    os.environ.clear()
    os.environ.update(HOME=str(home), PATH=path, **variables)
    return home


def main() -> None:
    folder = RELEASES / __version__
    if folder.exists():
        sys.exit(f"{folder} is there already. Raise the version first.")
    _SCRATCH.mkdir()
    try:
        home = _enter("home")
        _fill(Command(), home)
        _keep(Command(), home, folder)
        shutil.rmtree(home)
        with private_redis() as redis:
            lines = current_surface(Release(folder), _enter("tour", ONCEBITTEN_REDIS_URL=redis.url))
        (folder / "surface.txt").write_text("".join(f"{line}\n" for line in sorted(lines)))
    finally:
        shutil.rmtree(_SCRATCH)


if __name__ == "__main__":
    main()
