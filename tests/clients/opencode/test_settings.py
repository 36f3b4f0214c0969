"""The plugin, run by node with a script in the hook's place."""

import json
import re
import shutil
import subprocess

import pytest

from oncebitten.clients.opencode.events import denial, parse
from oncebitten.clients.opencode.settings import EDITOR
from oncebitten.core.step import STOPPED
from tests.support.needs import lacking

DRIVER = """
import { Oncebitten } from "./plugin.mjs";
const plugin = await Oncebitten({ directory: "/src/app" });
await plugin.event({ event: { type: "session.created", properties: { info: { id: "s", parentID: "p" } } } });
await plugin.event(undefined);
const output = { output: "boom".repeat(100000), metadata: { exit: 1 } };
await plugin["tool.execute.after"]({ tool: "read", sessionID: "s" }, output);
await plugin["tool.execute.after"]({ tool: "bash", sessionID: "s" }, output);
await plugin.dispose();
console.log(JSON.stringify(output.output.replaceAll("boom", "")));
"""  # noqa: E501


BRIEFING_DRIVER = """
import { Oncebitten } from "./plugin.mjs";
const plugin = await Oncebitten({ directory: "/src/app" });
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
    if not shutil.which("node"):
        lacking("node")
    plugin = EDITOR.add("", command)
    plugin = EDITOR.add_guard(plugin, command) if has_guard else plugin
    patience = 50 if "sleep" in command else 100_000
    plugin = re.sub(r"TIMEOUT_MS = \w+", f"TIMEOUT_MS = {patience}", plugin)
    (folder / "plugin.mjs").write_text(plugin)
    (folder / "driver.mjs").write_text(driver)
    run = subprocess.run(["node", "driver.mjs"], cwd=folder, capture_output=True, timeout=120)
    assert (run.returncode, run.stderr) == (0, b"")
    return json.loads(run.stdout)


def test_plugin_appends_the_hint_and_ends_a_turn_that_was_cut_short(tmp_path):
    command = """cat >> sent; echo >> sent; echo '{"additionalContext": "try this"}'"""
    assert appended_by(command, tmp_path) == "\n\ntry this"
    call, end = map(json.loads, (tmp_path / "sent").read_text().splitlines())
    assert (call["input"]["tool"], call["directory"], call["parentID"]) == ("bash", "/src/app", "p")
    assert end["event"] == {"type": "session.idle", "properties": {"sessionID": "s"}}


@pytest.mark.parametrize("command", ["true", "echo not json; exit 2", "echo null", "sleep 600"])
def test_broken_hook_leaves_the_output_alone(tmp_path, command):
    assert appended_by(command, tmp_path) == ""
    assert appended_by(command, tmp_path, BRIEFING_DRIVER) == [[], []]
    assert appended_by(command, tmp_path, GUARD_DRIVER) == []


def test_briefing_is_a_synthetic_last_part_and_after_compaction_in_each_request(tmp_path):
    command = """cat >> sent; echo >> sent; echo '{"additionalContext": "mind"}'"""
    (part,), system = appended_by(command, tmp_path, BRIEFING_DRIVER)
    assert part.pop("id") > "prt_2"
    assert part == {
        "messageID": "m",
        "sessionID": "s",
        "type": "text",
        "synthetic": True,
        "text": "mind",
    }
    assert system == ["mind", "mind"]
    sent = map(json.loads, (tmp_path / "sent").read_text().splitlines())
    assert [(event.kind, event.task) for event in map(parse, sent)] == [
        ("prompt", "Go."),
        ("compaction", ""),
        ("request", ""),
    ]


GUARD_DRIVER = """
import { Oncebitten } from "./plugin.mjs";
const plugin = await Oncebitten({ directory: "/src/app" });
const thrown = [];
for (const input of [{ tool: "bash", sessionID: "s" }, { tool: "read" }, undefined]) {
  await plugin["tool.execute.before"](input, { args: {} }).catch((e) => thrown.push(e.message));
}
console.log(JSON.stringify(thrown));
"""


def test_the_guard_throws_its_reason_and_only_when_it_is_on(tmp_path):
    command = f"echo '{json.dumps(denial(f'{STOPPED}: no.'))}'"
    assert appended_by(command, tmp_path, GUARD_DRIVER) == [f"{STOPPED}: no."]
    assert appended_by(command, tmp_path, GUARD_DRIVER, has_guard=False) == []
    assert appended_by("""echo '{"reason": "other"}'""", tmp_path, GUARD_DRIVER) == []
