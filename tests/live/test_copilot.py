"""What only the real Copilot CLI can show. The other live tests run in it too."""

import json

import pytest

from oncebitten.core.step import STOPPED
from tests.support import rig
from tests.support.shop import ERROR, FAILING, FIX, TASK
from tests.support.transcripts import Reading

CLIENT = "copilot-cli"
BRIEFING, HINT = "LEARNING ", "oncebitten: this error was fixed before"


def tool(name, /, **given):
    return f"tool:{name} {json.dumps(given)}"


def captured(home):
    files = sorted(home.glob(".oncebitten/**/learning-*.md"))
    assert all("client: copilot-cli" in file.read_text().replace('"', "") for file in files)
    return [file.read_text() for file in files]


@pytest.mark.parametrize("own_hooks", [False, True], ids=["alone", "beside its own"])
def test_a_projects_claude_code_hooks_serve_it_and_all_happens_once(
    oncebitten, home, taught, own_hooks
):
    (taught / "deploy.sh").write_text("echo >> ran\n")
    oncebitten("rule", "add", "sh deploy.sh", "--say", "Ask first.")
    oncebitten("install", "claude-code", "--local", "--guard")
    if own_hooks:
        oncebitten("install", CLIENT, "--guard")
        oncebitten("install", CLIENT, "--guard", "--local")
    report, unproven = home / "report.jsonl", "python3 -c 'import absent_module'"
    # The guard stops the first try of the command that it knows to fail.
    steps = ["sh deploy.sh"] * 2 + [FAILING] * 2 + [unproven] * 2 + [tool("view", path="/absent")]
    options = ["--prompt", TASK, "--guarded", report, "--witness", "ran"]
    first, *_, last = rig.play(CLIENT, home, taught, *steps, options=options)

    deploys = [json.loads(line) for line in report.read_text().splitlines()[:2]]
    assert [(one["ran"], one["told"].count(STOPPED)) for one in deploys] == [(False, 1), (True, 0)]
    assert first.count(BRIEFING) == last.count(BRIEFING) > 0
    assert (first.count("what earlier sessions learned"), last.count(HINT)) == (1, 1)
    rig.wait_for_learner(home)
    assert len(captured(home)) == 4
    assert len(oncebitten.json("list", "--all")) == 5 + 4


def test_long_background_and_sub_agents_failures_are_told_and_count_once(oncebitten, home, taught):
    oncebitten("install", CLIENT)
    late = "sleep 3; python3 -c 'import late_module'"
    requests = rig.play(
        CLIENT,
        home,
        taught,
        "seq 1 30000; python3 -c 'import last_module'",
        tool("bash", command=late, description="x", mode="async", shellId="slow"),
        tool("read_bash", shellId="slow", delay=30),
        tool("task", agent_type="task", name="t", description="d", prompt="Help out."),
        FAILING,
        "say:Helped.",
    )
    assert any(HINT in request and "Help out." in request for request in requests)
    rig.wait_for_learner(home)
    for error in ("named 'last_module'", "named 'late_module'", ERROR):
        assert sum(error in text for text in captured(home)) == 1
    assert len(oncebitten.json("list", "--all")) == 5 + 3


def test_it_is_briefed_again_after_a_compaction(oncebitten, home, taught):
    oncebitten("install", CLIENT)
    rig.play(CLIENT, home, taught, "true", options=("--prompt", TASK))
    compact = ("--prompt", "/compact", "--", "--continue")
    rig.play(CLIENT, home, taught, "say:All so far.", options=compact)
    (request,) = rig.play(CLIENT, home, taught, options=("--", "--continue"))
    assert "All so far." in request
    assert request.count(BRIEFING) == 1
    rig.wait_for_learner(home)


@pytest.mark.parametrize("scope", [(), ("--local",)], ids=["user-wide", "local"])
def test_it_calls_the_server(oncebitten, home, taught, scope):
    oncebitten("install", CLIENT, "--mcp", *scope)
    before, after = rig.play(CLIENT, home, taught, tool("oncebitten-get_briefing", task=TASK))
    assert after.count(FIX) > before.count(FIX)
    rig.wait_for_learner(home)


def test_its_stream_is_read_as_its_transcript_is(home, project):
    steps = (FAILING, f"{FAILING} {FIX}")
    rig.play(CLIENT, home, project, *steps, options=("--", "--output-format", "json"))
    (transcript,) = home.glob(".copilot/session-state/*/events.jsonl")
    printed, saved = Reading(home / "client.log"), Reading(transcript)
    assert (printed.session.client, printed.session.id) == (CLIENT, saved.session.id)
    assert [(one.command, one.exit_code) for one in printed.steps] == [(steps[0], 2), (steps[1], 0)]
    assert (printed.unknown, saved.unknown, saved.reasons) == ({}, {}, [])
