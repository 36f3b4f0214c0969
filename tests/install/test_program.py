import shutil

import pytest

from tests.support.installed import command_in, move_to_bare_environment, send, send_failure
from tests.support.shared import REPOSITORY


@pytest.mark.parametrize("name", ["plain", 'it\'s a "$HOME" `store`; #1'])
@pytest.mark.parametrize("is_in_home", [True, False])
def test_command_captures_under_any_path(
    oncebitten, home, tmp_path, settings, monkeypatch, name, is_in_home
):
    store = (home if is_in_home else tmp_path) / name
    monkeypatch.setenv("ONCEBITTEN_HOME", str(store))
    oncebitten("install", "claude-code")
    monkeypatch.delenv("ONCEBITTEN_HOME")
    assert send_failure(command_in(settings), home).stderr == ""
    assert len(list(store.rglob("learning-*.md"))) == 1


def test_warnings_come_through_with_status_0(oncebitten, settings):
    oncebitten("install", "claude-code")
    result = send(command_in(settings), "not json")
    assert (result.returncode, result.stdout) == (0, "")
    assert result.stderr.startswith("oncebitten: ")


def lose_store(bin_folder):
    shutil.rmtree(bin_folder.parent)


def lose_launcher(bin_folder):
    (bin_folder / "hook").unlink()


def lose_interpreter(bin_folder):
    (bin_folder / "hook").write_text("#!/gone/python\n")
    (bin_folder / "python").unlink()
    (bin_folder / "python").symlink_to("/gone/python")


def lose_package(bin_folder):
    move_to_bare_environment(bin_folder, bin_folder.parent / "bare")


@pytest.mark.parametrize("lose", [lose_store, lose_launcher, lose_interpreter, lose_package])
def test_command_is_silent_when_a_part_is_gone(oncebitten, home, settings, lose):
    oncebitten("install", "claude-code")
    lose(home / ".oncebitten" / "bin")
    result = send(command_in(settings), "not json")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_command_finds_the_package_where_another_python_has_put_it(
    oncebitten, home, settings, tmp_path
):
    oncebitten("install", "claude-code")
    move_to_bare_environment(home / ".oncebitten" / "bin", tmp_path)
    (site_packages,) = tmp_path.glob("lib/*/site-packages")
    (site_packages / "oncebitten").symlink_to(REPOSITORY / "src/oncebitten")
    assert send_failure(command_in(settings), home).stderr == ""
    assert len(list(home.rglob("learning-*.md"))) == 1
