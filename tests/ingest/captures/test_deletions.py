"""What git does to a checkout costs no lesson. A file that a person deletes takes its failure."""

import shutil

import pytest

from tests.support.captures import capture, hint
from tests.support.git import git, repository

ADVICE = "Run it with uv run"
REMOTE = "https://example.invalid/acme/shop.git"


@pytest.fixture
def shop(oncebitten, tmp_path, monkeypatch):
    root = repository(tmp_path / "shop", REMOTE)
    monkeypatch.chdir(root)
    oncebitten("init")
    commit(root, ".oncebitten")
    return root


def commit(root, *paths):
    git(root, "add", *paths)
    git(root, "commit", "--message=More")


def corrected(oncebitten):
    path = capture()
    oncebitten("correct", path, "--correction", ADVICE)
    return path


def commands(oncebitten):
    return sorted(row["command"] for row in oncebitten.json("list"))


def survives(oncebitten):
    """After the next capture, which has the folder followed again."""
    capture("make all", "make: *** No rule to make target 'all'.  Stop.")
    oncebitten("stats")
    return ADVICE in hint()


def share_captures(shop):
    """As a team does that commits them."""
    for name in (".gitignore", "learnings/.gitignore"):
        (shop / ".oncebitten" / name).unlink()
    commit(shop, ".")


@pytest.mark.parametrize("words", ["clean -xfd", "clean -Xfd", "stash --all"])
def test_git_takes_the_ignored_files(oncebitten, database, shop, words):
    path = corrected(oncebitten)
    capture("make lint", "error: unused import")
    oncebitten("stats")
    git(shop, *words.split())
    assert not path.exists()
    assert survives(oncebitten)
    assert len(commands(oncebitten)) == 3


def test_a_capture_by_the_command_is_safe_at_once(oncebitten, shop):
    oncebitten("capture", "make lint", "--error", "error: unused import")
    git(shop, "clean", "-xfd")
    assert commands(oncebitten) == ["make lint"]


def test_the_whole_folder_of_a_project_goes_and_init_runs_again(oncebitten, shop):
    corrected(oncebitten)
    shutil.rmtree(shop / ".oncebitten")
    oncebitten("init")
    assert survives(oncebitten)


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_new_clone_at_the_same_path(oncebitten, shop, tmp_path, monkeypatch, is_committed):
    path = capture()
    if is_committed:
        commit(shop, "--force", path)
    oncebitten("correct", path, "--correction", ADVICE)
    git(tmp_path, "clone", shop.rename(tmp_path / "old"), shop)
    git(shop, "remote", "set-url", "origin", REMOTE)
    monkeypatch.chdir(shop)
    assert survives(oncebitten)


def test_a_clean_that_leaves_committed_captures(oncebitten, shop):
    commit(shop, "--force", capture("make lint", "error: unused import"))
    corrected(oncebitten)
    git(shop, "clean", "-xfd")
    assert survives(oncebitten)


@pytest.mark.parametrize("words", ["clean -fd", "stash --include-untracked"])
def test_git_takes_captures_that_are_not_ignored(oncebitten, shop, words):
    capture("make lint", "error: unused import")
    share_captures(shop)
    corrected(oncebitten)
    git(shop, *words.split())
    assert survives(oncebitten)


def test_another_branch_lacks_a_committed_capture(oncebitten, shop):
    git(shop, "switch", "--create", "other")
    commit(shop, "--force", path := corrected(oncebitten))
    git(shop, "switch", "-")
    assert not path.exists()
    assert survives(oncebitten)


@pytest.mark.parametrize("words", ["stash", "reset --hard"])
def test_git_reverts_a_correction_in_a_committed_capture(oncebitten, shop, words):
    commit(shop, "--force", path := capture())
    oncebitten("correct", path, "--correction", ADVICE)
    git(shop, *words.split())
    assert ADVICE not in path.read_text()
    assert survives(oncebitten)
    oncebitten("correct", path, "--correction", "")
    assert not hint()


def test_a_stash_that_comes_back_counts_once_and_is_followed_again(oncebitten, shop):
    path = corrected(oncebitten)
    git(shop, "stash", "--all")
    assert survives(oncebitten)
    git(shop, "clean", "-xfd")
    git(shop, "stash", "pop")
    assert [row["path"] for row in oncebitten.json("query", "yaml")] == [str(path)]
    path.unlink()
    assert (commands(oncebitten), hint()) == (["make all"], "")


def test_the_global_folder_is_removed(oncebitten):
    shutil.rmtree(corrected(oncebitten).parent)
    assert survives(oncebitten)


def test_what_has_lost_its_file_can_still_be_changed_and_forgotten(oncebitten, shop):
    corrected(oncebitten)
    git(shop, "clean", "-xfd")
    assert survives(oncebitten)
    (row,) = oncebitten.json("query", "yaml")
    oncebitten("correct", row["id"], "--correction", "Install it")
    assert "Install it" in hint()
    oncebitten("forget", row["id"])
    assert (commands(oncebitten), hint()) == (["make all"], "")


@pytest.mark.parametrize("others", [0, 2])
@pytest.mark.parametrize("how", ["ignored", "tracked", "git rm"])
def test_one_file_deleted_by_hand_takes_its_failure(oncebitten, shop, how, others):
    path = corrected(oncebitten)
    for _ in range(others):
        capture("make lint", "error: unused import")
    if how != "ignored":
        commit(shop, "--force", path)
    oncebitten("stats")
    git(shop, "rm", path) if how == "git rm" else path.unlink()
    assert not survives(oncebitten)
    assert len(commands(oncebitten)) == others + 1


def test_a_file_deleted_by_hand_after_a_clean_takes_only_its_own(oncebitten, shop):
    corrected(oncebitten)
    git(shop, "clean", "-xfd")
    path = capture("make lint", "error: unused import")
    oncebitten("stats")
    path.unlink()
    assert survives(oncebitten)
    assert "make lint" not in commands(oncebitten)
