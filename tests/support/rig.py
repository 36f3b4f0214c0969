"""Run a real coding client offline against a scripted model, with the rig in ../shared."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from oncebitten.store import session_records
from oncebitten.store.learner_process import try_lock
from tests.support.needs import lacking
from tests.support.shared import REPOSITORY, shared

#: Each client's name in the rig.
CLIENTS = {
    "claude-code": "claude",
    "codex": "codex",
    "gemini-cli": "gemini",
    "opencode": "opencode",
    "opencode2": "opencode2",
    "copilot-cli": "copilot",
    "pi": "pi",
}
#: A newer client is in a test only where it has something of its own to show.
FIRST_CLIENTS = ("claude-code", "codex", "gemini-cli", "opencode")
#: Read on import, since each test clears our variables.
_INSTALLED_IN = Path(os.environ.get("ONCEBITTEN_CLIENTS") or REPOSITORY / ".tools" / "clients")
_PATIENCE_S = 120


def our_name(client: str) -> str:
    """To oncebitten, both major versions of OpenCode are one client."""
    return client.removesuffix("2")


def play(
    client: str,
    home: Path,
    project: Path,
    *commands: str,
    approve: bool = True,
    options: Sequence[str] = (),
) -> list[str]:
    """One session that runs the commands. Gives each request that reached the model.

    `options` are the rig's, and after `--` the client's own. What the client printed is added
    to client.log in the home folder.
    """
    name = CLIENTS[client]
    _require(name)
    log = home / "requests.jsonl"
    words = [sys.executable, "-B", shared("clients/rig/drive.py"), name, "--clients", _INSTALLED_IN]
    words += ["--home", home, "--cwd", project, "--requests", log, "--timeout", _PATIENCE_S]
    words += [word for command in commands for word in ("--run", command)]
    words += ["--approve-hooks"] if approve else []
    words += options
    session = subprocess.run(
        list(map(str, words)), env={"PATH": os.environ["PATH"]}, capture_output=True, text=True
    )
    with (home / "client.log").open("a") as shown:
        shown.write(session.stdout + session.stderr)
    assert session.returncode == 0, session.stdout + session.stderr
    requests = map(json.loads, log.read_text().splitlines())
    return [json.dumps(request["body"]) for request in requests if request["main"]]


def wait_until(is_done: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + _PATIENCE_S
    while not is_done():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)


def wait_for_learner(home: Path) -> None:
    store = home / ".oncebitten"

    def is_idle():
        if not (store / "learner.json").exists() or session_records.due_files(str(store)):
            return False
        lock = try_lock(str(store))
        return lock is not None and os.close(lock) is None

    wait_until(is_idle, "the learner")
    error = json.loads((store / "learner.json").read_text())["error"]
    assert error is None, error
    (store / "learner.json").unlink()


def _require(name: str) -> None:
    if not (_INSTALLED_IN / name / "node_modules" / ".bin" / name).exists():
        lacking(f"the client {name}: run `make clients`")
    for program in ("node", "unshare"):
        if not shutil.which(program):
            lacking(program)
    isolate = ["unshare", "-n" if os.geteuid() == 0 else "-rn", "true"]
    if subprocess.run(isolate, capture_output=True).returncode:
        lacking("leave to make a network namespace")
