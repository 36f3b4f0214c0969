"""The real clients, where their surroundings are in our way: a sandbox, a worktree, or CI."""

import json

import tomlkit

from tests.support import rig
from tests.support.captures import capture
from tests.support.command import PROGRAM
from tests.support.git import git
from tests.support.shop import ERROR, FAILING


def test_codex_runs_the_hook_from_a_worktree_and_from_config_toml(
    oncebitten, home, project, monkeypatch
):
    branch = project.with_name("branch")
    git(project, "worktree", "add", branch)
    monkeypatch.chdir(branch)
    oncebitten("install", "codex", "--local")
    hooks = project / ".codex/hooks.json"
    hooks.with_name("config.toml").write_text(tomlkit.dumps(json.loads(hooks.read_text())))
    hooks.unlink()
    rig.play("codex", home, branch, FAILING)
    assert len(list(home.glob(".oncebitten/**/learning-*.md"))) == 1
    rig.wait_for_learner(home)
    assert "skips" not in oncebitten("install", "codex", "--local").output
    assert not hooks.exists()


def test_gemini_in_a_subfolder_in_github_actions_uses_our_variables(
    oncebitten, home, project, monkeypatch
):
    (project / "web").mkdir()
    monkeypatch.chdir(project / "web")
    variables = {
        "GITHUB_SHA": "1",
        "ONCEBITTEN_DATABASE_URL": f"sqlite:///{home}/team.db",
        "ONCEBITTEN_AGENT": "builder",
        "ONCEBITTEN_TOKEN": "not-for-the-model",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    oncebitten("install", "gemini-cli", "--local")
    options = [word for pair in variables.items() for word in ("--env", "=".join(pair))]
    commands = FAILING.replace(" ", " ../"), "env"
    last = rig.play("gemini-cli", home, project / "web", *commands, options=options)[-1]
    rig.wait_for_learner(home)
    assert (home / "team.db").exists()
    assert not (home / ".oncebitten/oncebitten.db").exists()
    assert [one["agent"] for one in oncebitten.json("list")] == ["builder"]
    assert "not-for-the-model" not in last


def test_agent_in_codexs_sandbox_reads_the_store_and_leaves_a_note(oncebitten, home, taught):
    oncebitten("install", "codex")
    name = capture("make docs", "make: sphinx-build: not found").name
    # The rig turns the session's sandbox off, so our program is put in one by itself.
    sandbox = "-c sandbox_mode=workspace-write -c sandbox_workspace_write.exclude_slash_tmp=true"
    codex = '"$CODEX_MANAGED_PACKAGE_ROOT/bin/codex.js"'
    ours = taught / "oncebitten"
    ours.write_text(f'#!/bin/sh\nexec {codex} sandbox {sandbox} -- {" ".join(PROGRAM)} "$@"\n')
    ours.chmod(0o700)
    commands = (
        f"{ours} query theme --json",
        f"{ours} correct {name} --correction 'uv run make docs' --by-agent",
    )
    last = rig.play("codex", home, taught, *commands)[-1]
    assert ERROR in last
    assert "Not stored yet" in last
    rig.wait_for_learner(home)
    shown = oncebitten.json("show", name)
    assert (shown["correction"], shown["corrected_by"]) == ("uv run make docs", "agent")


def test_claude_codes_hook_finds_a_failure_at_the_end_of_a_saved_output(oncebitten, home, project):
    oncebitten("install", "claude-code")
    last = rig.play("claude-code", home, project, f"seq 20000; {FAILING} 2>&1 | tail -3")[-1]
    assert ERROR not in last
    assert len(list(home.glob(".oncebitten/**/learning-*.md"))) == 1
    rig.wait_for_learner(home)
    assert [ERROR in one["error"] for one in oncebitten.json("list")] == [True]
