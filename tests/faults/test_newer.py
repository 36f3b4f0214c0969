import json
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import select, text

from oncebitten.store import schema, session_records
from tests.support import lived_in
from tests.support.lived_in import files_in
from tests.support.ports import eventually

OPENING = (
    *("learn HISTORY", "import EXPORT", "export", "list", "query yaml", "patterns", "stats"),
    *("show ID", "correct ID --correction Fix", "forget ID", "invalidate ID", "health"),
    *("approve ID --yes", "synthesize", "sweep", "sync REPORTS", "reindex", "redact --stored"),
    *("prune --older-than 1h --yes", "token list", "report", "review"),
)


@pytest.fixture
def commands(oncebitten, tmp_path):
    """With a store that has a capture still to index."""
    history = lived_in.write_history(tmp_path / "history")
    oncebitten("learn", history)
    oncebitten("export", "--all", "--output", tmp_path / "export")
    words = {"HISTORY": history, "EXPORT": tmp_path / "export"}
    report = tmp_path / "agents/builder/outbox/COMP-1.md"
    report.parent.mkdir(parents=True)
    report.write_text("# Completion report\n\nStatus: completed\n")
    words["REPORTS"] = tmp_path / "agents"
    words["ID"] = oncebitten.json("list", "--all")[0]["id"]
    lived_in.write_captures(1)
    return [[words.get(word, word) for word in line.split()] for line in OPENING]


def change(file, *statements):
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        for statement in statements:
            connection.execute(statement)


def newer(file):
    change(file, "UPDATE alembic_version SET version_num = '9999'", "PRAGMA journal_mode = DELETE")


def unknown(file):
    change(file, "UPDATE alembic_version SET version_num = '0003b'")


def newer_with_a_log(file):
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
        as_left = files_in(file.parent, "^(?!oncebitten.db(-wal)?$)")
    for name, content in as_left.items():
        file.with_name(name).write_bytes(content)


def newer_snapshot(file):
    file.with_name("snapshot").write_bytes(b"oncebitten snapshot 99\n" + bytes(99))


def foreign(file):
    file.unlink()
    change(file, "CREATE TABLE invoices (total)")


@pytest.mark.parametrize("make", [newer, unknown, newer_with_a_log, newer_snapshot, foreign])
def test_every_command_refuses_it_and_changes_no_byte(oncebitten, commands, home, make):
    store = home / ".oncebitten"
    make(store / "oncebitten.db")
    reason = "another program's tables" if make is foreign else "newer version"
    # The index of the log is SQLite's scratch space, and the cache is kept by version.
    before = files_in(store, "-shm|^cache/")
    for words in commands:
        assert reason in oncebitten(*words, status=1).stderr, words
        assert files_in(store, "-shm|^cache/") == before, words
    assert reason in oncebitten("doctor", "--json", status=3).stdout
    assert files_in(store, "-shm|^cache/") == before


def test_the_learner_leaves_it_and_its_own_marks(commands, hook):
    newer(hook.store / "oncebitten.db")
    before = files_in(hook.store, "^cache/")
    hook(hook.event("Stop", transcript_path=str(next(commands[0][1].iterdir()))))
    eventually(lambda: not hook.processes())
    assert session_records.due_files(str(hook.store))
    assert files_in(hook.store, r"^cache/|^due/|learner\.lock") == before


def test_a_newer_store_is_not_rebuilt_even_if_it_is_damaged(oncebitten, commands, home):
    newer(file := home / ".oncebitten" / "oncebitten.db")
    newer(file.with_suffix(".db.backup"))
    file.write_bytes(content := bytes(16) + file.read_bytes()[16:])
    assert "newer version" in oncebitten("doctor", "--json", status=3).stdout
    assert file.read_bytes() == content


@pytest.mark.parametrize("revision", ["9999", "0003b"])
def test_either_database_is_refused(database, oncebitten, tmp_path, revision):
    with database.write() as connection:
        connection.execute(text(f"UPDATE alembic_version SET version_num = '{revision}'"))
    refusal = oncebitten("learn", lived_in.write_history(tmp_path), status=1).stderr
    assert f"{database.location} was written by a newer version" in refusal
    with database.read() as connection:
        assert connection.scalar(text("SELECT version_num FROM alembic_version")) == revision
        assert not any(connection.execute(select(t)).all() for t in schema.metadata.sorted_tables)


def test_a_newer_export_is_refused_and_makes_no_store(oncebitten, home):
    header = {"type": "header", "format": "oncebitten-export", "version": 99}
    lines = "\n".join(map(json.dumps, (header, {"type": "end"})))
    assert "newer oncebitten" in oncebitten("import", "-", stdin=lines, status=2).stderr
    assert not files_in(home, "/cache/")


def test_a_newer_capture_is_passed_over_and_kept(oncebitten):
    (path,) = lived_in.write_captures(1)
    path.write_text(content := path.read_text().replace("format: 1", "format: 99"))
    assert "newer oncebitten" in oncebitten("list", "--all").stderr
    oncebitten("prune", "--older-than", "1h", "--all", "--yes")
    assert path.read_text() == content
