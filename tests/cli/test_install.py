import os
import pty

import pytest

from tests.support import stories
from tests.support.command import finish
from tests.support.installed import files_in


@pytest.fixture(autouse=True)
def no_client_on_path(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))


@pytest.fixture
def claude_history(home):
    stories.write_history(home / ".claude" / "projects" / "app", stories.fixed())


def test_with_no_client_named_it_finds_those_present(oncebitten, home, tmp_path):
    (home / ".codex").mkdir()
    (tmp_path / "gemini").touch(mode=0o700)
    codex, gemini = oncebitten.json("install")["clients"]
    assert (codex["client"], gemini["client"]) == ("codex", "gemini-cli")
    assert "`/hooks`" in codex["next_steps"][0]
    assert "trust the folder" in gemini["next_steps"][0]
    assert os.listdir(home / ".codex") == ["hooks.json"]


def test_with_no_client_present_it_says_how_to_name_one(oncebitten, home):
    assert "claude-code, codex" in oncebitten("install", status=1).stderr
    assert os.listdir(home) == []


def test_dry_run_shows_the_change_and_writes_nothing(oncebitten, home, claude_history):
    secret = "hunter" + "2-open-sesame"
    (home / ".claude" / "settings.json").write_text(f'{{\n  "password": "{secret}"\n}}\n')
    before = files_in(home)
    shown = oncebitten("install", "--dry-run", "--learn").stdout
    assert '+    "PostToolUseFailure": [' in shown
    assert "~/.oncebitten/bin/hook claude-code || true" in shown
    assert secret not in shown
    assert files_in(home) == before
    assert not (home / ".oncebitten").exists()


def test_dry_run_of_uninstall_writes_nothing(oncebitten, home):
    oncebitten("install", "codex")
    before = files_in(home)
    assert '-    "Stop": [' in oncebitten("uninstall", "--dry-run").stdout
    assert files_in(home) == before


@pytest.mark.parametrize("flag", ["--learn", "--yes"])
def test_it_learns_from_history_when_told_to(oncebitten, claude_history, flag):
    assert oncebitten.json("install", flag)["learned"]["fixes"] == 1


def test_no_learn_outranks_yes(oncebitten, claude_history):
    assert oncebitten.json("install", "--no-learn", "--yes")["learned"] is None


def test_off_a_terminal_it_only_mentions_the_history(oncebitten, home, claude_history):
    assert "`oncebitten learn`" in oncebitten("install", stdin="y\n").stderr
    assert not (home / ".oncebitten" / "oncebitten.db").exists()


@pytest.mark.parametrize(("answer", "learns"), [(b"\n", True), (b"n\n", False)])
def test_on_a_terminal_it_asks_whether_to_learn(oncebitten, claude_history, answer, learns):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    stdout, _ = finish(oncebitten.start("install", stdin=terminal, stderr=terminal))
    os.close(terminal)
    os.close(keyboard)
    assert (b"Learned from 1 new session" in stdout) == learns


def test_history_that_was_learned_is_not_offered_again(oncebitten, claude_history):
    oncebitten("learn")
    assert "of history" not in oncebitten("install", "claude-code").output


def test_it_says_when_it_rebuilds_the_launcher(oncebitten, home):
    for _ in range(2):
        assert "launcher" not in oncebitten("install", "claude-code").stdout.split()
    (home / ".oncebitten" / "bin" / "hook").unlink()
    assert "Would rebuild" in oncebitten("install", "claude-code", "--dry-run").stdout
    assert "Rebuilt" in oncebitten("install", "claude-code").stdout


def test_the_hook_in_the_other_scope_is_told_of(oncebitten, home, monkeypatch):
    (home / "app").mkdir()
    monkeypatch.chdir(home / "app")
    local, user_wide = "uninstall claude-code --local`", "uninstall claude-code`"
    assert oncebitten("install", "claude-code", "--local").stderr == ""
    assert local in oncebitten("install", "claude-code").stderr
    assert local in oncebitten("uninstall").stderr
    assert oncebitten("uninstall", "codex").stderr == ""
    oncebitten("install", "claude-code")
    assert user_wide in oncebitten("uninstall", "--local").stderr
    assert oncebitten("uninstall").stderr == ""


def test_a_new_rule_is_told_how_the_guard_stands(oncebitten, home, monkeypatch):
    def said():
        return oncebitten("rule", "add", "npm *", "--say", "Use pnpm", "--global").stdout

    (home / "app").mkdir()
    monkeypatch.chdir(home / "app")
    assert "off: `oncebitten install --guard`" in said()
    oncebitten("install", "claude-code", "--local")
    assert "off: `oncebitten install claude-code --local --guard`" in said()
    oncebitten("install", "claude-code", "--local", "--guard")
    assert said().endswith("The guard is on in claude-code.\n")
    oncebitten("install", "codex")
    assert "on in claude-code. `oncebitten install codex --guard`" in said()
