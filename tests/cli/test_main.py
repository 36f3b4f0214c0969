import os
import subprocess
import sys

import pytest

from oncebitten.cli import failures
from tests.support.command import finish
from tests.support.stories import ERROR, FAILING

INTERRUPT_IN_A_FINALISER = """
import signal, time, weakref
from oncebitten.cli.main import run
from oncebitten.browse import fast_list

def list_slowly(*_arguments):
    weakref.finalize(set(), signal.raise_signal, signal.SIGINT)
    for _ in range(500):
        time.sleep(0.01)

signal.signal(signal.SIGINT, signal.default_int_handler)
fast_list.list_failures = list_slowly
run()
"""


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["teach"], "teach"),
        (["learn", "missing"], "missing does not exist"),
        (["replay", "missing"], "missing does not exist"),
        (["list", "--recent", "0"], "--recent"),
        (["list", "--project", " "], "--project"),
        (["patterns", "--as-of", "yesterday"], "--as-of"),
        (["patterns", "--as-of", "0001-01-01"], "--as-of"),
        (["query", " "], "nothing to search for"),
        (["show", "ffff"], "'ffff'"),
        (["explain"], "COMMAND"),
        (["explain", "make", "--jsonl"], "--jsonl"),
    ],
)
def test_bad_usage_is_named_on_stderr_with_status_2(oncebitten, words, named):
    result = oncebitten(*words, status=2)
    assert named in result.stderr
    assert not result.stdout


def test_home_that_cannot_be_made_is_named_with_status_1(oncebitten, history, home, monkeypatch):
    (home / "file").touch()
    monkeypatch.setenv("ONCEBITTEN_HOME", str(home / "file" / "store"))
    message = oncebitten("learn", history, status=1).stderr
    assert str(home / "file" / "store") in message
    assert "ONCEBITTEN_HOME" in message


def test_own_fault_shows_a_traceback_only_when_asked_and_never_its_message(oncebitten, monkeypatch):
    def fault(*_arguments):
        raise KeyError(ERROR)

    monkeypatch.setattr(failures, "list_failures", fault)
    plain, debug = (oncebitten("list", *more, status=1).stderr for more in ([], ["--debug"]))
    assert "KeyError" in plain
    assert "in fault" not in plain
    assert "in fault" in debug
    assert ERROR not in debug


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_closed_pipe_ends_it_quietly(learned, form):
    reader, writer = os.pipe()
    os.close(reader)
    process = learned.start("patterns", "--all", *form, stdout=writer)
    os.close(writer)
    assert finish(process, status=1)[1] == b""


def test_ctrl_c_that_lands_in_a_finaliser_still_stops_it():
    command = [sys.executable, "-c", INTERRUPT_IN_A_FINALISER, "list"]
    _, message = finish(subprocess.Popen(command, stderr=subprocess.PIPE), status=130)
    assert b"Traceback" not in message


def test_only_learn_creates_a_store(oncebitten, history, home):
    for words in (["replay", history], ["explain", FAILING, "--error", ERROR], ["query", "a"]):
        oncebitten(*words)
    assert "Run `oncebitten learn`" in oncebitten("patterns").stdout
    assert list(home.iterdir()) == []


def test_replay_and_explain_leave_a_store_as_it_was(learned, history, home):
    def files():
        return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}

    before = files()
    learned("replay", history, "--project", "other")
    learned("explain", "make", "--error", "make: *** No rule to make target 'a'.  Stop.")
    learned("explain", "--jsonl", stdin='{"command": "make", "exit_code": 2}')
    assert files() == before
