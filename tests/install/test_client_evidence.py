import json
import os
import time

import pytest

from oncebitten.install.targets import CLIENTS
from tests.support.git import repository
from tests.support.installed import command_in, send
from tests.support.transcripts import ClaudeCode


def said(oncebitten, status):
    found = oncebitten.json("doctor")["findings"]
    return " ".join(one["message"] for one in found if one["status"] == status)


@pytest.fixture
def claude(home, tmp_path, monkeypatch):
    """Put a `claude` on the PATH that runs this script."""
    monkeypatch.setenv("PATH", f"{tmp_path}:/bin:/usr/bin")

    def make(script):
        (tmp_path / "claude").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "claude").chmod(0o755)

    return make


def test_only_another_major_version_is_warned_of(oncebitten, claude):
    oncebitten("install", "claude-code")
    assert "`claude` is not on the PATH" in said(oncebitten, "ok")
    major = int(CLIENTS["claude-code"].TESTED_VERSIONS[0].partition(".")[0])
    claude(f"echo '{major}.99.0 (Claude Code)'")
    assert f"Version {major}.99.0." in said(oncebitten, "ok")
    claude(f"echo '{major + 1}.0.1 (Claude Code)'")
    assert f"Version {major + 1}.0.1." in said(oncebitten, "warning")
    claude("echo needs Node 1.2.3; exit 1")
    assert "`claude --version` failed" in said(oncebitten, "warning")


def test_a_program_that_came_with_the_folder_is_not_run(oncebitten, home, monkeypatch):
    oncebitten("install", "claude-code")
    (home / "claude").write_text("#!/bin/sh\necho 9.9.9\n")
    (home / "claude").chmod(0o755)
    monkeypatch.setenv("PATH", ".:/bin:/usr/bin")
    assert "9.9.9" not in oncebitten("doctor").stdout


def session(home, name, cwd, ago_s):
    story = ClaudeCode(name, cwd=str(cwd), at=time.time() - ago_s).prompt("Go").bash("ls", "a")
    file = home / ".claude/projects/shop" / f"{name}.jsonl"
    story.write(file)
    os.utime(file, (time.time() - ago_s,) * 2)


def installed_an_hour_ago(oncebitten, home, *words):
    oncebitten("install", "claude-code", "--no-learn", *words)
    os.utime(next(home.glob(".oncebitten/backups/*.original")), (time.time() - 3600,) * 2)


def test_sessions_since_the_install_that_the_hook_never_saw_are_warned_of(oncebitten, home):
    settings = home / ".claude/settings.json"
    installed_an_hour_ago(oncebitten, home)
    session(home, "before", home, 7200)
    assert "No session has yet shown" in said(oncebitten, "ok")
    session(home, "first", home, 1800)
    session(home, "second", home, 1200)
    assert "never saw its latest 2 sessions" in said(oncebitten, "warning")
    session(home, "third", home, 600)
    prompt = {"hook_event_name": "UserPromptSubmit", "session_id": "third", "prompt": "Go"}
    send(command_in(settings), json.dumps(prompt | {"cwd": str(home)}))
    assert "saw its latest session" in said(oncebitten, "ok")
    assert "never saw" not in said(oncebitten, "warning")


def test_a_projects_hook_answers_only_for_that_project(oncebitten, home, monkeypatch):
    shop = repository(home / "shop")
    monkeypatch.chdir(shop)
    installed_an_hour_ago(oncebitten, home, "--local")
    session(home, "elsewhere", home / "other", 1200)
    assert "never saw" not in said(oncebitten, "warning")
    session(home, "here", shop, 1800)
    assert "never saw its latest session" in said(oncebitten, "warning")


def test_an_enabled_plugin_counts_as_the_hook(oncebitten, home):
    record = home / ".claude/plugins/installed_plugins.json"
    record.parent.mkdir(parents=True)
    record.write_text(json.dumps({"plugins": {"oncebitten@oncebitten": []}}))
    assert "installed in no client" in oncebitten("doctor", status=3).stdout
    enabled = {"enabledPlugins": {"oncebitten@oncebitten": True}}
    (home / ".claude/settings.json").write_text(json.dumps(enabled))
    assert "The plugin is enabled" in said(oncebitten, "ok")
    (home / ".claude/settings.json").write_text(json.dumps(enabled | {"disableAllHooks": True}))
    assert "turns all hooks off" in oncebitten("doctor", status=3).stdout


def test_a_client_that_has_never_been_run_is_not_vouched_for(oncebitten):
    oncebitten("install", "cursor")
    assert "never been run" in said(oncebitten, "warning")
