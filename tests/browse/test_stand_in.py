"""The commands that only read, where the home folder is read-only."""

import json
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing

import pytest

from oncebitten.store.database import Database
from oncebitten.store.sqlite_file import admission, read_only
from tests.support.captures import capture, edit
from tests.support.old_stores import make_old_store
from tests.support.sandbox import sandboxed
from tests.support.stories import ERROR, FAILING, fixed, write_history

#: Runs several commands in one process, and prints a line of JSON for each.
MANY = """
import json, sys, tempfile
from tests.support.command import Command
if sys.argv[1] == "bare":
    tempfile._candidate_tempdir_list = list
for words in json.loads(sys.argv[2]):
    result = Command()(*words, "--json")
    assert not result.stderr, result.stderr
    print(json.dumps(json.loads(result.stdout)))
"""


@pytest.fixture
def answers(home, tmp_path, monkeypatch, request):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath))
    monkeypatch.setenv("TMPDIR", tempfile.mkdtemp(dir=tmp_path))

    def ask(*commands, room="some"):
        done = sandboxed(home, room, json.dumps(commands), program=(sys.executable, "-c", MANY))
        assert not list(tmp_path.glob("tmp*/*"))
        return list(map(json.loads, done.stdout.splitlines()))

    return ask


def test_every_reading_command_answers_as_it_does_outside(oncebitten, tmp_path, answers):
    oncebitten("learn", write_history(tmp_path / "history", *map(fixed, range(3))))
    oncebitten("rule", "add", "npm *", "--say", "Use bun.", "--project", "app")
    waiting = capture("make docs", "make: sphinx-build: command not found", cwd="/src/app")
    edit(waiting, "\nexit_code:", '\ncorrection: "uv run make docs"\nexit_code:')
    commands = [
        [*words, "--project", "app"]
        for words in (
            ["list"],
            ["query", "sphinx-build"],
            ["show", waiting.name],
            ["rule", "list"],
            ["explain", FAILING, "--error", ERROR],
            ["brief", "run render.py with npm"],
            ["suggest"],
            ["stats"],
            ["patterns"],
        )
    ]
    inside = answers(*commands)
    assert [one["correction"] for one in inside[1]] == ["uv run make docs"]
    assert "uv run" in inside[4]["hint"]
    outside = [oncebitten.json(*words) for words in commands]
    assert inside[:-1] == outside[:-1]
    assert {one["id"] for one in inside[-1]} == {one["id"] for one in outside[-1]}


@pytest.mark.parametrize("kept", [("", "-wal"), ("", "-wal", "-shm")])
def test_what_is_only_in_the_log_is_read(oncebitten, home, tmp_path, answers, kept):
    oncebitten("learn", write_history(tmp_path / "first", fixed(0)))
    file = home / ".oncebitten/oncebitten.db"
    with closing(sqlite3.connect(file)) as holder:
        holder.execute("SELECT * FROM failures").fetchall()
        oncebitten("learn", write_history(tmp_path / "second", fixed(1)))
        for ending in kept:
            shutil.copy(f"{file}{ending}", tmp_path / f"db{ending}")
    for ending in kept:
        shutil.copy(tmp_path / f"db{ending}", f"{file}{ending}")
    assert admission.size_of(f"{file}-wal")
    (listed, patterns) = answers(["list", "--all"], ["patterns", "--all"])
    assert (len(listed), patterns[0]["occurrences"]) == (2, 2)


def test_old_schema_with_no_snapshot_is_read(oncebitten, answers):
    capture(cwd="/src/app")
    make_old_store(Database(), "0013")
    assert [len(found) for found in answers(["list", "--all"], ["patterns", "--all"])] == [1, 1]


@pytest.mark.parametrize("room", ["some", "bare"])
def test_captures_are_found_before_there_is_a_database(oncebitten, answers, room):
    capture(cwd="/src/app")
    found = answers(["query", "yaml", "--all"], ["patterns", "--all"], room=room)
    assert list(map(len, found)) == [1, 1]


def test_a_write_is_refused_and_never_goes_to_the_copy(oncebitten, home):
    path = capture()
    oncebitten("list")
    for words in (["forget", path.name], ["correct", path.name, "--correction", "uv sync"]):
        assert "Traceback" not in sandboxed(home, *words, status=1).stderr
    assert [one["correction"] for one in oncebitten.json("list")] == [None]


def test_damage_is_named(oncebitten, home):
    capture()
    oncebitten("list")
    (home / ".oncebitten/oncebitten.db").write_bytes(b"x" * 5000)
    assert "damaged" in sandboxed(home, "list", status=1).stderr


def test_copy_that_a_writer_overtook_is_made_again(oncebitten, home, monkeypatch):
    capture()
    oncebitten("list")
    file, connect = str(home / ".oncebitten/oncebitten.db"), admission.connect
    stamps = iter([[1], [2], [2], [2]])

    def denying(path, wait_s, **how):
        return connect(path if how else f"{path}/none", wait_s, **how)

    monkeypatch.setattr(admission, "connect", denying)
    monkeypatch.setattr(admission, "is_log_readable", lambda _: True)
    monkeypatch.setattr(read_only, "is_read_only", lambda _: True)
    monkeypatch.setattr(read_only, "stamp", lambda _: next(stamps))
    with closing(read_only.copy_of(file, "9999", 5)) as copy:
        assert copy.execute("SELECT count(*) FROM failures").fetchone() == (1,)
    assert list(stamps) == []
