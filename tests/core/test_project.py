import pytest

from oncebitten.core.project import address_of, identify
from tests.support.git import git, repository

REMOTE = "https://example.com/team/shop.git"


@pytest.mark.parametrize("remote", ["", REMOTE])
def test_repository_worktree_and_subfolder_are_one_project(tmp_path, remote):
    main = repository(tmp_path / "shop", remote)
    (main / "web").mkdir()
    git(main, "worktree", "add", tmp_path / "hotfix")
    found = [identify(str(folder)) for folder in (main, main / "web", tmp_path / "hotfix")]
    assert {(project.key, project.name) for project in found} == {(found[0].key, "shop")}


def test_deleted_worktree_joins_its_enclosing_repository(tmp_path):
    main = repository(tmp_path / "shop")
    git(main, "worktree", "add", "trees/hotfix")
    git(main, "worktree", "remove", "trees/hotfix")
    assert identify(str(main / "trees/hotfix")).key == identify(str(main)).key


@pytest.mark.parametrize("shelves", ["conductor/workspaces", ".cursor/worktrees"])
def test_deleted_worktree_joins_through_one_that_its_tool_still_keeps(tmp_path, shelves):
    main = repository(tmp_path / "shop", REMOTE)
    git(main, "worktree", "add", tmp_path / shelves / "shop/oslo")
    git(main, "worktree", "add", tmp_path / "workspaces/shop/lima")
    assert identify(str(tmp_path / shelves / "shop/bern/web")).key == identify(str(main)).key
    for other in (f"{shelves}/blog/bern", "workspaces/shop/bern"):
        assert identify(str(tmp_path / other)).key != identify(str(main)).key


def test_deleted_worktree_joins_through_its_recorded_remote(tmp_path):
    main = repository(tmp_path / "shop", REMOTE)
    assert identify(str(tmp_path / "hotfix"), REMOTE).key == identify(str(main)).key
    assert identify(str(tmp_path / "hotfix")).key != identify(str(main)).key


def test_worktree_on_another_machine_joins_the_folder_that_held_it():
    assert identify("/src/shop/.claude/worktrees/hotfix").key == identify("/src/shop").key


def test_unrelated_repositories_of_one_name_are_two_projects(tmp_path):
    one, other = (identify(str(repository(tmp_path / owner / "api"))) for owner in "ab")
    assert one.name == other.name == "api"
    assert one.key != other.key


def test_windows_folder_is_named_for_its_last_part():
    assert identify("C:\\Users\\a.b\\My App").name == "My App"


@pytest.mark.parametrize(
    "remote",
    [
        REMOTE,
        "git@example.com:Team/Shop.git",
        "ssh://git@example.com:2222/team/shop/",
        "https://me:a@b@example.com/team/shop?key=c",
    ],
)
def test_spellings_of_a_remote_agree_and_keep_no_credential(remote):
    assert identify("", remote).key == "remote:example.com/team/shop"


@pytest.mark.parametrize("remote", ["", "../shop", "/srv/shop.git", "file:///srv/shop", "C:\\shop"])
def test_local_remote_is_no_identity(remote):
    assert address_of(remote) == ""


def test_password_that_breaks_the_url_is_not_taken_for_a_path():
    assert address_of("https://me:a/b?c@example.com/team/shop") == ""
