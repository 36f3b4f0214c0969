"""The real clients are briefed before their first command, and again after compaction."""

import json

import pytest

from oncebitten.clients import transcripts
from oncebitten.install.targets import history_of, places_here
from tests.support import rig
from tests.support.shop import FAILING, FIX, TASK
from tests.support.transcripts import Reading

MARK = "LEARNING "
ASK = ("--prompt", TASK)
#: The scripted model claims 1,120 tokens for every reply.
OPENCODE_LIMIT = {"limit": {"context": 1100, "output": 100}}
#: Every reply is over that limit, so OpenCode would compact and carry on for ever.
CONTINUE_ONCE = """
let count = 0;
export const Once = async () => ({
  "experimental.compaction.autocontinue": async (_, output) => { output.enabled = !count++; },
});
"""
COMPACT_AFTER_A_CALL = """
export default {
  id: "compact",
  async setup(ctx) {
    await ctx.tool.hook("execute.after", ({ sessionID }) => ctx.session.compact({ sessionID }));
  },
};
"""
SUMMARY = "## Objective\nAll so far."

every_client = pytest.mark.parametrize("client", rig.CLIENTS)


def write_json(file, value):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(value))


@every_client
def test_briefing_comes_before_the_first_command_and_is_not_the_task(
    oncebitten, home, taught, client
):
    oncebitten("install", rig.our_name(client))
    first, last = rig.play(client, home, taught, "true", options=ASK)
    assert TASK in first
    assert FIX in first
    assert first.count(MARK) == last.count(MARK) == 1
    rig.wait_for_learner(home)
    (file,) = transcripts.find(history_of(rig.our_name(client), places_here()))
    assert Reading(file).session.task == TASK


@pytest.mark.parametrize("client", rig.FIRST_CLIENTS)
def test_prompt_goes_through_when_the_store_is_broken(oncebitten, home, taught, client):
    oncebitten("install", rig.our_name(client))
    (home / ".oncebitten" / "config.toml").write_text("[broken")
    first = rig.play(client, home, taught, "true", options=ASK)[0]
    assert TASK in first
    assert "oncebitten: " not in first


def test_claude_code_is_briefed_after_an_automatic_compaction(oncebitten, home, taught):
    oncebitten("install", "claude-code")
    options = (*ASK, "--env", "CLAUDE_AUTOCOMPACT_PCT_OVERRIDE=0.01")
    steps = ("echo one", "echo two", "say:All so far.", "echo three", "say:All so far.")
    last = rig.play("claude-code", home, taught, *steps, options=options)[-1]
    assert "All so far." in last
    assert TASK not in last
    assert last.count(MARK) == 1
    rig.wait_for_learner(home)


def test_claude_code_is_briefed_after_the_compact_command(oncebitten, home, taught):
    oncebitten("install", "claude-code")
    rig.play("claude-code", home, taught, "true", options=ASK)
    compact = ("--prompt", "/compact", "--", "--continue")
    rig.play("claude-code", home, taught, "say:All so far.", options=compact)
    (request,) = rig.play("claude-code", home, taught, options=("--", "--continue"))
    assert TASK not in request
    assert request.count(MARK) == 1
    rig.wait_for_learner(home)


def test_codex_is_briefed_after_an_automatic_compaction(oncebitten, home, taught):
    oncebitten("install", "codex")
    options = (*ASK, "--", "-c", "model_auto_compact_token_limit=500")
    last = rig.play("codex", home, taught, "echo lost-step", "say:All so far.", options=options)[-1]
    assert "All so far." in last
    assert "lost-step" not in last
    assert last.count(MARK) == 1
    rig.wait_for_learner(home)


def test_gemini_is_briefed_at_its_first_command_after_compression(oncebitten, home, taught):
    write_json(home / ".gemini/settings.json", {"model": {"compressionThreshold": 0.0001}})
    oncebitten("install", "gemini-cli")
    rig.play("gemini-cli", home, taught, "true", options=ASK)
    first, last = rig.play("gemini-cli", home, taught, "true", options=("--", "--resume", "latest"))
    assert TASK not in first
    assert (first.count(MARK), last.count(MARK)) == (0, 1)
    rig.wait_for_learner(home)


def test_opencode_is_briefed_after_an_automatic_compaction(oncebitten, home, taught):
    config = {"provider": {"mock": {"models": {"mock": OPENCODE_LIMIT}}}}
    write_json(home / ".config/opencode/opencode.json", config)
    oncebitten("install", "opencode")
    (home / ".config/opencode/plugins/once.js").write_text(CONTINUE_ONCE)
    _, after = rig.play("opencode", home, taught, "true", options=ASK)
    assert TASK not in after
    assert after.count(MARK) == 1
    rig.wait_for_learner(home)


def test_opencode_2_is_briefed_after_a_compaction(oncebitten, home, taught):
    oncebitten("install", "opencode")
    (home / ".config/opencode/plugins/compact.js").write_text(COMPACT_AFTER_A_CALL)
    steps = ("echo lost-step", f"say:{SUMMARY}")
    last = rig.play("opencode2", home, taught, *steps, options=ASK)[-1]
    assert "All so far." in last
    assert last.count(MARK) == 1
    assert MARK in json.dumps(json.loads(last)["messages"][0])
    rig.wait_for_learner(home)


def test_pi_is_briefed_after_an_automatic_compaction(oncebitten, home, taught):
    limits = {"reserveTokens": 127_000, "keepRecentTokens": 1}
    write_json(home / ".pi/agent/settings.json", {"compaction": limits})
    oncebitten("install", "pi")
    last = rig.play("pi", home, taught, "echo one", "echo two", options=ASK)[-1]
    assert TASK not in last
    assert last.count(MARK) == 1
    rig.wait_for_learner(home)


def test_upgrade_keeps_the_approvals_that_codex_has_given(oncebitten, home, taught):
    theirs = {"hooks": [{"type": "command", "command": "echo their-context"}]}
    oncebitten("install", "codex")
    file = home / ".codex" / "hooks.json"
    hooks = json.loads(file.read_text())["hooks"]
    write_json(file, {"hooks": hooks | {"UserPromptSubmit": [theirs], "SessionStart": [theirs]}})
    rig.play("codex", home, taught, "true")
    rig.wait_for_learner(home)
    assert "not run on UserPromptSubmit, SessionStart" in oncebitten("doctor", status=3).stdout

    (step,) = oncebitten.json("install", "codex")["clients"][0]["next_steps"]
    assert "on UserPromptSubmit, SessionStart: it is not approved yet" in step
    last = rig.play("codex", home, taught, FAILING, approve=False, options=ASK)[-1]
    assert (last.count("their-context"), last.count(MARK)) == (2, 0)
    assert FIX in last
    rig.wait_for_learner(home)
