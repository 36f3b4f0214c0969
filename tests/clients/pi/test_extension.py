"""The extension, run by node with a script in the hook's place."""

import pytest

from oncebitten.clients.pi.events import parse
from oncebitten.clients.pi.settings import EDITOR
from oncebitten.core.step import STOPPED
from tests.support.scripts import ADVISING, BROKEN, STOPPING, printed_by, sent

DRIVER = """
const on = {}, answers = {};
ours({ on: (name, handler) => (on[name] = handler) });
const ctx = { cwd: "/src/app", sessionManager: { getSessionId: () => "s", getSessionFile() {} } };
const emit = (type, event) => on[type]({ type, ...event }, ctx);
for (const handler of Object.values(on)) await handler();
const call = { toolName: "bash", toolCallId: "c1", input: { command: "make" } };
const content = [{ type: "text", text: "no\\n\\nCommand exited with code 2" }];
const failed = { ...call, content, isError: true, structuredContent: { exit_code: 2 } };
answers.prompt = await emit("before_agent_start", { prompt: "Go." });
await emit("message_end", { message: { role: "assistant", timestamp: 5 } });
answers.before = await emit("tool_call", call);
answers.after = await emit("tool_result", failed);
answers.nested = await emit("tool_result", { ...failed, toolCallId: "c2/1", parentToolCallId: "c2" });
answers.script = await emit("tool_result", { toolName: "codemode", toolCallId: "c2", content: [] });
await emit("session_compact");
answers.context = await emit("context", { messages: [{ role: "compactionSummary" }, { role: "user" }] });
await emit("agent_settled");
await emit("session_shutdown");
console.log(JSON.stringify(answers));
"""  # noqa: E501


def test_advice_is_added_and_nothing_of_a_result_is_lost(tmp_path):
    answers = printed_by(DRIVER, EDITOR, ADVISING, tmp_path, has_guard=False)
    hint = {"type": "text", "text": "mind"}
    assert answers.keys() == {"prompt", "after", "script", "context"}
    assert answers["prompt"]["message"]["content"] == "mind"
    assert answers["after"]["content"][1:] == answers["script"]["content"] == [hint]
    assert answers["after"]["structuredContent"] == {"exit_code": 2}
    assert [one.get("content") for one in answers["context"]["messages"]] == [None, "mind", None]
    events = list(map(parse, sent(tmp_path)))
    assert [one.kind for one in events] == [
        "prompt",
        "tool",
        "tool",
        "compaction",
        "request",
        "end",
        "end",
    ]
    assert events[-1].name == "session_shutdown"
    assert [one.call_id for one in events[2].recent_calls()] == [
        one.step.call_id for one in events[1:3]
    ]


@pytest.mark.parametrize("command", [*BROKEN, ": '\"`${x}\\\u2028 */ $& @COMMAND@\n\udcff'", "\0"])
def test_whatever_the_command_is_or_does_pi_is_left_alone(tmp_path, command):
    assert printed_by(DRIVER, EDITOR, command, tmp_path) == {}


def test_the_guard_blocks_only_when_it_is_on(tmp_path):
    blocked = {"before": {"block": True, "reason": f"{STOPPED}: no."}}
    assert printed_by(DRIVER, EDITOR, STOPPING, tmp_path) == blocked
    assert printed_by(DRIVER, EDITOR, STOPPING, tmp_path, has_guard=False) == {}
