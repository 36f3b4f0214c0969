import random
import sqlite3
import sys
from contextlib import closing

import pytest

from oncebitten.ingest.captures.index import fill_search_index, take_in_captures
from oncebitten.lessons import search
from oncebitten.store.captures.folders import project_named
from oncebitten.store.database import Database
from oncebitten.store.fast import failures as fast_failures
from oncebitten.store.fast import search_index
from oncebitten.store.sql import rows
from tests.support.captures import capture, edit
from tests.support.git import repository
from tests.support.stories import NOW

WORDS = ("can't", "pre-commit", "100%", "ОШИБКА", "Straße", '"quoted"', "-f", "模块", "a*b", "OR")
SEARCHES = [
    *([[word.swapcase() if word.isascii() else word]] for word in WORDS),
    [["ошибка"], ["can't"]],
    [["nothing", "pre-commit"], ["-f", "100%"]],
    [["error: can't"]],
    [["模"]],
    [["%"]],
    [["e"]],
    [["zq"]],
    [["nowhere"]],
]


@pytest.fixture(autouse=True)
def none_may_wait(monkeypatch):
    monkeypatch.setattr(search_index, "MAY_WAIT", 0)


@pytest.fixture
def projects(oncebitten, tmp_path, home, monkeypatch):
    """With captures in the global folder for two projects and for none, and in one's own folder."""
    chance = random.Random(4)
    places = [repository(tmp_path / name) for name in ("shop", "blog")] + [home]
    for number in range(45):
        cwd = places[number % 3]
        command, detail, error = (chance.choice(WORDS) for _ in range(3))
        output = f"step {detail} done\nerror: {error}"
        capture(
            f"./job {number} {command * (number % 2)}", output, cwd=cwd, at=NOW - number * 7 % 45
        )
        if number == 20:
            monkeypatch.chdir(places[0])
            oncebitten("init")
    return [project_named(name) for name in ("shop", "blog", "unknown")] + [None]


def commands(database, project, groups, limit=100):
    found = search.search(database, project, groups, limit)
    return [stored.failure.command for stored in found]


def all_answers(database, projects):
    return [
        commands(database, project, groups, limit)
        for project in projects
        for groups in SEARCHES
        for limit in (3, 100)
    ]


def indexed(database):
    take_in_captures(database, NOW)
    fill_search_index(database)
    with database.read() as connection:
        assert search_index.is_usable(connection)
        assert not search_index.waiting(connection)
    return database


@pytest.fixture
def sqlite(home):
    with closing(Database()) as database:
        yield database


def test_index_postgresql_and_a_plain_scan_agree(projects, sqlite, postgresql_server):
    take_in_captures(sqlite, NOW)
    scanned = all_answers(sqlite, projects)
    assert sum(map(bool, scanned)) > len(scanned) * 0.7
    assert all_answers(indexed(sqlite), projects) == scanned
    sqlite.scrub()
    assert all_answers(sqlite, projects) == scanned
    with closing(Database(postgresql_server.new_database_url())) as shared:
        take_in_captures(shared, NOW)
        assert all_answers(shared, projects) == scanned


def test_postgresql_can_search_by_its_index(postgresql_server):
    with closing(Database(postgresql_server.new_database_url())) as shared, shared.read() as open_:
        open_.exec_driver_sql("SET LOCAL enable_seqscan = off")
        query = (
            f"EXPLAIN SELECT id FROM failures WHERE ({fast_failures.TEXT_BUT_CORRECTIONS}) ~ :word"
        )
        assert "search_trigrams" in str(rows(open_, query, word="[yY][aA][mM][lL]"))


def test_search_reads_no_text_that_the_index_rules_out(projects, sqlite):
    with indexed(sqlite).write() as connection:
        connection.exec_driver_sql("DROP TRIGGER search_failure_changed")
        connection.exec_driver_sql("UPDATE failures SET output = 'unindexed zq'")
    assert not commands(sqlite, None, [["unindexed"]]) + commands(sqlite, None, [["zq"]])


@pytest.mark.parametrize("subject", ["list", "patterns"])
def test_correction_is_found_from_when_it_is_given_until_it_is_taken_back(
    oncebitten, sqlite, subject
):
    capture()
    indexed(sqlite)
    given = oncebitten.json(subject)[0]["id"]
    for text, expected in (("try zebra", 1), ("try giraffe", 0), ("zebra again", 1), ("", 0)):
        oncebitten("correct", given, "--correction", text, "--by-person")
        assert len(commands(sqlite, None, [["zebra"]])) == expected
        assert len(commands(indexed(sqlite), None, [["zebra"]])) == expected


def test_edited_output_is_found_by_its_new_text(oncebitten, sqlite):
    path = capture(output="error: zebra")
    indexed(sqlite)
    edit(path, "zebra", "giraffe")
    assert [len(oncebitten.json("query", word)) for word in ("zebra", "giraffe")] == [0, 1]


@pytest.mark.parametrize("removal", ["forget", "redact"])
def test_no_trigram_of_removed_text_is_left_in_any_file(oncebitten, sqlite, home, removal):
    def holders():
        files = (home / ".oncebitten").glob("oncebitten.db*")
        return [file.name for file in files if "ѯѱ".encode() in file.read_bytes()]

    capture(output="error: no way in for ѯѯѯѱѱѱ")
    capture("make", "error: stays", at=NOW - 9)
    indexed(sqlite).close()
    assert holders()
    if removal == "forget":
        oncebitten("forget", oncebitten.json("list")[0]["id"])
    else:
        config = "[learnings.redaction]\ncustom_patterns = ['ѯ+ѱ+']\n"
        (home / ".oncebitten" / "config.toml").write_text(config)
        oncebitten("redact", "--stored")
    assert not holders()
    assert len(oncebitten.json("query", "stays")) == 1


@pytest.mark.parametrize("was_indexed", [False, True])
def test_store_works_where_sqlite_has_no_trigrams(oncebitten, sqlite, monkeypatch, was_indexed):
    capture(output="error: zebra")
    if was_indexed:
        indexed(sqlite)
    monkeypatch.setattr(search_index, "_OPTIONS", "text, tokenize='absent'")
    capture("make", "error: another zebra")
    assert len(oncebitten.json("query", "zebra")) == 2


def test_store_with_an_index_passes_sqlites_own_check(projects, sqlite):
    with closing(sqlite3.connect(indexed(sqlite).location)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_each_case_of_a_letter_is_indexed_alike():
    letters = (one for one in map(chr, range(sys.maxunicode)) if one.lower() != one.upper())
    for letter in letters:
        forms = [form for form in (letter, letter.lower(), letter.upper()) if len(form) == 1]
        assert len(set(map(search_index.folded, forms))) == 1, letter
