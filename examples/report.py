"""The report on the example history, and the README's picture of it.

    python -m examples.report PAGE [PICTURE]

The hints and stops in it are real: the older sessions are learned first, and each call of the
later ones then goes through the hook's own functions. What the agents do next is made up.
"""

from __future__ import annotations

import contextlib
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from examples import history
from oncebitten.cli.main import cli
from oncebitten.config import load_at
from oncebitten.config.origin import Origin, project_at
from oncebitten.core.files import home_folder
from oncebitten.core.pattern import DAY_S
from oncebitten.core.step import Event, Step
from oncebitten.hook.guard import reason_to_stop
from oncebitten.ingest.captures.live import capture_failure
from oncebitten.ingest.once_per_session import note_start, tell_hint
from oncebitten.ingest.transcripts.learn import learn
from oncebitten.store.database import Database
from tests.support.transcripts import Reading


def live_through(folder: Path, now: float, root: str = history.ROOT) -> None:
    """Fill the store as if the hooks had been installed part of the way through the history."""
    database, hooked_at = Database(), now - history.HOOKED_DAYS * DAY_S
    files = {history.write(one, folder): one.at for one in history.sessions(now, root)}
    learn(database, [file for file, at in files.items() if at < hooked_at], hooked_at)
    for file, at in files.items():
        if at >= hooked_at:
            _serve_hints(Reading(file), at, root)
            learn(database, [file], at)
    database.close()


def _origin(root: str, client: str, session_id: str) -> Origin:
    project, home = project_at(root), home_folder()
    return Origin(project, load_at(root, project.root, home), home, client, session_id)


def _serve_hints(reading: Reading, now: float, root: str) -> None:
    origin = _origin(root, reading.session.client, reading.session.id)
    for step in reading.steps:
        for captured in capture_failure(step, origin, step.at or now):
            tell_hint(origin, captured, step.at or now)


def _prevent_repeats(root: str) -> None:
    """Turn the guard on, share the costliest lesson, and let two new sessions meet the guard."""
    _run("install", "claude-code", "codex", "--guard", "--no-learn")
    with contextlib.chdir(root):
        _run("share", json.loads(_run("suggest", "--json"))[0]["id"], "--yes")
    for session in ("example-today", "example-just-now"):
        note_start(_origin(root, "claude-code", session), time.time())
        step = Step(command="python scripts/seed.py")
        event = Event("before", "PreToolUse", session_id=session, cwd=root, step=step)
        reason_to_stop(event, ["claude-code"], lambda _: None)


def _run(*words: str) -> str:
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")) as printed:
        if status := cli(words, standalone_mode=False):
            sys.exit(status)
    printed.seek(0)
    return printed.read()


def photograph(page: Path, picture: str) -> None:
    """The top of the page, down to its second lesson. It needs Chromium and Playwright."""
    from tests.support.browser import chromium

    with chromium() as browser:
        tab = browser.new_page(viewport={"width": 1200, "height": 1000}, device_scale_factor=1.25)
        tab.goto(page.resolve().as_uri())
        last = tab.locator("#lessons .row").nth(1).bounding_box()
        top = {"x": 0, "y": 0, "width": 1200, "height": last["y"] + last["height"]}
        tab.screenshot(path=picture, clip=top, full_page=True)


def main(page: str, picture: str = "") -> None:
    programs = os.environ.get("PATH", os.defpath)
    with tempfile.TemporaryDirectory() as scratch, mock.patch.dict(os.environ, clear=True):
        os.environ.update(HOME=scratch, PATH=programs)
        root = os.path.realpath(Path(scratch, "example-shop"))
        Path(root, "web").mkdir(parents=True)
        subprocess.run(["git", "init", "--quiet", root], check=True)
        live_through(Path(scratch, "history"), time.time(), root)
        _prevent_repeats(root)
        words = ["report", "--project", "example-shop", "--output", page]
        if status := cli(words, standalone_mode=False):
            sys.exit(status)
    if picture:
        photograph(Path(page), picture)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit("usage: python -m examples.report PAGE [PICTURE]")
    main(*sys.argv[1:])
