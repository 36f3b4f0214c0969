from pathlib import Path

import pytest

from oncebitten.clients.registry import CLIENTS, history_folders
from oncebitten.core import step
from oncebitten.core.identity import report_session_id


def folders(**environ):
    found = history_folders(Path("/h"), environ)
    return {client: [path.as_posix() for path in paths] for client, paths in found.items()}


def test_the_hook_knows_the_same_clients():
    assert tuple(CLIENTS) == step.CLIENTS


def test_history_is_under_home_unless_a_variable_has_a_value():
    found = folders(CODEX_HOME="", OPENCODE_DB=":memory:")
    assert all(path.startswith("/h/") for paths in found.values() for path in paths)
    assert found == found | {
        "claude-code": ["/h/.claude/projects"],
        "codex": ["/h/.codex/sessions", "/h/.codex/archived_sessions"],
        "gemini-cli": ["/h/.gemini/tmp"],
        "opencode": ["/h/.local/share/opencode"],
    }


def test_each_clients_variable_moves_its_history():
    found = folders(
        CLAUDE_CONFIG_DIR="/a",
        CODEX_HOME="/b",
        GEMINI_CLI_HOME="/c",
        XDG_DATA_HOME="/d",
        OPENCODE_DB="/e/my.db",
    )
    assert found == found | {
        "claude-code": ["/a/projects"],
        "codex": ["/b/sessions", "/b/archived_sessions"],
        "gemini-cli": ["/c/.gemini/tmp"],
        "opencode": ["/d/opencode", "/e/my.db"],
    }


@pytest.mark.parametrize("client", ["cursor", "pi", "copilot-cli"])
def test_a_reports_session_keeps_the_id_that_it_had_before_its_client_was_added(client):
    assert report_session_id("", "", "s1", client) == report_session_id("", "", "s1", "unheard-of")
