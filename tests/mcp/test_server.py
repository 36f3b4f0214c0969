import json
import subprocess
import sys

import pytest

from tests.support.command import finish
from tests.support.mcp_client import connect
from tests.support.stories import ERROR, FAILING


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_five_typed_tools_are_offered_and_only_two_write(home, mode):
    with connect(cwd=home, mode=mode) as ask:
        tools = ask.tools()
        assert "look_up_error" in ask.client.instructions
        assert ask("search_lessons", query="yaml") == {"lessons": []}
        assert ask("get_briefing", task="Deploy") == {"text": "", "lessons": []}
        assert ask("look_up_error", command=FAILING, output=ERROR)["lesson"] is None
    assert {name: tool.annotations.read_only_hint for name, tool in tools.items()} == {
        "search_lessons": True,
        "look_up_error": True,
        "get_briefing": True,
        "record_correction": False,
        "report_wrong_lesson": False,
    }
    for tool in tools.values():
        assert tool.description
        assert tool.output_schema["properties"]
        assert all(one["description"] for one in tool.input_schema["properties"].values())
    assert list(home.iterdir()) == []


def test_server_outlives_a_damaged_database(home):
    path = home / ".oncebitten" / "oncebitten.db"
    path.parent.mkdir()
    path.write_text("not a database " * 100)
    with connect(cwd=home) as ask:
        assert "oncebitten doctor" in ask.refusal("search_lessons", query="yaml")
        path.unlink()
        assert ask("search_lessons", query="yaml") == {"lessons": []}


def test_stdout_carries_only_the_protocol_and_the_end_of_stdin_ends_it(oncebitten):
    server = oncebitten.start("mcp", "--debug", stdin=subprocess.PIPE)

    def send(**message):
        server.stdin.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        server.stdin.flush()

    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    send(id=1, method="initialize", params=hello)
    assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "oncebitten"
    send(method="notifications/initialized")
    send(id=2, method="tools/call", params={"name": "search_lessons", "arguments": {"query": "a"}})
    assert json.loads(server.stdout.readline())["result"]["structuredContent"] == {"lessons": []}
    assert finish(server) == (b"", b"debug: call: search_lessons\n")


def test_missing_extra_is_named(oncebitten, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp.server.mcpserver", None)
    result = oncebitten("mcp", status=1)
    assert "To add the mcp extra" in result.stderr
    assert result.stdout == ""
