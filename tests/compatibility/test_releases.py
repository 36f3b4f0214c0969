"""The two promises: programs keep working, and stored data keeps opening."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import JSON, MetaData, create_engine, make_url

from oncebitten import __version__
from oncebitten.browse.fast_list import list_failures
from oncebitten.store.database import Database
from tests.compatibility.release import CLOCK, PROJECT, SETTINGS, released, stored_facts
from tests.compatibility.surface import broken
from tests.compatibility.tour import current_surface
from tests.support.captures import hint
from tests.support.installed import command_in, files_in, send_failure
from tests.support.stories import PUSH, REJECTED

each_release = pytest.mark.parametrize("release", released(), ids=lambda one: one.folder.name)


def assert_whole(oncebitten, release):
    assert stored_facts(oncebitten) == release.facts["stored"]
    oncebitten("synthesize", "--as-of", CLOCK)
    assert stored_facts(oncebitten) == release.facts["stored"]
    assert "uv run" in hint(cwd="/src/app")
    assert "--force" in hint(PUSH, REJECTED, "/src/app")
    assert "json.tool" in hint("jq", "bash: jq: command not found", "/src/app")
    assert hint("bat", "bash: bat: command not found", "/src/app") == ""


def test_this_version_was_recorded_unless_it_is_in_development():
    assert "dev" in __version__ or __version__ in [one.folder.name for one in released()]


@each_release
def test_all_that_it_offered_is_still_offered(release, oncebitten, home, redis_server):
    assert broken(release.surface, current_surface(release, home)) == []


def test_a_lost_offer_or_a_new_demand_is_a_break_and_the_reverse_is_not():
    before = {"command show", "command show --json", "command show requires argument 1"}
    assert broken(before, {"command show", "command show requires --kind VALUE"}) == [
        "command show --json",
        "command show requires --kind VALUE",
    ]
    after = {"command show", "command show --json", "command new", "command new requires --all"}
    assert broken(before, after) == []


def indexes_in_order(file):
    query = "SELECT tbl_name, name FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL"
    with closing(sqlite3.connect(file)) as connection:
        return connection.execute(f"{query} ORDER BY tbl_name, rowid").fetchall()


@each_release
def test_a_new_store_has_its_indexes_in_the_order_of_an_upgraded_one(release, home, monkeypatch):
    """SQLite breaks ties between query plans by that order."""
    release.unpack(home)
    found = []
    for folder in (home / ".oncebitten", home / "new"):
        monkeypatch.setenv("ONCEBITTEN_HOME", str(folder))
        with closing(Database()) as database, database.write():
            pass
        found.append(indexes_in_order(folder / "oncebitten.db"))
    assert found[0]
    assert found[0] == found[1]


@each_release
def test_its_store_opens_whole_in_another_folder(release, oncebitten, home):
    release.unpack(home)
    assert_whole(oncebitten, release)
    assert oncebitten.json("learn", home / "inputs/history")["calls"] == 0
    assert "--force" in hint(PUSH, REJECTED, "/src/app")  # its approval outlasts the new reading
    assert oncebitten.json("sync", home / "inputs")["ingested"] == 0
    assert [one["agent"] for one in oncebitten.json("token", "list")] == ["builder"]
    assert len(oncebitten.json("query", "проверено", "--all")) == 1


@each_release
def test_its_rows_open_on_postgresql(release, oncebitten, home, postgresql_server, monkeypatch):
    file, url = release.unpack(home), postgresql_server.new_database_url()
    source = create_engine(f"sqlite:///{file}")
    target = create_engine(make_url(url).set(drivername="postgresql+psycopg"))
    with source.connect() as reading, target.begin() as writing:
        config = Config(attributes={"connection": writing})
        config.set_main_option("script_location", "oncebitten.store:migrations")
        command.upgrade(config, release.facts["revision"])
        old, new = MetaData(), MetaData()
        old.reflect(reading)
        new.reflect(writing, only=lambda name, _: name in old.tables and name != "alembic_version")
        for table in new.sorted_tables:
            for column in table.columns:
                if isinstance(column.type, JSON):
                    column.type.none_as_null = True
            if rows := reading.execute(old.tables[table.name].select()).mappings().all():
                writing.execute(table.insert(), rows)
            if (serial := table.autoincrement_column) is not None:
                sequence = f"pg_get_serial_sequence('{table.name}', '{serial.name}')"
                writing.exec_driver_sql(f"SELECT setval({sequence}, 10000)")
    source.dispose()
    target.dispose()
    file.unlink()
    monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", url)
    assert_whole(oncebitten, release)


@each_release
def test_its_export_imports_whole(release, oncebitten, database):
    oncebitten("import", release.folder / "export.jsonl", "--as-of", CLOCK)
    assert_whole(oncebitten, release)


@each_release
def test_its_captures_config_and_terms_need_no_database(release, oncebitten, home):
    release.unpack(home).unlink()
    files = list(home.glob(".oncebitten/learnings/*.md"))
    found = stored_facts(oncebitten)
    assert len(found["failures"]) == len(files)
    assert all(one in release.facts["stored"]["failures"] for one in found["failures"])
    assert "json.tool" in json.dumps(found["corrections"])
    assert "bun install" in hint("npm install", "npm error code E404")
    redacted = oncebitten("redact", stdin="NODE_ENV=test ACME-12345678").stdout
    assert redacted.startswith("NODE_ENV=test [REDACTED")
    ignored = ("capture", "cargo test", "--error", "error: no", "--exit-code", 1)
    assert oncebitten.json(*ignored, "--project", PROJECT) is None


@each_release
def test_its_hooks_run_and_are_recognised(release, oncebitten, home):
    for name in SETTINGS:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(release.folder / "settings" / name[1:], home / name)
    released_command = command_in(home / SETTINGS[0])
    oncebitten("install", "claude-code", "--no-learn")
    assert len(json.loads((home / SETTINGS[0]).read_text())["hooks"]["SessionEnd"]) == 1
    assert send_failure(released_command, home).stderr == ""
    assert len(list(home.glob(".oncebitten/learnings/*.md"))) == 1
    oncebitten("uninstall")
    assert [path for path, data in files_in(home).items() if b"oncebitten" in (data or b"")] == []


@each_release
def test_its_fixes_have_their_fields_once_it_is_opened(release, oncebitten, home):
    release.unpack(home)
    with closing(Database()) as database:
        fixes = [stored.failure.fix for stored in list_failures(database, None, 100)]
    remedies = {(r.kind, r.new, r.reported) for fix in fixes if fix and (r := fix.remedy)}
    assert {("wrap", ("uv run python",), False), ("flag", ("--force",), False)} <= remedies
    assert {kind for kind, _, is_reported in remedies if is_reported} == {"text"}
