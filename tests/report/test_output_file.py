import os
import stat
import subprocess
import sys

import pytest

from tests.support import stories


def test_an_empty_store_gets_a_page_of_next_steps_and_is_not_created(oncebitten, home):
    assert "oncebitten learn" in oncebitten("report").stdout
    (page,) = home.iterdir()
    assert page.name == "oncebitten-report.html"
    assert "Nothing has been learned yet" in page.read_text()


def test_it_replaces_a_file_through_a_link_and_for_its_owner_alone(oncebitten, home):
    old, link = home / "é old.html", home / "link.html"
    old.write_text("old")
    old.chmod(0o644)
    link.symlink_to(old)
    assert oncebitten.json("report", "--output", link)["path"] == str(old.resolve())
    assert link.is_symlink()
    assert old.read_text().endswith("</html>")
    assert stat.S_IMODE(old.stat().st_mode) == 0o600
    assert len(list(home.iterdir())) == 2


def test_stdout_gets_the_page_alone(oncebitten, home):
    page = oncebitten("report", "--output", "-").stdout
    assert page.startswith("<!doctype html>")
    assert page.endswith("</html>")
    assert "must name a file" in oncebitten("report", "-o", "-", "--json", status=2).stderr
    assert list(home.iterdir()) == []


@pytest.mark.parametrize("name", ["folder", "pipe", "new/", ""])
def test_what_is_no_regular_file_is_refused(oncebitten, home, name):
    (home / "folder").mkdir()
    os.mkfifo(home / "pipe")
    assert "not a regular file" in oncebitten("report", "--output", name, status=2).stderr
    assert {one.name: one.is_file() for one in home.iterdir()} == {"folder": False, "pipe": False}


def test_the_stores_own_files_are_refused(oncebitten, home, monkeypatch):
    monkeypatch.setenv("ONCEBITTEN_HOME", str(home / "store"))
    monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", f"sqlite:///{home}/elsewhere.db")
    oncebitten("learn", stories.write_history(home / "history", stories.fixed()))
    (home / "link.html").symlink_to("store/snapshot")
    names = ("elsewhere.db", "elsewhere.db-wal", "store/config.toml", "link.html")
    for name in (*names, "app/.oncebitten/config.toml", "notes/learning-1.md"):
        assert "store's own files" in oncebitten("report", "-o", name, status=2).stderr
    assert oncebitten.json("report", "-o", "store/report.html")["failures"] == 1


def test_a_path_that_cannot_be_written_is_named(oncebitten, home):
    (home / "file").touch()
    assert "can't write file/a.html" in oncebitten("report", "-o", "file/a.html", status=1).stderr


def test_its_libraries_wait_until_the_command_runs():
    script = "import sys, oncebitten.cli.report; print({'jinja2', 'pygal'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
