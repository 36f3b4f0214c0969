"""The repository, installed by the real clients as a plugin and as an extension."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from oncebitten.install.plugins import enabled_plugin
from oncebitten.install.targets import places_here
from tests.support import rig
from tests.support.shop import FAILING, FIX
from tests.support.source import copy_source

DESCRIPTION = "how an error was fixed before"
HINT, BRIEFING = "oncebitten: this error was fixed", "oncebitten: what earlier sessions learned"
#: The client's own words to validate the repository, and to install from it.
STEPS = {
    "claude-code": (
        ["plugin", "validate", "--strict", ".claude-plugin/marketplace.json"],
        ["plugin", "validate", "plugins/claude-code"],
        ["plugin", "marketplace", "add", "./"],
        ["plugin", "install", "oncebitten@oncebitten"],
    ),
    "gemini-cli": (["extensions", "validate", "."], ["extensions", "install", ".", "--consent"]),
}


def manage(client, home, folder, words):
    """Run one of the client's own commands, with no network."""
    name = rig.CLIENTS[client]
    rig._require(name)
    program = rig._INSTALLED_IN / name / "node_modules/.bin" / name
    environment = {"HOME": home, "PATH": os.environ["PATH"], "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    done = subprocess.run(
        ["unshare", "-n" if os.geteuid() == 0 else "-rn", program, *words],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("client", STEPS)
def test_from_a_missing_program_to_a_hint_and_one_capture_beside_install(
    oncebitten, home, taught, tmp_path, client
):
    source, store = copy_source(tmp_path / "my source"), home / ".oncebitten"
    for words in STEPS[client]:
        manage(client, home, source, words)
    assert enabled_plugin(client, places_here())
    shutil.rmtree(store / "bin", ignore_errors=True)

    streamed = ["--", "--output-format", "stream-json", "--verbose"] * (client == "claude-code")
    requests = rig.play(client, home, taught, FAILING, options=streamed)
    assert "uv tool install" in (home / "client.log").read_text()
    assert not any("uv tool install" in request for request in requests)
    assert DESCRIPTION in requests[0]

    (home / ".local/bin").mkdir(parents=True, exist_ok=True)
    (home / ".local/bin/oncebitten").symlink_to(Path(sys.executable).with_name("oncebitten"))
    for captures in (1, 2):
        last = rig.play(client, home, taught, FAILING)[-1]
        assert (last.count(HINT), last.count(BRIEFING)) == (1, 1)
        assert FIX in last
        assert len(list(store.rglob("learning-*.md"))) == captures
        rig.wait_until((store / "bin/mcp").exists, "the launcher")
        rig.wait_for_learner(home)
        oncebitten("install", client, "--no-learn")


@pytest.mark.parametrize("client", ["claude-code", "codex"])
def test_the_model_is_shown_the_skill_that_install_placed(oncebitten, home, project, client):
    oncebitten("install", client, "--skill", "--local")
    listed = "oncebitten/SKILL.md" if client == "codex" else DESCRIPTION
    assert listed in rig.play(client, home, project, "true")[0]
    rig.wait_for_learner(home)
