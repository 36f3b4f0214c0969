"""What holds for every command, and a config in the form that Terraphim's users have."""

import pytest

from tests.compatibility.surface import of_commands
from tests.support.captures import capture
from tests.support.git import repository

TERRAPHIM = """\
[learnings]
project_dir = ".terraphim/learnings"
enabled = true
[learnings.ignore]
commands = ["cargo test*", "npm test*", "pytest*", "yarn test*"]
[learnings.redaction]
enabled = true
custom_patterns = ["DATABASE_URL=.*", "API_KEY=.*"]
"""


@pytest.mark.parametrize("flag", ["--json", "--debug", "--project VALUE", "--as-of VALUE"])
def test_every_command_takes_the_common_flags(flag):
    offers = set(of_commands())
    paths = {offer for offer in offers if offer.replace(" ", "").isalpha()}
    leaves = {path for path in paths if not any(one.startswith(f"{path} ") for one in paths)}
    # The hook reads its own arguments, so that none can make it fail.
    assert {path for path in leaves if f"{path} {flag}" not in offers} == {"command hook"}


def test_terraphims_config_is_followed(oncebitten, home, monkeypatch):
    project = repository(home / "app")
    (project / ".terraphim").mkdir()
    (project / ".terraphim/learning-capture.toml").write_text(TERRAPHIM)
    monkeypatch.chdir(project)
    failure = ("--error", "error: no API_KEY=is set here", "--exit-code", 1)
    assert oncebitten.json("capture", "cargo test --all", *failure) is None
    assert "set here" not in oncebitten.json("capture", "cargo build", *failure)["error"]


def test_list_says_which_folder_holds_a_capture(oncebitten, home, monkeypatch):
    capture("outside")
    monkeypatch.chdir(repository(home / "app"))
    oncebitten("init")
    capture("inside")
    shown = oncebitten("list").stdout
    assert (shown.count("[project]"), shown.count("[global]")) == (1, 1)
    assert oncebitten("list").stderr == ""
    assert "[global] says only" in oncebitten.on_terminal("list")
