import os
import re
import subprocess

import pytest

from tests.support.command import PROGRAM, finish
from tests.support.needs import lacking

#: One of each way in which a command prints, and of each way in which it ends.
PRINTERS = [
    ["--help"],
    ["token", "--help"],
    ["completion", "zsh"],
    ["patterns", "--all"],
    ["patterns", "--all", "--json"],
    ["doctor", "--json"],
    ["export", "--all"],
    ["export", "--all", "--output", "/dev/stdout"],
    ["report", "--output", "-"],
]


def test_closed_pipe_ends_it_quietly(learned):
    reader, writer = os.pipe()
    os.close(reader)
    for words in PRINTERS:
        assert finish(learned.start(*words, stdout=writer), status=1)[1] == b"", words
    os.close(writer)


def test_reader_that_leaves_after_one_line_ends_it_quietly(oncebitten, tmp_path):
    lines = tmp_path / "lines"
    lines.write_text('{"command": "make", "output": "make: not found", "exit_code": 127}\n' * 5000)
    with lines.open() as stdin:
        process = oncebitten.start("explain", "--jsonl", stdin=stdin)
    assert b'"failure": true' in process.stdout.readline()
    process.stdout.close()
    assert finish(process, status=1)[1] == b""


@pytest.mark.parametrize("words", [["--help"], ["list"], ["doctor", "--json"]])
def test_full_disk_is_named_once(oncebitten, words):
    if not os.path.exists("/dev/full"):
        lacking("/dev/full")
    with open("/dev/full", "w") as full:
        message = finish(oncebitten.start(*words, stdout=full), status=1)[1]
    assert message.startswith(b"oncebitten: ")
    assert message.count(b"No space left") == 1


def test_work_is_done_with_every_stream_closed(oncebitten):
    closed = ["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh", *PROGRAM]
    failing = ["sh", "-c", "echo 'make: not found'; exit 127"]
    assert subprocess.run([*closed, "run", "--json", *failing]).returncode == 127
    assert [row["headline"] for row in oncebitten.json("list")] == ["make: not found"]


def test_error_keeps_its_status_when_stderr_has_no_reader(oncebitten):
    reader, writer = os.pipe()
    os.close(reader)
    finish(oncebitten.start("paterns", stderr=writer), status=2)
    os.close(writer)


def test_no_color_leaves_no_colour(learned, monkeypatch):
    colour = re.compile(r"\x1b\[(?:\d+;)*[349]\d[;m]")
    assert colour.search(learned.on_terminal("patterns", "--all"))
    monkeypatch.setenv("NO_COLOR", "1")
    assert not colour.search(learned.on_terminal("patterns", "--all"))
