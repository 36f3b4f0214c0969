import shutil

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


@pytest.mark.parametrize(
    "layout",
    [
        "/Users/a/conductor/workspaces/{repository}/{worktree}",
        "/Users/a/.t3/worktrees/{repository}/{worktree}/web",
        "/home/a/.codex/worktrees/{worktree}/{repository}/web",
        "/home/a/.worktrees/{repository}/{worktree}",
        "/home/a/.local/share/opencode/worktree/{repository}/{worktree}",
        "/var/tmp/vibe-kanban/worktrees/{worktree}/{repository}",
        "/src/{repository}.worktrees/{worktree}",
        "/src/{repository}__worktrees/{worktree}",
        "/src/{repository}/.conductor/{worktree}",
        "C:\\Users\\a\\.cursor\\worktrees\\{repository}\\{worktree}",
    ],
)
def test_deleted_worktrees_are_one_project_for_each_repository(layout):
    def project(name, worktree):
        return identify(layout.format(repository=name, worktree=worktree))

    shop = project("shop", "oslo")
    assert (shop.name, shop.key) == ("shop", project("shop", "lima").key)
    assert shop.key != project("blog", "oslo").key
    assert identify(shop.root).key == shop.key


@pytest.mark.parametrize(
    "shelf",
    [
        "/home/a/.worktrees",
        "/home/a/.claude/worktrees",
        "/src/agent-worktrees",
        "/var/tmp/vibe-kanban/worktrees",
    ],
)
def test_worktrees_whose_paths_name_no_repository_stay_apart(shelf):
    assert identify(f"{shelf}/one").key != identify(f"{shelf}/other").key


def test_folder_of_repositories_is_not_taken_for_one(tmp_path):
    shelf = tmp_path / ".worktrees"
    assert identify(str(shelf / "shop-fix")).key != identify(str(shelf / "blog-fix")).key


@pytest.mark.parametrize("shelf", ["shop.worktrees", "shop__worktrees", "shop-worktrees"])
def test_deleted_worktree_joins_the_checkout_beside_it(tmp_path, shelf):
    main = repository(tmp_path / "shop", REMOTE)
    assert vars(identify(str(tmp_path / shelf / "fix"))) == vars(identify(str(main)))


def test_live_repository_among_worktrees_is_its_own_project(tmp_path):
    repository(tmp_path / "shop", REMOTE)
    for place in ("shop.worktrees/blog", "conductor/workspaces/shop/blog"):
        assert identify(str(repository(tmp_path / place))).name == "blog"


def test_repository_around_a_managers_folder_does_not_join_its_worktrees(tmp_path):
    shelf = repository(tmp_path / "dotfiles") / "conductor/workspaces"
    assert [identify(str(shelf / name / "oslo")).name for name in ("a", "b")] == ["a", "b"]


def test_worktrees_left_by_two_repositories_of_one_name_decide_nothing(tmp_path):
    shelf = tmp_path / ".codex/worktrees"
    one, other = (repository(tmp_path / owner / "api") for owner in "ab")
    git(one, "worktree", "add", shelf / "1/api")
    assert identify(str(shelf / "3/api")).key == identify(str(one)).key
    git(other, "worktree", "add", shelf / "2/api")
    assert identify(str(shelf / "3/api")).key == f"folder:{shelf}/*/api"


def test_recorded_remote_outweighs_a_worktree_that_is_left(tmp_path):
    main = repository(tmp_path / "shop", REMOTE)
    git(main, "worktree", "add", tmp_path / ".codex/worktrees/1/shop")
    found = identify(str(tmp_path / ".codex/worktrees/2/shop"), "https://example.com/b/shop")
    assert found.key == "remote:example.com/b/shop"
    assert found.root != str(main)


def test_deleted_folder_named_after_a_checkout_joins_only_on_gits_evidence(tmp_path):
    main = repository(tmp_path / "shop", REMOTE)
    git(main, "worktree", "add", tmp_path / "shop-hotfix")
    shutil.rmtree(tmp_path / "shop-hotfix")
    git(main, "branch", "fix/login")
    git(main, "pack-refs", "--all")
    git(main, "branch", "new-cart")
    git(main, "branch", "api")
    names = ["shop-hotfix/web", "shop-fix-login", "shop.new-cart", "shop-api", "shop-old-cart"]
    joined = [identify(str(tmp_path / name)).key == identify(str(main)).key for name in names]
    assert joined == [True, True, True, False, False]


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
