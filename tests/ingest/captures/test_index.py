import shutil

import pytest

from oncebitten.core.step import Step
from oncebitten.ingest.captures.index import index_captures
from oncebitten.lessons import search
from oncebitten.store.captures import reader as capture_reader
from oncebitten.store.captures.folders import project_named
from tests.support.captures import capture, capture_step, edit, files_holding, hint, terraphim_file
from tests.support.fakes import Fakes
from tests.support.git import git, repository
from tests.support.stories import ERROR, NOW

pytestmark = pytest.mark.usefixtures("database")


@pytest.fixture
def project(oncebitten, tmp_path, monkeypatch):
    root = repository(tmp_path / "shop")
    monkeypatch.chdir(root)
    oncebitten("init")
    return root


def listed(oncebitten, field="path", *words):
    return [row[field] for row in oncebitten.json("list", *words)]


def test_duplicates_are_listed_and_each_is_an_occurrence(oncebitten, database):
    paths = {str(capture()) for _ in range(3)}
    assert set(listed(oncebitten)) == paths
    assert [pattern["occurrences"] for pattern in oncebitten.json("patterns")] == [3]
    assert not index_captures(database, NOW).changed


def test_correction_typed_into_a_file_is_served_until_the_file_is_deleted(oncebitten):
    path = capture()
    oncebitten("list")
    edit(path, 'correction: ""', "correction: run this: uv sync")
    assert listed(oncebitten, "correction") == ["run this: uv sync"]
    assert "uv sync" in hint()
    path.unlink()
    assert (oncebitten.json("patterns"), listed(oncebitten), hint()) == ([], [], "")


def test_renamed_file_keeps_its_id_and_a_copy_gets_its_own(oncebitten):
    path = capture()
    ids = listed(oncebitten, "id")
    moved = path.rename(path.with_name("yaml.md"))
    assert (listed(oncebitten), listed(oncebitten, "id")) == ([str(moved)], ids)
    copy = shutil.copy(moved, moved.with_name("yaml copy.md"))
    assert set(listed(oncebitten)) == {str(moved), str(copy)}
    copy.unlink()
    assert listed(oncebitten, "id") == ids


def test_broken_file_is_named_and_harms_nothing(oncebitten):
    good, broken = capture(), capture()
    oncebitten("list")
    edit(broken, "format: 1", "format: 99")
    (good.parent / "README.md").write_text("Our captures.")
    terraphim_file(good.parent, "make")
    (warning,) = oncebitten("list").stderr.splitlines()
    assert f"{broken}: line 2" in warning
    assert set(listed(oncebitten)) == {str(good), str(broken)}


def test_absent_folder_is_no_deletion(oncebitten, project):
    path = capture()
    oncebitten("list")
    path.parent.rename(project / "unmounted")
    assert listed(oncebitten) == [str(path)]


def test_secret_typed_into_a_file_stays_out_of_the_store(oncebitten, project, home):
    token, path = Fakes().github_token(), capture()
    for old in (ERROR, "render.py", 'correction: "'):
        edit(path, old, f"{old} {token}")
    assert token not in oncebitten("list", "--json").stdout
    assert files_holding(home, token) == []


def test_fingerprint_in_the_file_wins_unless_it_is_absent(oncebitten):
    path = capture()
    (original,) = listed(oncebitten, "fingerprint")
    edit(path, "'yaml'", "'lxml5'")
    assert listed(oncebitten, "fingerprint") == [original]
    edit(path, f'fingerprint: "{original}"\n', "")
    assert listed(oncebitten, "fingerprint") != [original]


def test_tool_error_that_names_no_file_is_still_specific(oncebitten, home):
    step = Step(tool="Read", kind="read", input={"file_path": "/a/b.py"}, paths=("/a/b.py",))
    step.output, step.status, step.cwd = "File does not exist.", "error", str(home)
    (path,) = capture_step(step)
    (pattern,) = oncebitten.json("patterns")
    assert (pattern["fingerprint"], pattern["weak"]) == (
        capture_reader.read(str(path)).fingerprint,
        False,
    )


def test_search_merges_the_global_folder_after_the_project(oncebitten, project, tmp_path, database):
    own, anywhere = capture(at=NOW - 9), capture(cwd=tmp_path)
    capture(cwd=repository(tmp_path / "other"))
    groups = [["no such thing", "YAML"], ["render"]]
    index_captures(database, NOW)
    found = search.search(database, project_named(None), groups, 9)
    assert [(f.path, f.source) for f in found] == [(str(own), "project"), (str(anywhere), "global")]


def test_correction_that_came_with_the_repository_waits_for_trust(oncebitten, project):
    path = capture()
    edit(path, 'correction: ""', "correction: uv sync")
    git(project, "add", "--force", path)
    assert (listed(oncebitten, "correction"), hint()) == ([None], "")
    assert "uv sync" not in oncebitten("export").stdout
    oncebitten("trust", "--yes")
    assert listed(oncebitten, "correction") == ["uv sync"]
    oncebitten("correct", path.name, "--correction", "uv lock")
    assert "uv lock" in hint()
    edit(path, "uv lock", "something else")
    assert (listed(oncebitten, "correction"), hint()) == ([None], "")


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_host_with_the_same_paths_keeps_another_hosts_captures(oncebitten, home):
    first = capture()
    oncebitten("list")
    (home / ".oncebitten").rename(home / "first-host")
    second = capture()
    assert set(listed(oncebitten)) == {str(first), str(second)}


def test_session_that_fails_in_two_projects_counts_in_both(oncebitten):
    for cwd in ("/src/a", "/src/b"):
        capture(cwd=cwd, client="codex", session_id="one", call_id=cwd)
    assert {pattern["project"] for pattern in oncebitten.json("patterns", "--all")} == {"a", "b"}
