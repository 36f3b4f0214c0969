import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncebitten.clients.settings.hook_table import HookTable, Registration
from oncebitten.clients.settings.jsonc import Document, SettingsError

COMMAND = "~/.oncebitten/bin/hook codex || true"
TABLE = HookTable(
    (Registration("Tool", {"timeout": 5}, "Bash"), Registration("Stop", {})),
    guard=Registration("Before", {}, "Bash"),
)
OURS = {"type": "command", "command": COMMAND}
THEIRS = {"type": "command", "command": "notify done"}
WITH_THEIRS = {"z": 1, "hooks": {"Tool": [{"matcher": "Bash", "hooks": [THEIRS]}]}, "a": [2]}

gaps = st.sampled_from(["", " ", "\n", "\n\t", "\r\n  ", " // note ]\n", "/* note, */"])


@st.composite
def oddly_spaced(draw):
    tokens = '{ "a" : 1 , "hooks" : { "Tool" : [ { "hooks" : [ 7 ] } ? ] ? } ? }'.split(" ")  # noqa: SIM905
    chosen = [draw(st.sampled_from(["", ","])) if token == "?" else token for token in tokens]
    return "".join(token + draw(gaps) for token in chosen)


@given(oddly_spaced())
def test_adding_then_removing_gives_back_any_layout(text):
    added = TABLE.add(text, COMMAND)
    assert TABLE.runs(added, COMMAND)
    assert TABLE.add(added, COMMAND) == added
    assert TABLE.remove(added) == text


@pytest.mark.parametrize("indent", [None, 2, 4, "\t"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_ours_go_last_in_the_style_of_the_file(indent, newline):
    def written(value):
        return json.dumps(value, indent=indent).replace("\n", newline)

    tool = [*WITH_THEIRS["hooks"]["Tool"], {"matcher": "Bash", "hooks": [OURS | {"timeout": 5}]}]
    expected = WITH_THEIRS | {"hooks": {"Tool": tool, "Stop": [{"hooks": [OURS]}]}}
    assert TABLE.add(written(WITH_THEIRS), COMMAND) == written(expected)


def test_earlier_spelling_is_updated_where_it_stands():
    old = {"type": "command", "command": "oncebitten hook codex", "timeout": 1, "note": "mine"}
    hooks = {
        "Tool": [{"matcher": "Bash", "hooks": [old, THEIRS]}],
        "Retired": [{"hooks": [old]}],
        "Stop": [{"hooks": [OURS]}, {"hooks": [OURS]}],
    }
    assert json.loads(TABLE.add(json.dumps({"hooks": hooks}), COMMAND))["hooks"] == {
        "Tool": [{"matcher": "Bash", "hooks": [old | OURS | {"timeout": 5}, THEIRS]}],
        "Stop": [{"hooks": [OURS]}],
    }


@pytest.mark.parametrize("group", [[OURS, THEIRS], [THEIRS, OURS]])
def test_removing_spares_another_hook_in_our_group(group):
    def written(handlers):
        return json.dumps({"hooks": {"Stop": [{"hooks": handlers}]}}, indent=2)

    assert TABLE.remove(written(group)) == written([THEIRS])


def test_removing_spares_comments_beside_ours():
    text = f'{{"hooks": {{"Stop": [{{ // why\n"hooks": [ // how\n{json.dumps(OURS)}]}}]}}}}'
    removed = TABLE.remove(text)
    assert Document(removed).get(("hooks", "Stop")) == [{"hooks": []}]
    assert "// why" in removed
    assert "// how" in removed


@pytest.mark.parametrize("text", ["[]", '{"hooks": []}', '{"hooks": {"Stop": {}}}'])
def test_table_of_another_shape_is_refused(text):
    with pytest.raises(SettingsError, match=r"needs .* \(line 1, column \d+\)"):
        TABLE.add(text, COMMAND)
