"""SIGKILL at a seeded sample of points. `EVERY_POINT=1 pytest tests/faults` tries them all."""

import os
import random
import re
import shutil
import time
from contextlib import closing

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import text

from oncebitten.core import durable_files
from oncebitten.store import notes
from oncebitten.store.database import Database
from oncebitten.store.fast import search_index
from tests.support import lived_in, stories
from tests.support.captures import capture, files_holding, hint
from tests.support.lived_in import TODAY, contents, files_in
from tests.support.publishing import Site, as_of
from tests.support.transcripts import START

EVERY_POINT = bool(os.environ.get("EVERY_POINT"))
#: What is compared by what it holds, or has no say in any result.
OURS = r"oncebitten\.db|\.lock$|/(cache|cycles|backups)/"
OURS += r"|snapshot(\.changes)?$|host-id$|prices\.json$|/\.git/"
DRAFT = r"\.tmp$"


@pytest.fixture
def kill(forked, oncebitten, home, tmp_path, monkeypatch):
    """Kill a command again and again from one starting state, and each time run it once more."""

    def run(*words, times, look=contents, reset=lambda: None):
        def restore():
            for entry in home.iterdir():
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
            shutil.copytree(saved, home, symlinks=True, dirs_exist_ok=True)
            os.chdir(cwd)
            reset()

        cwd, saved = os.getcwd(), shutil.copytree(home, tmp_path / "saved", symlinks=True)
        restore()
        before, whole = files_in(home, OURS), forked(*words)
        assert whole.status == 0, whole.output
        after, expected = files_in(home, OURS), look(oncebitten)
        points = range(1, whole.points + 1)
        for point in points if EVERY_POINT else random.Random(words[0]).sample(points, times):
            restore()
            assert forked(*words, die_at=point).was_killed, point
            for name, content in files_in(home, f"{OURS}|{DRAFT}").items():
                assert content in (before.get(name), after.get(name)), (point, name)
            assert before.keys() & after.keys() <= files_in(home).keys(), point
            hint()
            again = forked(*words)
            assert again.status == 0, (point, again.output)
            left = [name for name in files_in(home) if re.search(DRAFT, name)]
            assert all(name.startswith(".oncebitten/") for name in left), point
            with monkeypatch.context() as later:
                later.setattr(time, "time", lambda: 4e9)
                durable_files.drop_abandoned_drafts(str(home / ".oncebitten"))
            assert files_in(home, OURS) == after, point
            assert not any(re.search(DRAFT, name) for name in files_in(home)), point
            assert look(oncebitten) == expected, point

    return run


@pytest.fixture
def new_database(database, request, monkeypatch):
    """SQLite's is in the home folder, which `kill` puts back."""

    def make():
        if database.is_shared:
            url = request.getfixturevalue("postgresql_server").new_database_url()
            monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", url)

    return make


def with_hint(run):
    return hint(cwd="/src/app"), contents(run)


def opening(new_database):
    """So that no point is spent on the migrations."""

    def reset():
        new_database()
        with closing(Database()) as database, database.read():
            pass

    return reset


def test_learn(kill, new_database, tmp_path):
    history = lived_in.write_history(tmp_path / "history")
    lived_in.write_captures(2)
    kill("learn", history, *TODAY, times=3, look=with_hint, reset=opening(new_database))


def test_import(kill, new_database, oncebitten, tmp_path, monkeypatch):
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("ONCEBITTEN_HOME", str(tmp_path / "elsewhere"))
        elsewhere.delenv("ONCEBITTEN_DATABASE_URL", raising=False)
        lived_in.write_captures(3)
        oncebitten("learn", lived_in.write_history(tmp_path / "history"), *TODAY)
        lived_in.have_a_say(oncebitten)
        oncebitten("export", "--all", "--output", export := tmp_path / "export", *TODAY)
    kill("import", export, *TODAY, times=3, look=with_hint, reset=opening(new_database))


def test_migration(kill, new_database, home):
    def make_old_store():
        new_database()
        (home / ".oncebitten").mkdir(exist_ok=True)
        with closing(Database()) as database, database._engine.begin() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "oncebitten.store:migrations")
            command.upgrade(config, "0012")
            connection.execute(text("INSERT INTO projects VALUES (1, 'name:old', 'old', '')"))

    def look(run):
        assert any('"name:old"' in line for line in contents(run))
        return contents(run)

    kill("stats", "--all", *TODAY, times=3, look=look, reset=make_old_store)


def test_synthesize(kill, home, monkeypatch):
    site = Site(home / "shop", home)
    site.init()
    site.write("LEARNINGS.md", "# Our own notes\n")
    site.validate()
    with closing(Database()) as database:
        notes.store_id(database)  # it is random
    monkeypatch.chdir(site.root)
    kill("synthesize", *TODAY, times=6)


def test_prune(kill, oncebitten, tmp_path):
    story = stories.fixed(0)
    oncebitten("learn", stories.write_history(tmp_path / "history", story), *TODAY)
    (failure,) = oncebitten.json("list", "--all")
    call = {"client": "claude-code", "session_id": story.session_id, "call_id": failure["call_id"]}
    capture(cwd=story.cwd, at=START, **call)
    lived_in.write_captures(3)
    oncebitten("correct", lived_in.id_of(oncebitten, "tool0"), "--correction", "Get it.", *TODAY)
    kill("prune", "--older-than", "1h", "--all", "--yes", *TODAY, times=5, look=with_hint)


@pytest.mark.parametrize("removal", ["prune", "forget", "redact"])
def test_no_piece_of_removed_text_outlives_a_kill(removal, forked, oncebitten, home, monkeypatch):
    """Each trigram of the word holds the mark, and so the search index does."""
    store, word, mark = home / ".oncebitten", "ѯѱѯѱѯѱ", "ѯѱ"
    monkeypatch.setattr(search_index, "MAY_WAIT", 0)
    path = capture(f"make {word}", f"KeyError: {word}", at=START)
    capture("make", "error: stays", at=START + 2 * 86400)
    oncebitten("correct", path, "--correction", f"Mend {word}.", *TODAY)
    oncebitten("synthesize", *TODAY)
    (failure,) = oncebitten.json("query", word)
    words = {
        "prune": ("prune", "--older-than", "1d", "--include-corrected", "--yes", *as_of(2)),
        "forget": ("forget", failure["id"], *TODAY),
        "redact": ("redact", "--stored", *TODAY),
    }[removal]
    if removal == "redact":
        (store / "config.toml").write_text("[learnings.redaction]\ncustom_patterns = ['(?:[ѯ]ѱ)+']")
    saved = shutil.copytree(store, home / "saved")
    points = range(1, forked(*words).points + 1)
    for point in points if EVERY_POINT else points[::7]:
        shutil.rmtree(store)
        shutil.copytree(saved, store)
        assert forked(*words, die_at=point).was_killed, point
        was_left, again = files_holding(store, mark), forked(*words)
        assert again.status == 0 or not was_left, (point, again.output)
        assert not files_holding(store, mark), point
        assert len(oncebitten.json("query", "stays")) == 1, point


@pytest.fixture
def settings(home):
    file = home / ".claude" / "settings.json"
    file.parent.mkdir()
    file.write_text('{"model": "opus", "hooks": {}}\n')
    return file


def test_install(kill, settings, home):
    def uninstalled(run):
        installed = files_in(home, r"^\.oncebitten")
        run("uninstall")
        left = sorted(path for path in home.rglob("*") if ".oncebitten" not in path.parts)
        return installed, left, settings.read_text()

    kill("install", "claude-code", "gemini-cli", times=2, look=uninstalled)


def test_a_folder_that_a_killed_install_made_goes_with_uninstall(oncebitten, forked, home):
    last = forked("install", "gemini-cli").points
    oncebitten("uninstall")
    shutil.rmtree(home / ".oncebitten")
    assert forked("install", "gemini-cli", die_at=last - 1).was_killed
    assert os.listdir(home / ".gemini") == [".oncebitten.tmp"]
    oncebitten("install", "gemini-cli")
    oncebitten("uninstall")
    assert os.listdir(home) == [".oncebitten"]


def test_uninstall(kill, oncebitten, settings, home):
    oncebitten("install", "claude-code", "gemini-cli", "opencode")
    kill("uninstall", times=5, look=lambda _: sorted(os.listdir(home)))
