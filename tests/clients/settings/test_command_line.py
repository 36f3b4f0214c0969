from pathlib import Path

import pytest

from oncebitten.clients.settings.command_line import command_for, is_ours

HOME = Path("/home/dev")


@pytest.mark.parametrize("is_shared", [True, False])
def test_default_command_never_changes_since_codex_hashes_it(is_shared):
    assert command_for("codex", HOME / ".oncebitten/bin/hook", HOME, is_shared=is_shared) == (
        "[ -x ~/.oncebitten/bin/python ] && [ -x ~/.oncebitten/bin/hook ] "
        "&& ~/.oncebitten/bin/hook codex || true"
    )


@pytest.mark.parametrize(
    "command",
    [
        command_for("codex", Path("/it's a; #store/bin/hook"), HOME, is_shared=False),
        command_for("codex", Path("/store/bin/hook"), HOME, is_shared=True),
        "oncebitten hook claude-code",
        "/opt/venv/bin/python -m oncebitten hook codex 2>&1 || true",
        '"$HOME/.oncebitten/bin/hook" gemini-cli --debug 2>/dev/null; exit 0',
    ],
)
def test_any_spelling_of_ours_is_known(command):
    assert is_ours(command)


@pytest.mark.parametrize(
    "command",
    [
        "~/.other/bin/hook codex || true",
        "oncebitten learn",
        "~/src/oncebitten/lint.sh",
        "not-oncebitten hook codex",
        "notify done; oncebitten hook codex",
        "oncebitten hook 'codex",
        None,
    ],
)
def test_command_of_the_users_is_not_ours(command):
    assert not is_ours(command)
