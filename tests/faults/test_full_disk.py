"""On a small tmpfs that only these tests' processes can see; else under a limit on files' size."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from oncebitten.clients.claude_code.settings import failure_event
from tests.support import lived_in, stories
from tests.support.forking import forker
from tests.support.lived_in import TODAY, files_in

MOUNT = "unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=24m small "$0" && exec "$@"'
#: SQLite's scratch files, and what is empty or can be made again.
SCRATCH = r"-(wal|shm)$|\.lock$|/cache/|/sessions/"


class Disk:
    def __init__(self, run, folder, is_real):
        self._run, self.folder, self.is_real = run, folder, is_real
        run("--version")
        #: The same folder, as the tests reach it.
        self.view = Path(f"/proc/{run.process.pid}/root{folder}") if is_real else folder

    def __call__(self, *words, status=0, **options):
        ended = self._run(*words, *TODAY, **options)
        assert status in (None, ended.status), ended.output
        assert "fault of its own" not in ended.output
        assert "Traceback" not in ended.output
        return ended

    def json(self, *words):
        return json.loads(self(*words, "--json").output)

    def ids(self):
        return {one["id"]: one["command"] for one in self.json("list", "--all", "--recent", 999)}

    @contextmanager
    def full(self, but=0):
        filler = self.view / "filler"
        self._run.is_limited = not self.is_real
        with open(filler, "wb", 0) as file, suppress(OSError):
            while self.is_real:
                file.write(bytes(1 << 20))
        os.truncate(filler, max(0, filler.stat().st_size - but))
        try:
            yield
        finally:
            filler.unlink()
            self._run.is_limited = False


@pytest.fixture(scope="module")
def empty_disk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("disk")
    is_real = bool(shutil.which("unshare")) and not subprocess.call([*MOUNT, folder, "true"])
    with forker(*(*MOUNT, folder) * is_real) as run:
        yield Disk(run, folder, is_real)


@pytest.fixture
def disk(empty_disk, monkeypatch, tmp_path):
    """It holds the home folder, in which there is a store."""
    monkeypatch.setenv("HOME", str(empty_disk.folder / "home"))
    monkeypatch.chdir(tmp_path)
    (empty_disk.view / "home").mkdir()
    empty_disk("learn", lived_in.write_history(tmp_path / "history", times=10))
    empty_disk("capture", "tool run", "--error", "bash: tool: command not found")
    empty_disk("stats")
    yield empty_disk
    shutil.rmtree(empty_disk.view / "home")


def test_each_command_says_so_and_works_once_there_is_room(disk, tmp_path):
    later = stories.write_history(tmp_path / "later", stories.failed(1.5))
    (capture,) = (key for key, command in disk.ids().items() if command == "tool run")
    disk("export", "--all", "--output", disk.folder / "home/export")
    export = (disk.view / "home/export").read_text().replace(capture, "f" * 16)
    (tmp_path / "export").write_text(export)
    (disk.view / "home/.claude").mkdir()
    (disk.view / "home/.claude/settings.json").write_text('{"model": "opus"}')
    commands = [
        ("capture", "other", "--error", "bash: other: command not found"),
        ("learn", later),
        ("correct", capture, "--correction", "Install it."),
        ("import", tmp_path / "export"),
        ("export", "--all", "--output", disk.folder / "home/export"),
        ("install", "claude-code"),
        ("synthesize",),
    ]
    before, known = files_in(disk.view / "home", SCRATCH), disk.ids()
    with disk.full():
        for words in commands:
            said = disk(*words, status=1).output
            assert any(one in said for one in ("space", "File too large")), words
            assert files_in(disk.view / "home", SCRATCH) == before, words
        event = json.dumps(failure_event(stories.FAILING, stories.ERROR, "/src/app"))
        assert "oncebitten" in disk("hook", "claude-code", stdin=event).output
        assert disk.ids() == known
        assert "Free some" in disk("doctor", status=3).output
        assert files_in(disk.view / "home", SCRATCH) == before
    for words in commands:
        disk(*words)
    assert len(disk.ids()) == len(known) + 3
    assert disk.json("show", capture)["correction"] == "Install it."


def test_the_store_can_be_looked_at_while_a_capture_waits(disk):
    known = disk.ids()
    disk("capture", "other", "--error", "bash: other: command not found")
    with disk.full():
        for words in (["list"], ["query", "yaml"], ["patterns"], ["export"]):
            assert "yaml" in disk(*words, "--all").output
    assert len(disk.ids()) == len(known) + 1


@pytest.mark.parametrize("room", [40 << 10, 150 << 10])
def test_learning_that_runs_out_half_way_carries_on(disk, tmp_path, room):
    later = stories.write_history(
        tmp_path / "later", *(stories.fixed(1 + n / 50) for n in range(1, 21))
    )
    known = disk.ids()
    with disk.full(but=room):
        assert "space" in disk("learn", later, status=1).output
    disk("learn", later)
    assert len(disk.ids()) == len(known) + 20
    assert not list((disk.view / "home").rglob("*damaged*"))


def test_pruning_makes_its_own_room(disk):
    for number in range(12):
        disk("capture", f"big{number}", "--error", "error: it failed\n" + "so it goes\n" * 900)
    known, prune = disk.ids(), ("prune", "--older-than", "0h", "--all", "--yes")
    with disk.full():
        disk._run(*prune)
        if disk.is_real:
            assert not list((disk.view / "home").rglob("learning-*"))
    assert disk._run(*prune).status == 0
    assert len(disk.ids()) == len(known) - 13


def test_a_published_file_stays_whole(disk, home, monkeypatch):
    monkeypatch.setenv("ONCEBITTEN_HOME", str(home))
    shop, notes = disk.folder / "home/shop", disk.view / "home/shop/LEARNINGS.md"
    (home / "config.toml").write_text(f'[publishing]\nproject_file = "{shop}/LEARNINGS.md"\n')
    notes.parent.mkdir()
    notes.write_text("# Our own notes\n")
    disk("learn", "history")
    with disk.full():
        said = disk("synthesize", status=None).output
    assert "LEARNINGS.md was left alone: No space" in " ".join(said.split()) or not disk.is_real
    assert files_in(notes.parent) == {"LEARNINGS.md": b"# Our own notes\n"}
    disk("synthesize")
    assert notes.read_text().startswith("# Our own notes\n")
    assert "uv run" in notes.read_text()


def test_a_rebuild_waits_for_room(disk):
    known, file = disk.ids(), disk.view / "home/.oncebitten/oncebitten.db"
    file.write_bytes(content := bytes(100) + file.read_bytes()[100:])
    with disk.full(but=60 << 10):
        said = disk("doctor", "--json", status=3).output
    assert "could not be rebuilt" in said
    assert "oncebitten doctor" in disk("list", status=1).output
    disk("doctor", status=3)
    assert disk.ids() == known
    assert [one.read_bytes() for one in file.parent.glob("*/oncebitten.db")] == [content]
