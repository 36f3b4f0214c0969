import json
from pathlib import Path

import pytest

from oncebitten.clients.copilot_cli import settings
from oncebitten.clients.settings.protocol import Places


@pytest.mark.parametrize(
    ("name", "content", "is_local", "causes"),
    [
        ("config.json", {}, False, []),
        ("config.json", {}, True, ["trusts"]),
        ("config.json", {"trustedFolders": ["/src"]}, True, []),
        ("settings.json", {"disableAllHooks": True}, False, ["turns hooks off"]),
    ],
)
def test_obstacles(home, name, content, is_local, causes):
    project = Path("/src/app")
    places = Places(home, {}, project, project, project)
    (home / ".copilot").mkdir()
    (home / ".copilot" / name).write_text(f"// managed\n{json.dumps(content)}")
    found = settings.obstacles(places, settings.file(places, is_local=is_local), "")
    assert all(cause in one.cause for cause, one in zip(causes, found, strict=True))


def test_a_hook_file_that_was_renamed_is_not_written_again(oncebitten, home):
    oncebitten("install", "copilot-cli")
    folder = home / ".copilot" / "hooks"
    (folder / "oncebitten.json").rename(folder / "memory.json")
    assert oncebitten.json("install", "copilot-cli")["clients"][0]["action"] == "unchanged"
    oncebitten("uninstall")
    assert not list(home.glob(".copilot/hooks/*"))
