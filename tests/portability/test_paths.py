"""A user's whole round, where every path is awkward."""

import json
import os
import subprocess
import sys
import time

import pytest

from oncebitten.clients.claude_code.settings import failure_event
from tests.support.command import TIMEOUT_S, finish
from tests.support.git import repository
from tests.support.installed import command_in
from tests.support.stories import ERROR, FAILING, FIX
from tests.support.transcripts import ClaudeCode

AWKWARD = """Zoë's "日本" 100%20 #1? $x [a]"""
LOCALES = {"utf-8": {"LC_ALL": "C.UTF-8"}, "c": {"LC_ALL": "C"}}


@pytest.mark.parametrize("locale", LOCALES)
def test_every_command_works_under_awkward_paths(oncebitten, tmp_path, locale):
    home, store, other_store = (tmp_path / f"{name} {AWKWARD}" for name in ("h", "s", "other"))
    home.mkdir()
    project = repository(home / AWKWARD)
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), **LOCALES[locale]}
    environment["ONCEBITTEN_HOME"] = str(store)

    def run(*words, **more):
        process = oncebitten.start(*words, "--json", cwd=project, env=environment | more)
        return json.loads(finish(process)[0])

    session = ClaudeCode(cwd=str(project), at=time.time() - 3600)
    session.bash(FAILING, ERROR, 1).bash(FIX, "done")
    session.write(home / ".claude" / "projects" / AWKWARD / f"{AWKWARD}.jsonl")
    assert run("learn")["fixes"] == 1
    run("init")
    run("install", "claude-code", "--no-learn")
    settings = home / ".claude" / "settings.json"
    reply = subprocess.run(
        command_in(settings),
        shell=True,
        input=json.dumps(failure_event(FAILING, ERROR, str(project)), ensure_ascii=False).encode(),
        capture_output=True,
        env={name: environment[name] for name in ("PATH", "HOME", "LC_ALL")},
        timeout=TIMEOUT_S,
    )
    assert (b"uv run" in reply.stdout, reply.stderr) == (True, b"")
    assert len(list((project / ".oncebitten" / "learnings").glob("learning-*.md"))) == 1
    listed = run("list")
    assert [failure["project"] for failure in listed] == [AWKWARD] * 2
    export = home / f"{AWKWARD}.jsonl"
    run("export", "--output", export)
    run("import", export, ONCEBITTEN_HOME=str(other_store))
    imported = run("list", ONCEBITTEN_HOME=str(other_store))
    assert {one["id"] for one in imported} == {one["id"] for one in listed}
    run("uninstall")
    assert not settings.exists()
    assert set(tmp_path.iterdir()) == {home, store, other_store}


def on_windows(code, *words):
    """As near as Linux can come: Windows has neither of these modules."""
    pretence = "import sys; sys.platform = 'win32'; sys.modules.update(fcntl=None, posix=None)"
    command = [sys.executable, "-c", f"{pretence}; {code}", *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S)


@pytest.mark.parametrize(("word", "status"), [("learn", 1), ("--help", 1), ("hook", 0)])
def test_on_windows_the_command_says_what_it_needs(word, status):
    done = on_windows("from oncebitten.__main__ import main; main()", word)
    assert (done.returncode, done.stdout) == (status, "")
    assert done.stderr.startswith("oncebitten: it needs Linux, macOS or WSL")


def test_on_windows_the_python_api_says_so_too():
    assert "needs Linux, macOS or WSL" in on_windows("from oncebitten import Oncebitten").stderr
