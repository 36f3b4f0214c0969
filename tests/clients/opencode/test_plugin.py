"""The plugin, run by node with a script in the hook's place."""

import pytest

from oncebitten.clients.opencode.events import parse
from oncebitten.clients.opencode.settings import EDITOR
from oncebitten.core.step import STOPPED
from tests.support.scripts import ADVISING, BROKEN, STOPPING, printed_by, sent

DRIVER = """
const plugin = await ours.server({ directory: "/src/app" });
await plugin.event({ event: { type: "session.created", properties: { info: { id: "s", parentID: "p" } } } });
await plugin.event(undefined);
const output = { output: "boom".repeat(100000), metadata: { exit: 1 } };
await plugin["tool.execute.after"]({ tool: "read", sessionID: "s" }, output);
await plugin["tool.execute.after"]({ tool: "bash", sessionID: "s" }, output);
await plugin.dispose();
console.log(JSON.stringify(output.output.replaceAll("boom", "")));
"""  # noqa: E501


BRIEFING_DRIVER = """
const plugin = await ours.server({ directory: "/src/app" });
const parts = [{ id: "prt_2", type: "text", text: "Go." }, { id: "prt_1", type: "file", url: "data:" }];
await plugin["chat.message"]({ sessionID: "s" }, { message: { id: "m", sessionID: "s" }, parts });
await plugin["chat.message"]({ sessionID: "s" }, {});
const system = [];
const request = (sessionID) => plugin["experimental.chat.system.transform"]({ sessionID }, { system });
await request("s");
plugin.event({ event: { type: "session.compacted", properties: { sessionID: "s" } } });
for (const sessionID of ["s", "s", "other", undefined]) await request(sessionID);
console.log(JSON.stringify([parts.slice(2), system]));
"""  # noqa: E501


def appended_by(command, folder, driver=DRIVER, has_guard=True):
    return printed_by(driver, EDITOR, command, folder, has_guard)


def test_plugin_appends_the_hint_and_ends_a_turn_that_was_cut_short(tmp_path):
    assert appended_by(ADVISING, tmp_path) == "\n\nmind"
    call, end = map(parse, sent(tmp_path))
    assert (call.kind, call.step.status, call.cwd) == ("tool", "error", "/src/app")
    assert (end.kind, end.session_id) == ("end", "s")


@pytest.mark.parametrize("command", BROKEN)
def test_broken_hook_leaves_the_output_alone(tmp_path, command):
    assert appended_by(command, tmp_path) == ""
    assert appended_by(command, tmp_path, BRIEFING_DRIVER) == [[], []]
    assert appended_by(command, tmp_path, GUARD_DRIVER) == []
    assert not any(appended_by(command, tmp_path, SERVICE_DRIVER).values())


def test_briefing_is_a_synthetic_last_part_and_after_compaction_in_each_request(tmp_path):
    (part,), system = appended_by(ADVISING, tmp_path, BRIEFING_DRIVER)
    assert part.pop("id") > "prt_2"
    assert part == {
        "messageID": "m",
        "sessionID": "s",
        "type": "text",
        "synthetic": True,
        "text": "mind",
    }
    assert system == ["mind", "mind"]
    assert [(event.kind, event.task) for event in map(parse, sent(tmp_path))] == [
        ("prompt", "Go."),
        ("compaction", ""),
        ("request", ""),
    ]


GUARD_DRIVER = """
const plugin = await ours.server({ directory: "/src/app" });
const thrown = [];
for (const input of [{ tool: "bash", sessionID: "s" }, { tool: "read" }, undefined]) {
  await plugin["tool.execute.before"](input, { args: {} }).catch((e) => thrown.push(e.message));
}
console.log(JSON.stringify(thrown));
"""


def test_the_guard_throws_its_reason_and_only_when_it_is_on(tmp_path):
    command = STOPPING
    assert appended_by(command, tmp_path, GUARD_DRIVER) == [f"{STOPPED}: no."]
    assert appended_by(command, tmp_path, GUARD_DRIVER, has_guard=False) == []
    assert appended_by("""echo '{"reason": "other"}'""", tmp_path, GUARD_DRIVER) == []


#: Two projects in one service. Each gets the events of both.
SERVICE_DRIVER = """
await ours.setup({});  // as OpenCode 1 calls it
process.env.ONCEBITTEN_AGENT = "service";
const posted = [], thrown = [];
const events = ["a", "b"].map((sessionID) => ({ type: "session.execution.failed", data: { sessionID } }));
let publish;
const published = new Promise((resolve) => (publish = resolve));
async function project(directory) {
  const on = {}, hook = async (name, callback) => void (on[name] = callback);
  const session = { hook, get: async () => ({}), synthetic: async ({ text }) => posted.push(text) };
  const subscribe = async function* () { await published; yield* [null, ...events]; };
  const ctx = { location: { directory }, tool: { hook }, shell: { hook }, session, event: { subscribe } };
  on.close = await ours.setup(ctx);
  return on;
}
const projects = { a: await project("/a"), b: await project("/b") }, added = [];
for (const [sessionID, on] of Object.entries(projects)) {
  for (const name of ["prompt", "context", "create.before", "execute.before", "execute.after"]) await on[name]();
  await on.prompt({ sessionID, prompt: { text: "Go." } });
  const call = { tool: "shell", sessionID, id: "c", input: { command: "make" } };
  await on["execute.before"](call).catch((error) => thrown.push(error.message));
  const env = { ONCEBITTEN_AGENT: sessionID };
  await on["create.before"]({ env });
  env.OPENCODE_SESSION_ID = sessionID;
  Object.assign(call, { status: "completed", result: { content: [{ text: "no" }], metadata: { exit: 2 } } });
  await on["execute.after"](call);
  added.push(...call.result.content.slice(1).map((block) => block.text));
}
publish();
await new Promise(setImmediate);
for (const on of Object.values(projects)) await on.close();
console.log(JSON.stringify({ posted, added, thrown }));
"""  # noqa: E501


def test_a_service_keeps_its_projects_and_their_variables_apart(tmp_path):
    command = """printf '%s\\n' "$(sed "s/^{/{\\"as\\":\\"$ONCEBITTEN_AGENT\\",/")" >> sent; """
    command += """echo '{"additionalContext": "mind"}'"""
    told = appended_by(command, tmp_path, SERVICE_DRIVER, has_guard=False)
    assert told == {"posted": ["mind"] * 2, "added": ["mind"] * 2, "thrown": []}
    events = [(parse(payload), payload["as"]) for payload in sent(tmp_path)]
    for name in "ab":
        assert [(one.kind, one.cwd, agent) for one, agent in events if one.session_id == name] == [
            ("prompt", f"/{name}", "service"),
            ("tool", f"/{name}", name),
            ("end", f"/{name}", name),
        ]


def test_in_version_2_nothing_throws_but_the_guard(tmp_path):
    told = appended_by(STOPPING, tmp_path, SERVICE_DRIVER)
    assert told == {"posted": [], "added": [], "thrown": [f"{STOPPED}: no."] * 2}
