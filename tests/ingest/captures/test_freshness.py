import os
import shutil
from pathlib import Path

import pytest

from oncebitten.browse.fast_list import list_failures
from oncebitten.ingest.captures import changes as capture_changes
from oncebitten.ingest.captures import freshness, index
from oncebitten.ingest.captures.index import index_captures
from tests.support.captures import capture, edit
from tests.support.command import without_styles
from tests.support.git import git, repository
from tests.support.stories import NOW, fixed, write_history

TYPED = 'correction: ""', "correction: use uv"


@pytest.fixture
def project(oncebitten, database, tmp_path, monkeypatch):
    monkeypatch.setattr(freshness, "SMALL", 5)
    monkeypatch.setattr(freshness, "_LATEST_WATCHED", 2)
    monkeypatch.setattr(freshness, "_FINE_TICK_NS", 0)
    monkeypatch.setattr(freshness, "_COARSE_TICK_NS", 0)
    monkeypatch.chdir(root := repository(tmp_path / "shop"))
    oncebitten("init")
    return root


@pytest.fixture
def paths(project):
    """Of a folder that counts as large, oldest first."""
    return [capture(f"./job{number}", at=NOW - 100 + number) for number in range(12)]


@pytest.fixture
def touched(oncebitten, paths, monkeypatch):
    """The captures, and their folder if it is listed, that are looked at once they are indexed."""
    oncebitten("list")
    found = set()

    def noting(function, wanted):
        def noted(path, *rest, **options):
            found.update({Path(path)} & wanted if isinstance(path, str) else ())
            return function(path, *rest, **options)

        return noted

    monkeypatch.setattr(os, "stat", noting(os.stat, set(paths)))
    monkeypatch.setattr(os, "listdir", noting(os.listdir, {paths[0].parent}))
    return found


def stored(database):
    return {one.path: one for one in list_failures(database, None, 100)}


def test_list_and_query_touch_only_the_latest_files_and_those_they_show(oncebitten, paths, touched):
    oncebitten("list", "--recent", "3")
    assert touched == set(paths[-3:])
    oncebitten("query", "job4")
    assert touched == {*paths[-3:], paths[4]}


def test_new_and_deleted_files_are_seen_without_touching_the_old(
    oncebitten, database, paths, touched
):
    new = capture("./new")
    paths[0].unlink()
    oncebitten("list", "--recent", "1")
    assert set(stored(database)) == set(map(str, [*paths[1:], new]))
    assert touched == {new.parent, *paths[-2:]}


def test_edit_of_an_old_file_is_seen_when_it_is_to_be_shown(oncebitten, paths, touched):
    edit(paths[3], *TYPED)
    assert oncebitten.json("query", "job3")[0]["correction"] == "use uv"


def test_edit_of_a_corrected_file_is_seen_at_once(oncebitten, database, paths, touched):
    edit(paths[3], *TYPED)
    oncebitten("stats")
    edit(paths[3], "use uv", "use poetry")
    oncebitten("list", "--recent", "1")
    assert stored(database)[str(paths[3])].correction.text == "use poetry"


def test_correct_touches_only_the_latest_files_and_its_own(oncebitten, paths, touched):
    oncebitten("correct", paths[3].name, "--correction", "use uv")
    assert touched == {paths[3], paths[3].parent, *paths[-2:]}
    assert oncebitten.json("query", "job3")[0]["correction"] == "use uv"


def test_an_agent_does_not_overwrite_what_a_person_typed_in_an_old_file(oncebitten, paths, touched):
    edit(paths[3], *TYPED)
    oncebitten("correct", paths[3].name, "--correction", "use pip", "--by-agent", status=2)
    assert "use uv" in paths[3].read_text()


def test_learner_sees_an_edit_of_an_old_file_within_the_hour(
    project, database, paths, touched, monkeypatch
):
    edit(paths[3], *TYPED)
    assert not index_captures(database, NOW, [str(project)]).changed
    monkeypatch.setattr(freshness, "_FULL_LOOK_EVERY_S", 0)
    assert index_captures(database, NOW, [str(project)]).changed


def test_correction_loses_its_trust_when_its_file_is_committed(oncebitten, project, paths):
    edit(paths[3], *TYPED)
    assert oncebitten.json("query", "job3")[0]["correction"] == "use uv"
    git(project, "add", "-f", str(paths[3]))
    assert oncebitten.json("query", "job3")[0]["correction"] is None


def test_folder_that_has_only_just_changed_is_listed_again(oncebitten, paths, touched, monkeypatch):
    for tick in ("_FINE_TICK_NS", "_COARSE_TICK_NS"):
        monkeypatch.setattr(freshness, tick, 10**15)
    oncebitten("list")
    touched.clear()
    oncebitten("list")
    assert paths[0].parent in touched


def test_broken_file_in_a_large_folder_is_warned_of_until_it_is_mended(oncebitten, paths):
    broken = paths[0].with_name("learning-0.md")
    broken.write_text("no front matter")
    assert all(broken.name in oncebitten("list").stderr for _ in range(2))
    broken.write_text("---\ncommand: ./mended\n---\n")
    assert len(oncebitten.json("query", "mended")) == 1


def test_indexing_that_is_stopped_keeps_its_batches_and_is_carried_on(
    oncebitten, database, paths, monkeypatch
):
    def stop_at_the_second(*arguments):
        if stored(database):
            raise KeyboardInterrupt
        return apply(*arguments)

    apply = index.apply
    monkeypatch.setattr(capture_changes, "BATCH", 5)
    with monkeypatch.context() as stopping:
        stopping.setattr(index, "apply", stop_at_the_second)
        oncebitten("list", status=130)
    assert len(stored(database)) == 5
    index_captures(database, NOW)
    assert sum(pattern["occurrences"] for pattern in oncebitten.json("patterns")) == 12


def test_moves_and_copies_are_told_apart_across_batches(oncebitten, database, paths, monkeypatch):
    ids = {row["id"] for row in oncebitten.json("list")}
    monkeypatch.setattr(capture_changes, "BATCH", 5)
    moved = [path.rename(path.with_name(f"learning-moved-{path.name}")) for path in paths]
    shutil.copy(moved[0], moved[0].with_name("learning-copy.md"))
    after = {row["path"]: row["id"] for row in oncebitten.json("list")}
    assert {after[str(path)] for path in moved} == ids
    assert len(after) == 13


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_workers_read_as_the_command_itself_does(oncebitten, paths, monkeypatch, tmp_path):
    edit(paths[3], *TYPED)
    alone = oncebitten.json("list")
    monkeypatch.setenv("ONCEBITTEN_DATABASE_URL", f"sqlite:///{tmp_path}/second.db")
    monkeypatch.setattr(capture_changes, "BATCH", 2)
    monkeypatch.setattr(capture_changes, "MIN_SHARED", 2)
    assert oncebitten.json("list") == alone


def test_long_indexing_shows_a_bar_on_a_terminal(oncebitten, tmp_path):
    folder = capture().parent
    for number in range(500):
        (folder / f"learning-{number}.md").write_text("---\ncommand: make\n---\n")
    shown = without_styles(oncebitten.on_terminal("learn", write_history(tmp_path, fixed())))
    assert "Learning ━" in shown.partition("Indexing captures ━")[2]
