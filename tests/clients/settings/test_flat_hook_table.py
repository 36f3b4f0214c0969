import json

import pytest

from oncebitten.clients.cursor.settings import EDITOR
from oncebitten.clients.settings.jsonc import SettingsError

COMMAND = "~/.oncebitten/bin/hook cursor || true"
THEIRS = '{\n\t// mine\n\t"version": 1,\n\t"hooks": {\n\t\t"stop": [\n\t\t\t{"command": "say"}\n\t\t]\n\t}\n}\n'  # noqa: E501


def test_the_users_own_hooks_and_style_stay():
    text = EDITOR.add_guard(EDITOR.add(THEIRS, COMMAND), COMMAND)
    assert EDITOR.runs(text, COMMAND)
    assert EDITOR.add(text, COMMAND) == text
    assert EDITOR.remove(text) == THEIRS


def test_an_older_or_doubled_entry_is_replaced():
    old = {"command": "oncebitten hook cursor"}
    text = json.dumps({"hooks": {"stop": [old, 3, old], "afterFileEdit": [old]}})
    assert not EDITOR.runs(text, COMMAND)
    assert "postToolUse" in EDITOR.missing_events(text)
    table = json.loads(EDITOR.add(text, COMMAND))
    assert (table["version"], "afterFileEdit" in table["hooks"]) == (1, False)
    assert table["hooks"]["stop"] == [{"command": COMMAND, "type": "command", "timeout": 10}, 3]


@pytest.mark.parametrize("text", ['{"hooks": []}', '{"hooks": {"stop": {}}}', "[]"])
def test_a_table_of_another_shape_is_refused(text):
    with pytest.raises(SettingsError):
        EDITOR.add(text, COMMAND)
