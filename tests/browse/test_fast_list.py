import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from oncebitten.browse import fast_list, subjects
from oncebitten.store.database import Database
from tests.support.captures import capture, edit
from tests.support.stories import NOW, fixed, write_history

SAYING_WHAT_IS_IMPORTED = """
import atexit, json, sys
from oncebitten.__main__ import main
atexit.register(lambda: print(json.dumps(list(sys.modules)), file=sys.stderr))
main()
"""
SLOW = {"sqlalchemy", "alembic", "rich", "yaml", "msgspec", "pydantic", "tomlkit"}
SLOW |= {"oncebitten.core.pattern", "oncebitten.core.session"}  # dataclasses, made at import


def everything(store):
    return fast_list.list_failures(store, None, 100)


def plain(value):
    """Some models have no equality of their own. Types count: 1 is not True."""
    return json.dumps(value, default=fields)


def fields(one):
    if isinstance(one, frozenset):
        return sorted(one)
    return {name: getattr(one, name) for name in getattr(one, "__slots__", None) or vars(one)}


@pytest.fixture
def filled(oncebitten, tmp_path):
    def fill():
        oncebitten("learn", write_history(tmp_path, fixed(0), fixed(1)))
        pattern = next(
            one["id"] for one in oncebitten.json("patterns", "--all") if one["occurrences"] == 2
        )
        oncebitten(
            "correct", pattern, "--correction", "use uv", "--by-person", "--as-of", "2026-04-01"
        )
        oncebitten("invalidate", pattern, "--reason", "wrong")

    path = capture("make", "error: no rule", at=NOW - 5.25)
    edit(path, 'correction: ""', "correction: run make setup")
    fill()
    return fill


@pytest.mark.parametrize("is_filled", [False, True])
def test_looking_at_a_current_store_imports_nothing_slow(
    oncebitten, request, is_filled, monkeypatch
):
    if is_filled:
        request.getfixturevalue("filled")
    monkeypatch.setenv("FORCE_COLOR", "1")
    for words in (["list"], ["list", "--all", "--json"], ["query", "make"]):
        program = [sys.executable, "-c", SAYING_WHAT_IS_IMPORTED, *words]
        done = subprocess.run(program, capture_output=True, text=True, check=True)
        assert ("run make setup" in done.stdout) == is_filled
        assert not SLOW & set(json.loads(done.stderr))


def test_a_glance_gives_what_sqlalchemy_gives_on_both_databases(
    filled, postgresql_server, monkeypatch
):
    seen = fast_list.fast_page(everything).failures
    assert [bool(one.correction) + 2 * one.is_invalid for one in seen].count(2) == 2
    with closing(Database()) as database:
        assert plain(subjects.look(database, everything, NOW).failures) == plain(seen)
    monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", postgresql_server.new_database_url())
    filled()
    assert fast_list.fast_page(everything) is None
    with closing(Database()) as database:
        assert plain(subjects.look(database, everything, NOW).failures) == plain(seen)


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE alembic_version SET version_num = '9999'",
        "UPDATE alembic_version SET version_num = '0011'",
        "UPDATE failures SET fingerprint_version = 0",
        "UPDATE failures SET problem = '{'",
        "DROP TABLE verdicts",
    ],
)
def test_store_that_is_newer_older_or_damaged_is_left_to_the_long_way(filled, home, change):
    assert fast_list.fast_page(everything)
    with closing(sqlite3.connect(home / ".oncebitten" / "oncebitten.db")) as connection, connection:
        connection.execute(change)
    assert fast_list.fast_page(everything) is None


def test_readme_among_the_captures_is_no_reason_for_the_long_way(oncebitten):
    readme = capture().with_name("README.md")
    readme.write_text("# Our captures\n")
    oncebitten("list")
    assert fast_list.fast_page(everything)
    readme.write_text("---\nformat: 1\ncommand: make\n---\n")
    assert fast_list.fast_page(everything) is None
