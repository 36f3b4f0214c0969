import json
import os
import shutil

import pytest

from oncebitten.install.targets import CLIENTS
from tests.support.git import repository
from tests.support.installed import command_in, files_in


@pytest.mark.parametrize(
    "before",
    [
        b"",
        b"{ }",
        b"// only a comment",
        b'{"hooks":{}}',
        b'{\n  "hooks": {\n    "Stop": [\n    ]\n  }\n}\n',
        b'\xef\xbb\xbf{\r\n\t"name": "caf\xe9", // Latin-1\r\n}\r\n',
    ],
)
def test_install_twice_and_uninstall_once_gives_back_the_bytes(oncebitten, settings, before):
    settings.write_bytes(before)
    actions = [
        oncebitten.json(verb, "claude-code")["clients"][0]["action"]
        for verb in ("install", "install", "uninstall", "uninstall")
    ]
    assert actions == ["installed", "unchanged", "removed", "absent"]
    assert settings.read_bytes() == before


@pytest.mark.parametrize("scope", [(), ("--local",)])
def test_uninstall_removes_the_files_and_folders_that_install_made(
    oncebitten, home, settings, scope
):
    before = files_in(home)
    oncebitten("install", *CLIENTS, *scope)
    assert sum(content is not None for content in files_in(home).values()) == len(CLIENTS)
    oncebitten("uninstall", *scope)
    assert files_in(home) == before


def test_uninstall_keeps_an_edit_made_since(oncebitten, settings):
    oncebitten("install", "claude-code")
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"model": "small"}))
    oncebitten("uninstall")
    assert json.loads(settings.read_text()) == {"model": "small"}


def test_uninstall_works_after_the_store_is_deleted(oncebitten, home, settings):
    settings.write_text('{\n  "model": "small"\n}\n')
    oncebitten("install", "claude-code")
    shutil.rmtree(home / ".oncebitten")
    oncebitten("uninstall")
    assert settings.read_text() == '{\n  "model": "small"\n}\n'


def test_symlink_and_mode_stay_and_a_private_backup_is_made(oncebitten, tmp_path, settings):
    real = tmp_path / "dotfiles.json"
    real.write_text('{"a": 1}')
    real.chmod(0o664)
    settings.symlink_to(real)
    backup = oncebitten.json("install", "claude-code")["clients"][0]["backup"]
    assert (settings.readlink(), real.stat().st_mode & 0o777) == (real, 0o664)
    assert "bin/hook" in command_in(real)
    with open(backup) as file:
        assert (file.read(), os.stat(backup).st_mode & 0o777) == ('{"a": 1}', 0o600)


def test_failed_write_leaves_the_file_whole_and_no_draft(oncebitten, home, settings, monkeypatch):
    def fill_disk(_descriptor):
        raise OSError(28, "No space left on device")

    settings.write_text('{"a": 1}')
    before = files_in(home)
    monkeypatch.setattr(os, "fsync", fill_disk)
    refusal = oncebitten("install", "claude-code", status=1).stderr
    assert f"{settings}: No space left on device" in refusal
    assert files_in(home) == before


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n  "a": 1\n  "b": 2\n}', "line 3, column 3"),
        ('{"a": 1}'.encode("utf-16"), "not UTF-8"),
    ],
)
def test_one_unparsable_file_stops_every_change(oncebitten, home, settings, content, cause):
    settings.write_bytes(content)
    before = files_in(home)
    refusal = oncebitten("install", "codex", "claude-code", status=2).stderr
    assert str(settings) in refusal
    assert cause in refusal
    assert files_in(home) == before


def test_plugin_of_the_users_with_our_name_is_left_alone(oncebitten, home):
    plugin = home / ".config/opencode/plugins/oncebitten.js"
    plugin.parent.mkdir(parents=True)
    plugin.write_text("export const Mine = 1\n")
    assert "did not write" in oncebitten("install", "opencode", status=2).stderr
    oncebitten("uninstall")
    assert plugin.read_text() == "export const Mine = 1\n"


@pytest.mark.parametrize(
    ("variable", "client", "file"),
    [
        ("CLAUDE_CONFIG_DIR", "claude-code", "settings.json"),
        ("CODEX_HOME", "codex", "hooks.json"),
        ("GEMINI_CLI_HOME", "gemini-cli", ".gemini/settings.json"),
        ("XDG_CONFIG_HOME", "opencode", "opencode/plugins/oncebitten.js"),
        ("OPENCODE_CONFIG_DIR", "opencode", "plugins/oncebitten.js"),
    ],
)
def test_variable_moves_the_clients_folder(
    oncebitten, tmp_path, monkeypatch, variable, client, file
):
    monkeypatch.setenv(variable, str(tmp_path))
    oncebitten("install", client)
    assert (tmp_path / file).is_file()


def test_shared_files_get_no_local_path(oncebitten, tmp_path, home, settings, monkeypatch):
    monkeypatch.setenv("ONCEBITTEN_HOME", str(tmp_path / "my-store"))
    project = repository(tmp_path / "shop")
    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    settings.symlink_to(home / "dotfiles.json")
    oncebitten("install", *CLIENTS, "--local")
    oncebitten("install", "claude-code")
    names = (".codex/hooks.json", "src/.gemini/settings.json", ".opencode/plugins/oncebitten.js")
    for shared in (settings, *(project / name for name in names)):
        assert "my-store" not in shared.read_text()
    assert "my-store" in command_in(project / ".claude/settings.local.json")


def guards(oncebitten, *words):
    changes = oncebitten.json("install", *CLIENTS, *words)["clients"]
    return {(change["action"], change["guard"]) for change in changes}


@pytest.mark.parametrize("scope", [(), ("--local",)])
def test_the_guard_stays_as_it_was_last_set_and_comes_out_alone(oncebitten, home, scope):
    assert guards(oncebitten, *scope) == {("installed", False)}
    without = files_in(home)
    assert guards(oncebitten, "--guard", *scope) == {("updated", True)}
    assert guards(oncebitten, *scope) == {("unchanged", True)}
    assert guards(oncebitten, "--no-guard", *scope) == {("updated", False)}
    assert files_in(home) == without
    assert guards(oncebitten, *scope) == {("unchanged", False)}


def test_an_upgrade_keeps_the_guard(oncebitten, home):
    oncebitten("install", *CLIENTS, "--guard")
    current = files_in(home)
    for file, content in current.items():
        if content:
            file.write_bytes(content.replace(b"|| true", b"|| :"))
    assert guards(oncebitten) == {("updated", True)}
    assert files_in(home) == current


@pytest.mark.parametrize("groups", [[], [{"hooks": [{"type": "command", "command": "audit"}]}]])
@pytest.mark.parametrize(
    "flags", [["--guard"], ["--no-guard", "--guard"], ["--guard", "--no-guard"]]
)
def test_uninstall_gives_back_the_bytes_whatever_the_guard_was(oncebitten, settings, groups, flags):
    before = json.dumps({"hooks": {"PreToolUse": groups}})
    settings.write_text(before)
    for flag in flags:
        oncebitten("install", "claude-code", flag)
        assert (
            json.loads(settings.read_text())["hooks"].get("PreToolUse", [])[: len(groups)] == groups
        )
    oncebitten("uninstall")
    assert settings.read_text() == before


def test_taking_out_the_guard_moves_no_hook_that_codex_has_approved(oncebitten, home):
    oncebitten("install", "codex", "--guard")
    file, theirs = home / ".codex/hooks.json", {"hooks": [{"type": "command", "command": "audit"}]}
    table = json.loads(file.read_text())
    table["hooks"]["PreToolUse"].append(theirs)
    file.write_text(json.dumps(table))
    file.with_name("config.toml").write_text('[hooks.state.theirs]\ntrusted_hash = "sha256:0"\n')
    assert "(guard off)" in oncebitten("install", "codex", "--no-guard").stdout
    assert json.loads(file.read_text())["hooks"]["PreToolUse"] == [
        {"matcher": "Bash", "hooks": []},
        theirs,
    ]


def test_a_hook_that_was_moved_to_another_file_is_kept_there(oncebitten, settings, monkeypatch):
    client, moved = CLIENTS["claude-code"], settings.with_name("moved.json")

    def other_files(places, *, is_local):
        return [(moved, client.EDITOR)]

    def install():
        return [(one["path"], one["action"]) for one in oncebitten.json(*words)["clients"]]

    words = ("install", "claude-code")
    monkeypatch.setattr(client, "other_files", other_files, raising=False)
    oncebitten(*words)
    text = settings.read_text()
    moved.write_text(text.replace("|| true", "|| :"))
    assert install() == [(str(moved), "updated"), (str(settings), "removed")]
    assert install() == [(str(moved), "unchanged")]
    assert moved.read_text() == text
    oncebitten("uninstall")
    assert json.loads(moved.read_text()) == {}
