import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.support.command import TIMEOUT_S
from tests.support.ports import eventually
from tests.support.programs import program
from tests.support.shared import REPOSITORY


@contextmanager
def demo(home):
    """However it ends, it must leave no process and no file, and the user's store alone."""
    program("initdb"), program("redis-server")
    with tempfile.TemporaryDirectory() as scratch:
        os.chmod(scratch, 0o755)  # for PostgreSQL's user
        with subprocess.Popen(
            [sys.executable, "-m", "examples.fleet.demo"],
            cwd=REPOSITORY,
            env=os.environ | {"TMPDIR": scratch, "ONCEBITTEN_HOME": str(home / "store")},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                yield process, scratch
            finally:
                process.terminate()
        eventually(lambda: not processes_in(scratch))
        assert os.listdir(scratch) == os.listdir(home) == []


def processes_in(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.readlink(process / "cwd").startswith(folder):
                found.append(process)
    return found


def test_a_lesson_of_one_agent_reaches_the_others(home):
    with demo(home) as (process, _):
        shown, said = process.communicate(timeout=3 * TIMEOUT_S)
    assert (process.returncode, said) == (0, "")
    story, check, health = shown.split("\n$ oncebitten ")
    tasks = re.split(r"\n\d\. ", story)[1:]
    assert [task.count("\n   $ ") for task in tasks] == [4, 2, 2, 1]
    assert "gives a fix for this error: sh release.sh" in tasks[1]
    assert ["LEARNING" in task for task in tasks] == [False, False, False, True]
    assert "$0.45 of $100.00" in check
    assert "4 of 4 sessions" in health


@pytest.mark.parametrize("after", ["Starting", "1. builder"])
def test_ctrl_c_leaves_nothing(home, after):
    with demo(home) as (process, scratch):
        assert any(line.startswith(after) for line in process.stdout)
        eventually(lambda: len(processes_in(scratch)) > 1)
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate(timeout=TIMEOUT_S)[1] == ""
    assert process.returncode == 130


def test_a_failure_leaves_nothing(home):
    with demo(home) as (process, scratch):
        assert any(line.startswith("1. builder") for line in process.stdout)
        (redis,) = processes_in(f"{scratch}/oncebitten-redis")
        os.kill(int(redis.name), signal.SIGKILL)
        assert "can't reach Redis" in process.communicate(timeout=TIMEOUT_S)[1]
    assert process.returncode == 1
