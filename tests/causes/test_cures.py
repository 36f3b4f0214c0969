import re
import subprocess
import tomllib

import pytest

from oncebitten.causes import cures
from oncebitten.causes.cures import cure_for, is_personal
from oncebitten.causes.match import all_causes, named
from tests.support.programs import program


def cure_of(name, installer="brew"):
    return cure_for(name, installer, {"codex"}, "/tmp")


def test_the_tables_name_only_known_causes():
    names = (*cures._SETTINGS, *cures._PACKAGES, *cures._OF_A_PERSON, *cures._OF_A_PROJECT)
    assert [name for name in names if not named(name)] == []


def test_each_setting_is_known_by_its_mark():
    found = [cure for cause in all_causes() if (cure := cure_of(cause.name)) and cure.file]
    assert [cure for cure in found if not re.search(cure.mark, cure.lines)] == []
    assert all(tomllib.loads(cure.lines) for cure in found if cure.tool == "codex")
    mark = cure_of("zsh-glob-for-program").mark
    assert re.search(mark, "setopt extendedglob NO_NOMATCH", re.IGNORECASE)
    assert not re.search(mark, "setopt nomatch")


def test_a_folder_with_logins_is_not_moved_and_a_safeguard_stays_on():
    names = ("unwritable-cargo-cache", "noclobber", "alias-asks-first", "externally-managed-python")
    assert [name for name in names if cure_of(name)] == []


def test_a_shell_is_a_persons_and_a_languages_tool_is_a_teams():
    assert is_personal(named("zsh-equals"))
    assert not is_personal(named("cargo-no-library"))
    assert not is_personal(named("corepack-version"))


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("zsh-equals", "echo ==="),
        ("git-no-upstream", "git push"),
        ("git-rebase-with-changes", "echo b > a && git rebase HEAD"),
    ],
)
def test_a_setting_makes_the_real_command_work(tmp_path, name, command):
    env = {"HOME": str(tmp_path), "PATH": str(program("git")).rpartition("/")[0], "OPENCODE": "1"}

    def works(script):
        words = [program("zsh"), "-c", script]
        return not subprocess.run(words, cwd=tmp_path, env=env, capture_output=True).returncode

    assert works(
        "git init --bare far && git init && git remote add origin far && git config user.name Dev"
        "&& git config user.email dev@example.com && echo a > a && git add a && git commit -m a"
    )
    assert not works(command)
    (tmp_path / cure_of(name).file).write_text(f"{cure_of(name).lines}\n")
    assert works(command)
