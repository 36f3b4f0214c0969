"""The real clients, with the MCP server as `oncebitten install --mcp` registered it."""

import json

import pytest

from tests.support import rig
from tests.support.shop import ERROR, FAILING, FIX, TASK

#: For each client: how the scripted model names a tool, and what lets the client call it.
CALLING = {
    "claude-code": ("mcp__oncebitten__", ("--", "--allowedTools", "mcp__oncebitten")),
    "codex": ("mcp__oncebitten/", ("--", "-m", "gpt-5.5")),
    "gemini-cli": ("mcp_oncebitten_", ()),
    "opencode": ("oncebitten_", ()),
}
#: These offer a server's tools only to a script: the tool that runs one, and its prefix there.
SCRIPTING = {"opencode2": ("execute", "oncebitten."), "pi": ("codemode", "mcp__oncebitten__")}
AWAIT_SERVER = "until grep -qr 'mcp connected' ~/.local/share/*/log; do sleep .2; done; sleep 1"


def script(prefix, calls):
    made = (f"await tools.{prefix}{tool}({json.dumps(given)})" for tool, given in calls.items())
    return f"return [{', '.join(made)}]"


def call(client, home, project, **calls):
    """What the model had been sent after each call."""
    if client in SCRIPTING:
        runner, prefix = SCRIPTING[client]
        prefix, options, calls = "", (), {runner: {"code": script(prefix, calls)}}
    else:
        prefix, options = CALLING[client]
    steps = [f"tool:{prefix}{tool} {json.dumps(given)}" for tool, given in calls.items()]
    if client == "codex":  # it asks the model before its servers are up, but this waits for one
        steps.insert(0, 'tool:list_mcp_resources {"server": "oncebitten"}')
    if client == "opencode2":  # and so does this one
        steps.insert(0, AWAIT_SERVER)
    before, *after = rig.play(client, home, project, *steps, options=options)
    assert after[-1].count(FIX) > before.count(FIX)  # a briefing may have it too
    return after[-len(calls) :]


@pytest.mark.parametrize("is_local", [False, True], ids=["user-wide", "local"])
@pytest.mark.parametrize("client", [*CALLING, *SCRIPTING])
def test_client_calls_the_server(oncebitten, home, taught, client, is_local):
    oncebitten("install", rig.our_name(client), "--mcp", *["--local"] * is_local)
    (request,) = call(client, home, taught, get_briefing={"task": TASK})
    assert FIX in request
    rig.wait_for_learner(home)


def test_claude_code_calls_every_tool(oncebitten, home, taught):
    oncebitten("install", "claude-code", "--mcp")
    (pattern,) = oncebitten.json("patterns")
    requests = call(
        "claude-code",
        home,
        taught,
        search_lessons={"query": "theme"},
        look_up_error={"command": FAILING, "output": f"render.py: error: {ERROR}"},
        get_briefing={"task": TASK},
        record_correction={"id": pattern["id"], "correction": "Pass --theme light."},
        report_wrong_lesson={"id": pattern["id"], "reason": "There is no such theme."},
    )
    blocks = [one for turn in json.loads(requests[-1])["messages"] for one in turn["content"]]
    results = [one for one in blocks if isinstance(one, dict) and one["type"] == "tool_result"]
    assert [result.get("is_error", False) for result in results] == [False] * 5
    assert all(FIX in json.dumps(result) for result in results[:3])
    rig.wait_for_learner(home)
