import re

import pytest

from oncebitten import config
from oncebitten.curation import init
from tests.support.projects import BUN, CONFIG, SYNONYMS, TERM

TERRAPHIM = ".terraphim/learning-capture.toml"


def test_project_without_a_folder_captures_globally_and_nothing_is_written(project):
    settings = project.load()
    assert (settings.project_dir, settings.global_dir) == ("", str(project.home / "learnings"))
    assert not settings.ignores("pytest")
    assert not project.home.exists()


def test_empty_project_folder_takes_the_captures_and_nothing_is_written(project):
    (project.root / ".oncebitten/kg").mkdir(parents=True)
    assert project.load().project_dir == str(project.root / ".oncebitten/learnings")
    assert not project.home.exists()


@pytest.mark.parametrize("name", [".oncebitten", "elsewhere"])
def test_home_folder_is_no_project(home, project, name):
    project.write(home / TERM, SYNONYMS)
    assert config.load(str(home), str(home / name)).project_dir == ""


def test_project_overrides_global_and_lists_add_up(own):
    lists = "ignore.commands = ['{0}*']\nredaction.custom_patterns = ['{0}-x']\n"
    own.configure_globally("[learnings]\nenabled = false\n" + lists.format("a"))
    own.write(CONFIG, "[learnings]\nenabled = true\n" + lists.format("b"))
    settings = own.load()
    assert settings.enabled
    assert settings.custom_patterns == ("a-x", "b-x")
    assert [settings.ignores(command) for command in ("a 1", " b\n2", "c a")] == [True, True, False]


def test_folders_are_taken_from_the_root_and_from_the_users_home(own, home):
    own.write(CONFIG, "[learnings]\nproject_dir = 'notes\\errors'\nglobal_dir = '~/all/'")
    settings = own.load()
    assert settings.project_dir == str(own.root / "notes/errors")
    assert settings.global_dir == str(home / "all")


def test_turning_redaction_off_drops_only_custom_patterns_and_warns(project):
    project.configure_globally("[learnings.redaction]\nenabled = false\ncustom_patterns = ['x']")
    settings = project.load()
    assert settings.custom_patterns == ()
    assert "can't be turned off" in settings.warnings[0]


def test_terraphim_config_is_read_until_ours_exists(project):
    project.write(TERRAPHIM, "[learnings]\nproject_dir = '.terraphim/learnings'")
    assert project.load().project_dir == str(project.root / ".terraphim/learnings")
    project.write(CONFIG, "")
    assert project.load().project_dir == str(project.root / ".oncebitten/learnings")


def test_init_does_not_hide_the_terraphim_config(project):
    project.write(TERRAPHIM, "[learnings.redaction]\ncustom_patterns = ['x']")
    project.init()
    assert project.load().custom_patterns == ("x",)


def test_projects_terms_come_before_global_ones(own):
    own.write(own.home / "kg/a.md", "synonyms:: b")
    own.write(TERM, SYNONYMS)
    assert own.load().terms == (BUN, ("a", ("b",)))


def test_every_example_in_the_template_is_valid(own):
    text = re.sub(r"(?m)^# (\w+ = )", r"\1", init.CONFIG)
    own.write(CONFIG, text)
    assert own.load().keep_env == ("NODE_ENV",)
    assert "=" not in re.sub(r"(?m)^#.*", "", init.CONFIG)
