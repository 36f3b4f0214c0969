"""The repository as a Claude Code plugin and a Gemini CLI extension. tests/live runs both."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from oncebitten import __version__
from oncebitten.hook import launcher
from oncebitten.install.plugins import enabled_plugin
from oncebitten.install.targets import CLIENTS, places_here
from tests.support.installed import move_to_bare_environment
from tests.support.programs import program
from tests.support.rig import wait_until
from tests.support.shared import REPOSITORY

PLUGIN = REPOSITORY / "plugins/claude-code"
#: Each one's folder and manifest, the name of that folder in a command, and its prompt event.
KINDS = {
    "claude-code": (PLUGIN, ".claude-plugin/plugin.json", "CLAUDE_PLUGIN_ROOT", "UserPromptSubmit"),
    "gemini-cli": (REPOSITORY, "gemini-extension.json", "extensionPath", "BeforeAgent"),
}
each_client = pytest.mark.parametrize("client", KINDS)


def hooks_of(client):
    return json.loads((KINDS[client][0] / "hooks/hooks.json").read_text())["hooks"]


def fire(home, event, client="claude-code", root=None, shell=("/bin/sh",)):
    """What it prints. It must not fail, whatever is missing."""
    folder, _, variable, _ = KINDS[client]
    command = hooks_of(client)[event["hook_event_name"]][0]["hooks"][0]["command"]
    done = subprocess.run(
        ["/bin/sh", "-c", command.replace("/bin/sh", shlex.join(map(str, shell)))],
        input=json.dumps({"cwd": str(home), "session_id": "s"} | event),
        env={"HOME": str(home), "PATH": f".:{os.defpath}", variable: str(root or folder)},
        cwd=home,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0
    return done.stdout


def prompt(client="claude-code"):
    return {"hook_event_name": KINDS[client][3], "prompt": "Go on."}


def failure(home, client="claude-code", command="python3 a.py"):
    return CLIENTS[client].failure_event(command, "KeyError: 'b'", str(home))


def captures(home):
    return len(list(home.glob(".oncebitten/learnings/learning-*.md")))


@each_client
def test_it_has_the_events_of_install_and_the_packages_version(client):
    folder, manifest, _, prompt_event = KINDS[client]
    assert json.loads((folder / manifest).read_text())["version"] == __version__
    assert (folder / "skills").resolve() == REPOSITORY / "skills"
    hooks = hooks_of(client)
    for event, (group,) in hooks.items():
        (handler,) = group["hooks"]
        words = f"{client} prompt" if event == prompt_event else client
        assert handler["command"].endswith(f"/run.sh {words} || true")
        handler["command"] = "oncebitten hook"
    installed = json.loads(CLIENTS[client].EDITOR.add("", "oncebitten hook"))["hooks"]
    for (group,) in installed.values():
        group["hooks"][0].pop("env", None)  # Gemini CLI expands no variable in an extension's
    assert hooks == installed


@each_client
def test_with_only_the_program_it_captures_and_makes_the_launcher(home, client):
    link = home / ".local/bin/oncebitten"
    link.parent.mkdir(parents=True)
    link.symlink_to(Path(sys.executable).with_name("oncebitten"))
    assert fire(home, failure(home, client), client) == ""
    assert fire(home, prompt(client), client) == ""
    wait_until((home / ".oncebitten/bin/mcp").exists, "the launcher")
    assert launcher.is_current(str(home / ".oncebitten"))
    link.unlink()
    assert fire(home, failure(home, client, "python3 c.py"), client) == ""
    assert captures(home) == 2
    assert sorted(os.listdir(home)) == [".local", ".oncebitten"]


@pytest.mark.parametrize("shell", ["dash", "bash --posix", "busybox sh", "zsh --emulate sh"])
def test_a_missing_program_is_told_of_once_at_a_prompt(home, shell):
    name, *options = shell.split()
    source = home / 'Zoë\'s "copy" \\n %s $x'
    (source / "src/oncebitten").mkdir(parents=True)
    root = shutil.copytree(PLUGIN, source / "plugins/claude-code")
    planted = home / "oncebitten"  # the project's own, which "." on the PATH would find
    planted.write_text("#!/bin/sh\necho planted")
    planted.chmod(0o755)
    events = (failure(home), prompt(), prompt())
    before, told, after = (
        fire(home, e, root=root, shell=(program(name), *options)) for e in events
    )
    assert (before, after) == ("", "")
    ((key, message),) = json.loads(told).items()
    assert key == "systemMessage"
    assert shlex.split(message.split("`")[1]) == ["uv", "tool", "install", str(source)]
    assert (home / ".oncebitten").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("is_listed", [True, False])
def test_from_claude_codes_cache_it_names_the_marketplaces_folder(home, is_listed):
    root = shutil.copytree(PLUGIN, home / "plugins/cache/market/oncebitten/1.0")
    places = {"other": home, "market": REPOSITORY if is_listed else home / "gone"}
    known = {name: {"installLocation": str(place), "a": "b"} for name, place in places.items()}
    (home / "plugins/known_marketplaces.json").write_text(json.dumps(known, indent=2))
    told = fire(home, prompt(), root=root)
    assert (str(REPOSITORY) if is_listed else "a copy of its repository") in told


def test_a_launcher_whose_package_is_gone_counts_as_missing(home, tmp_path):
    move_to_bare_environment(Path(launcher.write(str(home / ".oncebitten"))).parent, tmp_path)
    assert "not installed" in fire(home, prompt())


def test_it_is_silent_if_it_could_not_remember_having_spoken_or_is_gone_itself(home):
    (home / ".oncebitten").touch()
    assert fire(home, prompt()) == ""
    assert fire(home, prompt(), root=home / "gone") == ""


def test_where_gemini_strips_our_variables_it_says_so_or_yields_to_install(oncebitten, home):
    def in_github_actions(event):
        environment = {"HOME": str(home), "PATH": os.defpath, "GITHUB_ENV": "file"}
        words = [PLUGIN / "hooks/run.sh", "gemini-cli", "prompt"]
        options = {"input": json.dumps(event), "env": environment, "text": True}
        return subprocess.run(words, capture_output=True, check=True, **options).stderr

    launcher.write(str(home / ".oncebitten"))
    assert "oncebitten install gemini-cli" in in_github_actions(failure(home, "gemini-cli"))
    oncebitten("install", "gemini-cli")
    assert in_github_actions(failure(home, "gemini-cli", "python3 c.py")) == ""
    assert captures(home) == 1


def write(file, value):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(value))


def test_the_plugin_counts_where_it_is_installed_and_on(oncebitten, home):
    name = "oncebitten@market"
    write(home / ".claude/settings.json", {"enabledPlugins": {name: True}})
    assert not enabled_plugin("claude-code", places_here())
    write(home / ".claude/plugins/installed_plugins.json", {"plugins": {name: [{}]}})
    assert "claude plugin uninstall" in oncebitten("uninstall").stderr
    write(home / ".claude/settings.local.json", {"enabledPlugins": {name: False}})
    assert not enabled_plugin("claude-code", places_here())


@pytest.mark.parametrize(
    ("rules", "is_on"),
    [([], True), (["!~/*"], False), (["!~/*", "~/"], True), (["!~/other/*"], True), (7, True)],
)
def test_the_extension_counts_where_it_is_on(oncebitten, home, rules, is_on):
    extensions = home / ".gemini/extensions"
    rules = json.loads(json.dumps(rules).replace("~", str(home)))
    write(extensions / "extension-enablement.json", {"oncebitten": {"overrides": rules}})
    assert not enabled_plugin("gemini-cli", places_here())
    write(extensions / "oncebitten/.gemini-extension-install.json", {})
    assert bool(enabled_plugin("gemini-cli", places_here())) == is_on
