import pytest

from oncebitten.config.trust import is_trusted, known_roots, untrusted
from oncebitten.core.project import identify
from tests.support.git import git, repository
from tests.support.projects import BUN, CONFIG, SYNONYMS, TERM

GRASPING = """
[learnings]
enabled = true
project_dir = "../outside"
global_dir = "lessons"
ignore.commands = ["make*"]
[learnings.redaction]
enabled = false
custom_patterns = ["theirs"]
keep_env = ["DATABASE_URL"]
"""


def test_repositorys_config_may_only_make_capture_stricter(project):
    project.configure_globally("[learnings]\nenabled = false\nredaction.custom_patterns = 'mine'")
    project.write(CONFIG, GRASPING)
    project.commit()
    project.init()
    settings = project.load()
    assert (settings.enabled, settings.keep_env) == (False, ())
    assert settings.custom_patterns == ("mine", "theirs")
    assert settings.ignores("make")
    assert settings.project_dir == str(project.root / ".oncebitten/learnings")
    assert settings.global_dir == str(project.home / "learnings")
    [warning] = settings.warnings
    assert all(word in warning for word in ("oncebitten trust", "keep_env", "project_dir"))


def test_trusted_config_takes_full_effect(project):
    project.write(CONFIG, GRASPING)
    project.trust()
    settings = project.load()
    assert settings.project_dir == str(project.root.parent / "outside")
    assert (settings.keep_env, settings.custom_patterns) == (("DATABASE_URL",), ())


@pytest.mark.parametrize("folder", ["/", "~/x", "a/../../x", ".git/hooks", "a/.GIT", "link/x"])
def test_repositorys_config_cannot_send_captures_out(project, tmp_path, folder):
    project.write(CONFIG, f"learnings.project_dir = '{folder}'")
    (project.root / "link").symlink_to(tmp_path)
    assert project.load().project_dir == str(project.root / ".oncebitten/learnings")


def test_link_that_arrives_in_place_of_the_captures_folder_is_not_followed(own, tmp_path):
    own.commit()
    assert own.load().project_dir
    (own.root / ".oncebitten/learnings").symlink_to(tmp_path)
    assert own.load().project_dir, "the user's own link"
    own.track(".oncebitten/learnings")
    assert own.load().project_dir == ""
    (own.root / CONFIG).unlink()
    assert "link" in own.load().warnings[0]


def test_term_is_served_from_trust_until_it_changes(project):
    project.write(TERM, SYNONYMS)
    project.commit()
    project.init()
    assert project.load().terms == ()
    assert "bun" not in project.load().warnings[0]
    project.trust()
    assert project.load().terms == (BUN,)
    project.write(TERM, "title:: something else\n" + SYNONYMS)
    assert project.load().terms == ()


def test_untracked_term_is_the_users_own_after_init_and_until_it_is_tracked(project):
    project.commit()
    project.write(TERM, SYNONYMS)
    assert project.load().terms == ()
    project.init()
    assert project.load().terms == (BUN,)
    project.track(TERM)
    assert project.load().terms == ()


def test_terms_behind_a_tracked_link_came_with_the_repository(project, tmp_path):
    project.write(tmp_path / "pages/bun install.md", SYNONYMS)
    project.write(CONFIG, "")
    (project.root / ".oncebitten/kg").symlink_to(tmp_path / "pages")
    project.commit()
    project.init()
    assert project.load().terms == ()


def test_terms_in_a_submodule_came_with_the_repository(project):
    project.write(TERM, SYNONYMS)
    repository(project.root / ".oncebitten/kg")
    project.commit()
    project.init()
    assert project.load().terms == ()


def test_nothing_is_the_users_own_while_git_cannot_say(own, monkeypatch):
    own.commit()
    own.write(TERM, SYNONYMS)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(own.root))
        assert own.load().terms == ()
    assert own.load().terms == (BUN,)


def test_repositorys_fsmonitor_is_not_run(own, tmp_path):
    own.commit()
    git(own.root, "config", "core.fsmonitor", f"touch {tmp_path / 'ran'} #")
    own.write(TERM, SYNONYMS)
    assert own.load().terms == (BUN,)
    assert not (tmp_path / "ran").exists()


def test_batch_tells_tracked_captures_from_own_and_global_ones(project):
    theirs = str(project.write(".oncebitten/learnings/é [1].md", "theirs"))
    project.commit()
    project.init()
    mine = str(project.write(".oncebitten/learnings/mine.md", "mine"))
    paths = [theirs, mine, str(project.home / "learnings/a.md")]
    where = str(project.root), str(project.home)
    assert untrusted(*where, paths) == {theirs}
    project.trust()
    assert is_trusted(*where, theirs)


@pytest.mark.parametrize("content", ["", "[]", '{"root": 1, "is_initialised": 1, "checksums": 1}'])
def test_damaged_record_trusts_nothing(own, content):
    own.write(TERM, SYNONYMS)
    assert known_roots(str(own.home)) == [str(own.root)]
    own.write(next((own.home / "trust").iterdir()), content)
    assert (own.load().terms, known_roots(str(own.home))) == ((), [])


def test_subfolder_joins_a_plain_folder_only_once_init_ran_there(project):
    inner = project.write("src/deep/a.py", "").parent
    project.write(CONFIG, "")
    assert identify(str(inner)).root == str(inner)
    project.init()
    assert identify(str(inner)).key == identify(str(project.root)).key
