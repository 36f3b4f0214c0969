"""What is different on macOS, imitated as far as Linux can. On macOS most of it is real."""

import fcntl
import json
import os
import select
import sqlite3
import subprocess
import sys
import unicodedata
from contextlib import closing

import pytest

from oncebitten.core.project import identify
from oncebitten.fleet.executor import run
from oncebitten.hook import launcher
from oncebitten.store import learner_process
from oncebitten.store.sqlite_file.salvage import Salvage
from tests.support.command import TIMEOUT_S, finish
from tests.support.git import repository
from tests.support.rig import wait_for_learner
from tests.support.transcripts import ClaudeCode

IS_MACOS = sys.platform == "darwin"


@pytest.fixture
def respell(monkeypatch):
    """Gives a second name for a folder: in lower case, and with its accents apart."""

    def respelled(folder):
        typed = folder.with_name(unicodedata.normalize("NFD", folder.name.lower()))
        if not IS_MACOS:
            subprocess.run(["cp", "-R", folder, typed], check=True)
            answer = os.fsencode(folder).ljust(1024, b"\0")
            monkeypatch.setattr(sys, "platform", "darwin")
            monkeypatch.setattr(fcntl, "F_GETPATH", 50, raising=False)
            monkeypatch.setattr(fcntl, "fcntl", lambda *_: answer)
        return typed

    return respelled


@pytest.mark.parametrize("make", [repository, os.mkdir])
def test_a_folder_is_one_project_however_its_name_is_typed(tmp_path, respell, make):
    make(folder := tmp_path / "Café")
    make(other := tmp_path / "Other")
    assert vars(identify(str(respell(folder)))) == vars(identify(str(folder)))
    assert identify(str(other)).root == str(other)


def test_a_deleted_folder_keeps_the_name_that_it_had_under_private(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    for folder in ("/tmp/gone/app", "/var/folders/gone/T/app"):
        assert identify(folder).key == identify(f"/private{folder}").key


@pytest.mark.parametrize("name", [".OnceBitten/Oncebitten.DB", ".ONCEBITTEN/config.toml"])
def test_a_report_is_not_written_over_the_store_in_other_letters(oncebitten, home, name):
    refusal = oncebitten("report", "--output", home / name, status=2)
    assert "among the store's own files" in refusal.stderr


@pytest.mark.parametrize("name", ["script", "a#b", "Application Support", "long" * 40])
def test_an_interpreter_that_no_shebang_can_name_is_run_by_sh(hook, tmp_path, monkeypatch, name):
    python = tmp_path / name
    if name == "script":
        python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
        python.chmod(0o755)
    else:
        python.symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setattr(launcher, "_MAX_SHEBANG_BYTES", len(str(tmp_path)) + 127)
    hook.program = launcher.write(str(hook.store))
    assert (hook.store / "bin/hook").read_text().startswith("#!/bin/sh\n")
    assert hook(hook.failure()) == ("", "")
    assert len(hook.captures()) == 1


#: Runs the launcher as macOS would, with a Python that lacks `setsid` in `posix_spawn`.
AS_ON_MACOS = """
import fcntl, posix, sys
def refuse(*_, **__): raise NotImplementedError
posix.posix_spawn = refuse
if sys.platform != "darwin":
    sys.platform, fcntl.F_GETPATH = "darwin", -1
leave = posix._exit
posix._exit = lambda status: (print(*sys.modules, flush=True), leave(status))
del sys.argv[0]
exec(open(sys.argv[0], "rb").read())
"""


def test_the_hook_stays_light_and_starts_its_learner_there(hook, home):
    def modules_for(event):
        script = f"{hook.program}.py" if os.path.exists(f"{hook.program}.py") else hook.program
        words = [sys.executable, "-IS", "-c", AS_ON_MACOS, script, "claude-code"]
        done = subprocess.run(
            words, input=json.dumps(event), env=hook.environment, capture_output=True, text=True
        )
        assert done.stderr == ""
        return done.stdout.split()

    call = {"tool_name": "Bash", "tool_input": {"command": "make"}}
    loaded = modules_for(hook.event("PreToolUse", **call))
    assert "oncebitten.core.project" in loaded
    assert "_collections_abc" not in loaded
    modules_for(hook.event("Stop"))
    wait_for_learner(home)


def test_learn_needs_far_fewer_open_files_than_the_256_of_macos(oncebitten, tmp_path):
    for number in range(100):
        ClaudeCode(f"s{number}").bash("make", "ok").write(tmp_path / f"{number}.jsonl")
    limited = ["sh", "-c", 'ulimit -n 64 && exec "$@"', "sh", sys.executable, "-m", "oncebitten"]
    process = subprocess.Popen([*limited, "learn", tmp_path, "--json"], stdout=subprocess.PIPE)
    assert json.loads(finish(process)[0])["sessions"] == 100


@pytest.mark.skipif(sys.version_info < (3, 12), reason="Python 3.11 can't change this mode")
def test_a_database_that_is_cut_short_is_read_in_apples_defensive_mode(tmp_path):
    with closing(sqlite3.connect(file := tmp_path / "cut.db")) as connection:
        connection.executescript(
            "CREATE TABLE alembic_version AS SELECT '0001';"
            "CREATE TABLE filler AS SELECT zeroblob(100000)"
        )
    os.truncate(file, file.stat().st_size // 2)
    with closing(sqlite3.connect(file)) as connection:
        connection.setconfig(sqlite3.SQLITE_DBCONFIG_DEFENSIVE, True)
        assert Salvage(connection).revisions() == ["0001"]


#: Its child has a group of its own, ignores SIGTERM, and waits for a line on stdin.
AGENT = """
import subprocess, sys
child = "import signal; signal.signal(15, signal.SIG_IGN); print(flush=True); print(input())"
subprocess.run([sys.executable, "-c", child, sys.argv[1]], start_new_session=True)
"""


@pytest.mark.parametrize(("argument", "said"), [(learner_process.PROGRAM, b"alive\n"), ("x", b"")])
def test_without_proc_a_stopped_agents_commands_end_too(tmp_path, monkeypatch, argument, said):
    with open(run._KEEPER) as source:
        text = source.read().replace('sys.platform == "linux"', "False").replace("/proc", "/none")
    (keeper := tmp_path / "keeper.py").write_text(text)
    monkeypatch.setattr(run, "_KEEPER", str(keeper))
    os.mkfifo(pipe := tmp_path / "stdin")
    with open(pipe, "r+b", buffering=0) as stdin:
        command = [sys.executable, "-c", AGENT, argument]
        process = run.AgentProcess(command, dict(os.environ), str(pipe), str(tmp_path / "scratch"))
        with closing(process), process.stdout, process.stderr:
            assert select.select([process.stdout], [], [], TIMEOUT_S)[0]
            process.stdout.readline()
            process.stop()
            assert process.wait(TIMEOUT_S) == 143
            stdin.write(b"alive\n")
            assert process.stdout.read() == said
