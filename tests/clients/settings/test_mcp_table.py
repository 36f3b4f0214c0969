import tomllib

import pytest

from oncebitten.clients.settings.mcp_table import TomlServerTable

COMMAND = "exec ~/.oncebitten/bin/mcp codex"
TABLE = TomlServerTable(("mcp_servers",))
OURS = f'[mcp_servers.oncebitten]\ncommand = "/bin/sh"\nargs = ["-c", "{COMMAND}"]\n'


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\ufeffa = nan\n",
        "a = 1\r\n\r\n",
        "[mcp_servers.a]\nx = [\n  [1],\n]\n[b]\n[mcp_servers.c]\n# last words\n",
        "[mcp_servers]\na.command = 'a'\n",
        "mcp_servers.a.command = 'a'\n",
    ],
)
def test_ours_goes_last_and_leaves_no_trace(text):
    added = TABLE.add(text, COMMAND)
    assert added.startswith(text)
    assert added.replace("\r", "").endswith(OURS)
    assert TABLE.remove(added) == text


def test_removing_spares_comments_and_takes_the_tables_inside_ours():
    inner = '\n[mcp_servers."oncebitten".tools.a]\nb = 1\n'
    text = f"a = 1\n\n{OURS}\n# About the next\n[next]\n{inner}"
    assert TABLE.remove(text) == "a = 1\n\n# About the next\n[next]\n"


def test_entry_made_by_hand_is_updated_where_it_stands():
    text = '[mcp_servers.oncebitten]\ncommand = "uvx" # why\nargs = ["oncebitten", "mcp"]\n'
    text += "x = 1\n[b]\n"
    assert TABLE.add(text, COMMAND) == OURS.replace('sh"', 'sh" # why') + "x = 1\n[b]\n"


def test_inline_table_of_servers_takes_ours_too():
    text = '# mine\nmcp_servers = { a = { command = "a" } }\n'
    added = TABLE.add(text, COMMAND)
    assert TABLE.runs(added, COMMAND)
    assert added.startswith("# mine\n")
    assert tomllib.loads(TABLE.remove(added)) == tomllib.loads(text)


def test_look_alike_inside_a_string_stays():
    text = f"note = '''\n{OURS}'''\n"
    assert not TABLE.is_installed(text)
    assert TABLE.remove(TABLE.add(text, COMMAND)).strip() == text.strip()
