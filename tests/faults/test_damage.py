import errno
import json
import os
import random
import shutil
import sqlite3
import stat
import time
from contextlib import closing
from functools import partial

import pytest

from oncebitten.core.errors import OncebittenError
from oncebitten.curation.recover import rebuild_if_damaged
from oncebitten.store import failures, schema, verdicts
from oncebitten.store.database import Database
from oncebitten.store.sqlite_file import backup, salvage
from tests.support import lived_in, stories
from tests.support.captures import capture, files_holding, hint
from tests.support.lived_in import TODAY, contents, files_in
from tests.support.old_stores import VERDICTS, make_old_store, verdicts_in

PAGE = 4096
EVERY_POINT = bool(os.environ.get("EVERY_POINT"))


@pytest.fixture
def history(tmp_path):
    return lived_in.write_history(tmp_path / "history", times=12)


@pytest.fixture
def file(oncebitten, home, history):
    """The database of a store in which a person has corrected, approved and forgotten."""
    lived_in.write_captures(2)
    stories.write_history(history, stories.session(1.5).bash("deploy", "no such host", 1))
    oncebitten("learn", history, *TODAY)
    lived_in.have_a_say(oncebitten)
    oncebitten("forget", lived_in.id_of(oncebitten, "deploy"), *TODAY)
    return home / ".oncebitten" / "oncebitten.db"


def overwrite(file, at, size=PAGE):
    with open(file, "r+b") as opened:
        opened.seek(at)
        opened.write(b"\xff" * size)


def spoil_root(file, table):
    with closing(sqlite3.connect(file)) as connection:
        query = "SELECT rootpage FROM sqlite_master WHERE name = ?"
        ((root,),) = connection.execute(query, [table])
    overwrite(file, (root - 1) * PAGE)


def spoil_log(file):
    """Its latest change, a correction, is only in a log that has lost its header."""
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        ((text,),) = connection.execute("SELECT max(text) FROM verdicts")
        connection.execute("UPDATE verdicts SET text = 'old' WHERE text = ?", [text])
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        connection.execute("UPDATE verdicts SET text = ? WHERE text = 'old'", [text])
        as_left = {part: part.read_bytes() for part in (file, file.with_suffix(".db-wal"))}
    for part, content in as_left.items():
        part.write_bytes(content)
    overwrite(file.with_suffix(".db-wal"), 0, 32)


def spoil_text(file):
    """SQLite's own check passes."""
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("UPDATE failures SET problem = '{\"headl' WHERE command LIKE 'tool1%'")


def doctor(oncebitten):
    """No hook is installed, which is a fault."""
    report = json.loads(oncebitten("doctor", "--json", *TODAY, status=3).stdout)
    assert {one["subject"] for one in report["findings"] if one["status"] == "fault"} == {"hook"}
    said = "\n".join("{message} {advice}".format(**one) for one in report["findings"])
    return report["rebuilt"], said


def kept_in(file):
    (folder,) = file.parent.glob("*.damaged-20*")
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    return files_in(folder, "-shm|^recovered$")


def parts_of(file):
    return {
        name: one for name, one in files_in(file.parent, r"\.db[.]|-shm").items() if ".db" in name
    }


DAMAGE = {
    "header": lambda file: overwrite(file, 0, 100),
    "first page": lambda file: overwrite(file, 0),
    "root of the failures": lambda file: spoil_root(file, "failures"),
    "projects": lambda file: spoil_root(file, "projects"),
    "log": spoil_log,
    "text": spoil_text,
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_it_is_left_alone_until_doctor_brings_everything_back(oncebitten, file, history, kind):
    before, told = contents(oncebitten), hint(cwd="/src/app")
    shutil.rmtree(history)
    DAMAGE[kind](file)
    damaged = parts_of(file)
    for words in (["export", "--all"], ["list"], ["synthesize"]):
        assert "Run `oncebitten doctor`" in oncebitten(*words, *TODAY, status=1).stderr
    assert parts_of(file) == damaged
    assert hint(cwd="/src/app") == told != ""
    rebuilt, said = doctor(oncebitten)
    assert kept_in(file) == damaged
    assert (rebuilt["transcripts_read"], rebuilt["transcripts_gone"]) == (0, 14)
    assert "corrections: 2, approvals: 1" in said
    assert contents(oncebitten) == before
    rebuilt, said = doctor(oncebitten)
    assert rebuilt is None
    assert "A damaged database is kept in" in said


@pytest.mark.parametrize("share", [0, 0.5])
def test_what_was_cut_off_comes_from_files_and_transcripts(oncebitten, file, home, share):
    stories.write_history(home / ".claude/projects/private", stories.failed(1.7, "/src/private"))
    before = {one["id"] for one in oncebitten.json("list", "--all", "--recent", 99)}
    file.with_suffix(".db.backup").unlink()
    os.truncate(file, int(file.stat().st_size * share))
    damaged = parts_of(file)
    assert "is damaged" in oncebitten("list", status=1).stderr
    rebuilt, said = doctor(oncebitten)
    assert kept_in(file) == damaged
    assert "Not all of these could be read" in said
    assert rebuilt["transcripts_read"] == 14
    assert {one["id"] for one in oncebitten.json("list", "--all", "--recent", 99)} == before
    assert "Install tool0" in hint("tool0 run", "bash: tool0: command not found")
    assert hint(cwd="/src/app")


@pytest.mark.parametrize("has_backup", [True, False])
@pytest.mark.parametrize("table", ["sessions", "failures"])
def test_what_was_spent_is_counted_once_and_found_again(
    oncebitten, home, tmp_path, table, has_backup
):
    sessions = stories.fixed(), stories.session(1).bash("ls", "a")
    for record in (record for session in sessions for record in session.records):
        record["message"] |= {"model": "claude-haiku-4-5", "usage": {"output_tokens": 2_000_000}}
    oncebitten("learn", stories.write_history(tmp_path, *sessions), *TODAY)
    before = contents(oncebitten)
    assert any("in one hour" in line for line in before)
    spoil_root(home / ".oncebitten" / "oncebitten.db", table)
    if not has_backup:
        (home / ".oncebitten" / "oncebitten.db.backup").unlink()
    doctor(oncebitten)
    assert contents(oncebitten) == before


def test_no_transcript_is_read_if_that_might_undo_a_forget(oncebitten, file):
    file.write_bytes(b"")
    file.with_suffix(".db.spare").unlink()
    file.with_suffix(".db.backup").unlink()
    assert "no transcript was read" in doctor(oncebitten)[1]
    assert [one["command"] for one in oncebitten.json("list", "--all")] == [
        "tool1 run",
        "tool0 run",
    ]


def test_any_page_may_be_lost(oncebitten, file, tmp_path):
    before = {one["id"] for one in oncebitten.json("list", "--all", "--recent", 99)}
    whole, dice = file.read_bytes(), random.Random(5)
    pages = range(len(whole) // PAGE)
    for page in pages if EVERY_POINT else dice.sample(pages, 4):
        start = page * PAGE + dice.choice([0, 0, 8, 3000])
        end = (page + 1) * PAGE
        file.write_bytes(whole[:start] + dice.randbytes(end - start) + whole[end:])
        doctor(oncebitten)
        found = {one["id"] for one in oncebitten.json("list", "--all", "--recent", 99, *TODAY)}
        assert found == before, page
        assert hint(cwd="/src/app"), page


def test_a_rebuild_that_is_killed_loses_nothing(oncebitten, forked, file, tmp_path):
    before = contents(oncebitten)
    spoil_log(file)
    damaged, saved = parts_of(file), shutil.copytree(file.parent, tmp_path / "saved")
    last = forked("doctor", *TODAY).points
    sample = [*random.Random(1).sample(range(1, 16), 1), last // 2, last - 8]
    for point in (
        [*range(1, 30), *range(30, last, 9), *range(last - 30, last)] if EVERY_POINT else sample
    ):
        shutil.rmtree(file.parent)
        shutil.copytree(saved, file.parent)
        assert forked("doctor", *TODAY, die_at=point).was_killed
        between = oncebitten("list", "--all", "--json", *TODAY, status=None)
        assert "oncebitten doctor" in between.stderr or len(json.loads(between.stdout)) > 2, point
        doctor(oncebitten)
        assert kept_in(file) == damaged, point
        assert contents(oncebitten) == before, point
        assert not list(file.parent.glob("*.rebuilding")), point


def test_a_process_that_has_it_open_moves_to_the_new_one(oncebitten, forked, file):
    spoil_root(file, "verdicts")
    with closing(Database()) as database:
        with database.read():
            pass
        assert "set aside" in forked("doctor", *TODAY).output
        with database.write() as connection:
            verdicts.add_forgotten(connection, ["f" * 16])
    assert "f" * 16 in oncebitten("export", "--all").stdout


def test_a_backup_that_is_put_back_is_kept(oncebitten, file):
    copy, before = file.read_bytes(), contents(oncebitten)
    spoil_root(file, "failures")
    oncebitten("export", "--all", status=1)
    file.write_bytes(copy)
    assert doctor(oncebitten)[0] is None
    assert contents(oncebitten) == before


@pytest.fixture
def large(monkeypatch):
    """The store counts as one that is too large to copy after each command."""
    monkeypatch.setattr(backup, "SMALL_STORE_BYTES", 0)


def backup_of(file):
    return file.with_suffix(".db.backup")


def rows_of(file, table):
    with closing(sqlite3.connect(file)) as connection:
        return set(connection.execute(f"SELECT * FROM {table}"))


def kinds_in(file):
    return {row[0] for row in rows_of(file, "verdicts")}


def commands_in(oncebitten):
    return {one["command"] for one in oncebitten.json("list", "--all", "--recent", 99, *TODAY)}


def fail_for_room(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_persons_word_comes_back_without_a_full_copy(oncebitten, file, large):
    inode = backup_of(file).stat().st_ino
    one, other = (lived_in.id_of(oncebitten, f"tool{n} run") for n in range(2))
    oncebitten("merge", one, other, *TODAY)
    oncebitten("invalidate", lived_in.id_of(oncebitten, stories.PUSH), "--reason", "No.", *TODAY)
    oncebitten("correct", lived_in.id_of(oncebitten, stories.FAILING), "--correction", "Do so.")
    oncebitten("token", "create", "--role", "admin")
    oncebitten("rule", "add", "npm *", "--say", "Use pnpm.")
    oncebitten("rule", "add", "sudo *", "--say", "Ask first.", "--global")
    oncebitten("join", "/src/app", *TODAY)
    assert backup_of(file).stat().st_ino == inode
    before = {table: rows_of(file, table) for table in ("verdicts", "tokens")}
    assert before["tokens"]
    assert kinds_in(file) == set(backup.VERDICT_TABLES)
    file.write_bytes(b"")
    assert not set(backup.MIRRORED) & set(doctor(oncebitten)[0]["incomplete"])
    assert {table: rows_of(file, table) for table in before} == before
    assert stat.S_IMODE(backup_of(file).stat().st_mode) == 0o600


@pytest.mark.parametrize("kind", ["header", "root of the failures"])
def test_what_is_newer_than_the_backup_is_read_again(oncebitten, file, history, large, kind):
    copy = backup_of(file).read_bytes()
    capture("late run", "bash: late: command not found", at=stories.NOW - 60)
    oncebitten("learn", stories.write_history(history / "late", stories.fixed(1.8)), *TODAY)
    assert backup_of(file).read_bytes() == copy
    before = contents(oncebitten)
    DAMAGE[kind](file)
    doctor(oncebitten)
    assert contents(oncebitten) == before


def test_a_large_store_is_copied_again_in_time(oncebitten, file, large, monkeypatch):
    oncebitten("token", "create", "--role", "admin")
    capture("late run", "bash: late: command not found", at=stories.NOW - 60)
    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    oncebitten("synthesize", *TODAY)
    assert rows_of(backup_of(file), "failures") == rows_of(file, "failures")


@pytest.mark.parametrize("has_room", [True, False])
def test_what_was_taken_back_stays_so(oncebitten, file, large, monkeypatch, has_room):
    token = oncebitten.json("token", "create", "--role", "admin")
    with monkeypatch.context() as disk:
        if not has_room:
            disk.setattr(backup, "_mirror", fail_for_room)
        oncebitten("token", "revoke", token["id"])
        oncebitten("approve", lived_in.id_of(oncebitten, stories.PUSH), "--revoke", *TODAY)
        oncebitten(
            "correct", lived_in.id_of(oncebitten, stories.FAILING), "--correction", "", *TODAY
        )
    file.write_bytes(b"")
    lost = set(backup.MIRRORED) & set(doctor(oncebitten)[0]["incomplete"])
    assert lost == (set() if has_room else {"tokens", "approvals", "corrections"})
    assert all(one["revoked_at"] for one in oncebitten.json("token", "list"))
    assert "approval" not in kinds_in(file)
    assert "forgotten" in kinds_in(file)
    assert not any("virtualenv" in line for line in contents(oncebitten))


def test_a_failure_that_was_deleted_is_not_taken_from_the_backup(oncebitten, file, history, large):
    shutil.rmtree(history)
    withdrawn = lived_in.id_of(oncebitten, stories.PUSH)
    with closing(Database()) as database, database.write() as connection:
        failures.remove(connection, [withdrawn])
    file.write_bytes(b"")
    doctor(oncebitten)
    assert commands_in(oncebitten) == {stories.FAILING, "tool0 run", "tool1 run"}


def test_recovery_does_not_undo_a_forget_that_was_killed(oncebitten, forked, file, tmp_path):
    words = "forget", lived_in.id_of(oncebitten, stories.PUSH), *TODAY
    saved = shutil.copytree(file.parent, tmp_path / "saved")
    points = range(1, forked(*words).points + 1)
    for point in points if EVERY_POINT else points[5::12]:
        shutil.rmtree(file.parent)
        shutil.copytree(saved, file.parent)
        assert forked(*words, die_at=point).was_killed
        was_removed = not any(words[1] in row for row in rows_of(file, "failures"))
        file.write_bytes(b"")
        doctor(oncebitten)
        assert not (was_removed and stories.PUSH in commands_in(oncebitten)), point


def test_a_removal_leaves_no_old_backup_where_a_new_one_has_no_room(oncebitten, file, monkeypatch):
    monkeypatch.setattr(backup, "_copy", fail_for_room)
    oncebitten("forget", lived_in.id_of(oncebitten, "tool1 run"), *TODAY)
    assert not files_holding(file.parent, "tool1")


@pytest.mark.parametrize("spoil", [spoil_text, partial(spoil_root, table="job_runs")])
def test_a_damaged_database_does_not_replace_the_backup(oncebitten, file, spoil):
    copy = backup_of(file).read_bytes()
    spoil(file)
    with closing(Database()) as database, database.write():
        pass
    assert backup_of(file).read_bytes() == copy
    assert "Run `oncebitten doctor`" in oncebitten("list", status=1).stderr


def test_a_database_that_was_deleted_leaves_its_backup_aside(oncebitten, file):
    copy = backup_of(file).read_bytes()
    file.unlink()
    assert commands_in(oncebitten) == {"tool0 run", "tool1 run"}
    assert file.with_suffix(".db.backup.old").read_bytes() == copy
    oncebitten("forget", lived_in.id_of(oncebitten, "tool1 run"), *TODAY)
    assert not files_holding(file.parent, "tool1")


def test_a_removal_deletes_a_damaged_file_that_was_all_recovered(oncebitten, file):
    spoil_root(file, "verdicts")
    doctor(oncebitten)
    oncebitten("forget", lived_in.id_of(oncebitten, "tool1 run"), *TODAY)
    assert not files_holding(file.parent, "tool1")
    assert not list(file.parent.glob("*damaged*"))


def test_a_removal_names_a_damaged_file_that_may_hold_more(oncebitten, file):
    spoil_root(file, "failures")
    damaged = parts_of(file)
    doctor(oncebitten)
    said = oncebitten("forget", lived_in.id_of(oncebitten, "tool1 run"), *TODAY).stderr
    assert ".damaged-" in said
    assert ".damaged-" in oncebitten("redact", "--stored", *TODAY, status=1).stderr
    assert kept_in(file) == damaged


def old_file(home, revision):
    (home / ".oncebitten").mkdir(exist_ok=True)
    make_old_store(Database(), revision)
    return home / ".oncebitten" / "oncebitten.db"


def recovered_verdicts():
    """With the tables of verdicts that may lack rows."""
    with closing(Database()) as database:
        incomplete = rebuild_if_damaged(database, stories.NOW).incomplete
        return verdicts_in(database), set(incomplete) & set(backup.VERDICT_TABLES.values())


@pytest.mark.parametrize("revision", ["0012", "0013"])
def test_verdicts_are_read_from_the_tables_of_an_earlier_revision(home, revision):
    spoil_root(old_file(home, revision), "merges")
    assert recovered_verdicts() == ({one for one in VERDICTS if one.kind != "merge"}, {"merges"})


@pytest.mark.parametrize("is_outdated", [False, True])
def test_verdicts_come_from_a_backup_of_an_earlier_revision(home, is_outdated):
    file = old_file(home, "0013")
    shutil.copy(file, backup_of(file))
    if is_outdated:
        file.with_suffix(".db.backup.outdated-approvals").touch()
    DAMAGE["first page"](file)
    usable = {one for one in VERDICTS if not (is_outdated and one.kind == "approval")}
    assert recovered_verdicts() == (usable, {"approvals"} if is_outdated else set())


def test_what_was_taken_back_since_a_migration_is_not_taken_from_the_older_backup(home):
    file = old_file(home, "0013")
    shutil.copy(file, backup_of(file))
    revoked = {one for one in VERDICTS if one.kind == "approval"}
    database = Database()
    with database.write() as connection:
        verdicts.remove(connection, revoked)
    database._engine.dispose()  # as if it were killed before it could renew the backup
    spoil_root(file, "job_runs")
    assert recovered_verdicts() == (VERDICTS - revoked, set())


def test_the_verdicts_of_a_lost_project_do_not_pass_to_the_next_with_its_id(home):
    spoil_root(old_file(home, "0013"), "projects")
    assert {one.kind for one in recovered_verdicts()[0]} == {"forgotten"}


def test_the_rows_beyond_a_bad_page_are_read(tmp_path):
    file = tmp_path / "store.db"
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("CREATE TABLE sources (path, stamp DEFAULT '')")
        connection.executemany(
            "INSERT INTO sources (path) VALUES (?)", [[f"{n:399}"] for n in range(99)]
        )
    overwrite(file, 4 * PAGE)
    with salvage.open_damaged(str(file)) as damaged:
        found = [int(row["path"]) for row in damaged.rows(schema.sources)]
        assert not damaged.is_whole("sources")
    assert found == [*range(20), *range(30, 99)]


def test_a_lock_is_no_damage(oncebitten, file):
    with closing(sqlite3.connect(file)) as holder, closing(Database(lock_wait_s=0)) as database:
        holder.execute("BEGIN EXCLUSIVE")
        with pytest.raises(OncebittenError, match="Another process"), database.write():
            pass
        assert rebuild_if_damaged(database, stories.NOW) is None
    assert not list(file.parent.glob("*damaged*"))


def test_a_check_that_sqlite_could_not_make_is_no_damage(file, monkeypatch):
    class OfVersion344(sqlite3.Connection):
        def execute(self, sql, *values):
            if "integrity_check" in sql:
                sql = (
                    "SELECT 'unable to validate the inverted index for FTS5 table "
                    "main.search_texts: attempt to write a readonly database'"
                )
            return super().execute(sql, *values)

    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=OfVersion344))
    with closing(Database()) as database:
        assert rebuild_if_damaged(database, stories.NOW) is None


def test_a_file_that_a_url_names_by_mistake_is_not_moved(oncebitten, tmp_path, monkeypatch):
    (tmp_path / "thesis.txt").write_text("Chapter one\n" * 100)
    monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", f"sqlite:///{tmp_path}/thesis.txt")
    assert "It is left where it is" in oncebitten("doctor", status=3).stdout
    assert files_in(tmp_path, r"\.lock") == {"thesis.txt": b"Chapter one\n" * 100}


@pytest.mark.parametrize("garbage", [b"\xff\0{[" * 50, b"[]"], ids=["bytes", "json"])
def test_no_other_damaged_file_stops_anything(oncebitten, hook, file, monkeypatch, garbage):
    monkeypatch.chdir(hook.project)
    for words in (["init"], ["synthesize"]):
        oncebitten(*words)
    hook(hook.event("SessionStart"))
    before = oncebitten.json("list", "--all", "--recent", 99, *TODAY)
    small = files_in(file.parent, r"\.db$|\.md$|\.toml$")
    assert {"snapshot", "cache", "sessions", "trust"} <= {name.split("/")[0] for name in small}
    for name in small:
        (file.parent / name).write_bytes(garbage)
    assert "fault of its own" not in hook(hook.failure("make", "all is well, and yet"))[1]
    assert "snapshot was damaged, and has been made again" in doctor(oncebitten)[1]
    oncebitten("synthesize")
    assert len(oncebitten.json("list", "--all", "--recent", 99, *TODAY)) == len(before) + 1
    assert hint(cwd="/src/app")
