import os
from contextlib import closing

from oncebitten.store.database import Database
from tests.support import lived_in, stories
from tests.support.captures import capture, hint
from tests.support.lived_in import TODAY, files_in
from tests.support.transcripts import START

ROUNDS = 3


def test_eight_writers_at_once_lose_nothing(
    database, oncebitten, forked, home, tmp_path, monkeypatch
):
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("ONCEBITTEN_HOME", str(tmp_path / "elsewhere"))
        elsewhere.delenv("ONCEBITTEN_DATABASE_URL", raising=False)
        oncebitten("capture", "imported", "--error", "bash: imported: command not found", *TODAY)
        oncebitten("export", "--all", "--output", export := tmp_path / "export")
    lived_in.write_captures(2 * ROUNDS)
    capture("ancient", "bash: ancient: command not found", at=START - 1e7)
    ids = [lived_in.id_of(oncebitten, f"tool{number} run") for number in range(2 * ROUNDS)]
    rounds = range(ROUNDS)
    histories = [
        stories.write_history(
            tmp_path / f"history-{n}", *(stories.fixed(n + d / 9) for d in range(4))
        )
        for n in rounds
    ]
    scripts = [
        [("learn", history) for history in histories],
        [("learn", history) for history in reversed(histories)],
        [("capture", f"new{n}", "--error", f"bash: new{n}: command not found") for n in rounds],
        [("correct", ids[n], "--correction", f"Install tool{n}.") for n in rounds],
        [("forget", ids[ROUNDS + n]) for n in rounds],
        [("import", export)] * 2,
        [("synthesize",)] * 2,
        [("prune", "--older-than", "30d", "--all", "--yes")] * 2,
    ]
    ended = forked.together(*([(*words, *TODAY) for words in script] for script in scripts))
    assert [one.output for script in ended for one in script if one.status] == []
    # From the snapshot as the last of them left it, before any look could mend it.
    for n in rounds:
        assert f"Install tool{n}." in hint(f"tool{n} run", f"bash: tool{n}: command not found")
    found = oncebitten.json("list", "--all", "--recent", 99)
    assert sorted((one["command"], one["correction"] or "") for one in found) == [
        *[("ancient", "")] * database.is_shared,
        ("imported", ""),
        *((f"new{n}", "") for n in rounds),
        *[(stories.FAILING, "Run it as `uv run python`.")] * 4 * ROUNDS,
        *((f"tool{n} run", f"Install tool{n}.") for n in rounds),
    ]
    assert not [name for name in files_in(home) if name.endswith(".tmp")]


def test_a_persons_word_is_on_the_disk_when_the_command_ends(oncebitten, home, monkeypatch):
    (path,) = lived_in.write_captures(1)
    failure, synced, fsync = lived_in.id_of(oncebitten, "tool0"), set(), os.fsync

    def noting(descriptor):
        synced.add(os.fstat(descriptor).st_ino)
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", noting)
    # While another process has the database open, SQLite itself syncs nothing.
    with closing(Database()) as other, other.read():
        oncebitten("correct", failure, "--correction", "Install it.")
        log = home / ".oncebitten" / "oncebitten.db-wal"
        assert {one.stat().st_ino for one in (path, path.parent, log)} <= synced
