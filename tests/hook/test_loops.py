import json
from types import SimpleNamespace

import pytest

from oncebitten.core.step import STOPPED, Step
from oncebitten.diagnose.loops import Try
from oncebitten.hook import loops
from oncebitten.hook.loops import _calls_during

COMMAND, ERROR = "make preview", "make: *** No rule to make target 'preview'.  Stop."
LOOP = "has now failed"


class Agent:
    """A Claude Code session, whose transcript lacks the last `lag` records when the hook runs."""

    def __init__(self, hook, lag=0, agent_id=""):
        self.hook, self.lag, self.agent_id, self.records = hook, lag, agent_id, []
        self.transcript = self.own = hook.project.parent / "now.jsonl"
        if agent_id:
            self.own = hook.project.parent / f"now/subagents/agent-{agent_id}.jsonl"
            self.own.parent.mkdir(parents=True, exist_ok=True)

    def use(self, tool, **given):
        call = {"type": "tool_use", "id": f"c{len(self.records)}", "name": tool, "input": given}
        self.records.append({"type": "assistant", "message": {"content": [call]}})
        if written := self.records[: max(len(self.records) - self.lag, 0)]:
            self.own.write_text("".join(json.dumps(one) + "\n" for one in written))
        where = {"transcript_path": str(self.transcript), "agent_id": self.agent_id}
        return where | {"tool_use_id": call["id"]}

    def fail(self, command=COMMAND, output=ERROR, *words):
        event = self.hook.failure(command, output, **self.use("Bash", command=command))
        return LOOP in (self.hook.hint(event, "claude-code", *words) or "")

    def run(self, command):
        assert not self.hook.hint(
            self.hook.success(command, "", **self.use("Bash", command=command))
        )

    def told_at(self, between=lambda: None, times=4, **failure):
        told = []
        for number in range(1, times + 1):
            told += [number] * self.fail(**failure)
            between()
        return told


MISSING = 1000


@pytest.mark.parametrize("lag", [0, 1, 5, MISSING])
@pytest.mark.parametrize("agent_id", ["", "a1"])
def test_the_fourth_failure_is_told_once_however_the_transcript_lags(hook, lag, agent_id):
    agent = Agent(hook, lag, agent_id)
    agent.fail()
    agent.use("Edit", file_path="Makefile")
    (hook.project / "Makefile").touch()
    agent.run("git commit -am wip")
    assert agent.told_at(lambda: agent.use("Read", file_path="Makefile"), times=6) == [4]
    kept = [*hook.store.glob("tries/*"), *hook.store.glob("sessions/*")]
    assert len(kept) == 2
    assert not any("preview" in file.read_text() for file in kept)


@pytest.mark.parametrize("agent_id", ["", "a1"])
@pytest.mark.parametrize("tool", ["Edit", "Agent", "TaskOutput", "mcp__db__migrate"])
def test_a_tool_that_changes_something_or_waits_starts_the_count_again(hook, tool, agent_id):
    agent = Agent(hook, agent_id=agent_id)
    agent.fail()
    agent.use(tool)
    assert agent.told_at() == [4]


def test_an_edit_is_found_among_the_files_when_there_is_no_transcript(hook):
    (hook.project / "src").mkdir()
    assert Agent(hook, MISSING).told_at((hook.project / "src/app.c").touch, times=5) == []


def test_someone_elses_edit_counts_and_the_commands_own_log_does_not(hook):
    agent = Agent(hook)
    assert agent.told_at((hook.project / "make.log").touch, times=2) == []
    (hook.project / "Makefile").touch()
    assert agent.told_at((hook.project / "make.log").touch) == [4]


def test_a_checkout_with_too_many_files_gives_no_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(loops, "_MAX_FILES", 1)
    (tmp_path / "node_modules" / "left-pad").mkdir(parents=True)
    assert loops._is_file_changed(str(tmp_path), 0, 1) is False
    (tmp_path / "Makefile").touch()
    assert loops._is_file_changed(str(tmp_path), 0, 1) is None


@pytest.mark.parametrize(
    ("command", "told"), [("sleep 30", []), ("pip install x", []), ("grep -rn preview .", [4])]
)
def test_a_shell_call_between_is_seen_without_a_transcript(hook, command, told):
    agent = Agent(hook, MISSING)
    assert agent.told_at(lambda: agent.run(command)) == told


def test_a_prompt_starts_the_count_again(hook):
    assert Agent(hook, MISSING).told_at(lambda: hook(hook.prompt("Again, please."))) == []


def test_another_failure_between_hides_no_loop(hook):
    agent = Agent(hook)
    assert agent.told_at(lambda: agent.fail("make serve", ERROR.replace("preview", "serve"))) == [4]


def test_polls_changing_outputs_and_tries_far_apart_are_no_loop(hook):
    agent = Agent(hook)
    assert agent.told_at(command=f"sleep 5; {COMMAND}") == []
    assert not any(agent.fail(COMMAND, f"error: {left} pages left") for left in range(4))
    moments = (f"2026-01-01T10:{tens}0:00Z" for tens in range(4))
    assert not any(agent.fail(COMMAND, ERROR, "--as-of", moment) for moment in moments)


def test_a_call_that_was_stopped_or_is_seen_twice_does_not_count(hook):
    agent = Agent(hook)
    assert agent.told_at(output=f"{STOPPED}. Error: use `just`.") == []
    assert hook.captures() == []
    event = hook.failure(COMMAND, ERROR, tool_use_id="same")
    assert [hook.hint(event) for _ in range(4)] == [None] * 4


def test_a_stop_between_changes_nothing(hook):
    stop = hook.failure("npm install", f"{STOPPED}. Use pnpm.")
    assert Agent(hook).told_at(lambda: hook(stop)) == [4]


def test_nothing_is_said_of_an_ignored_command(hook):
    hook.configure('[learnings.ignore]\ncommands = ["make*"]\n')
    assert Agent(hook).told_at() == []


def test_a_damaged_list_of_tries_costs_only_its_damaged_lines(hook):
    agent = Agent(hook)
    agent.fail()
    (tries,) = hook.store.glob("tries/*")
    tries.write_bytes(tries.read_bytes() + b"\na b c d e\n\xff\0 1")
    assert agent.told_at(times=3) == [3]


def test_nothing_is_said_when_agents_get_only_what_was_approved(hook):
    hook.configure("[sharing]\napproved_only = true\n")
    assert Agent(hook).told_at() == []
    assert len(hook.captures()) == 4


def test_a_record_that_lags_does_not_put_an_earlier_edit_among_the_tries():
    def call(command, at):
        return Step(command=command, at=at)

    event = SimpleNamespace(
        recent_calls=lambda: [call("make", 1), call("rm a", 2), call("make", 3)]
    )
    run = [Try("c", "r", at, "", False) for at in (4, 5, 6, 7)]
    assert _calls_during(event, call("make", None), run) == ([], False)
    event.recent_calls = lambda: [call("make", 3), call("rm a", 4.5)]
    assert [one.command for one in _calls_during(event, call("make", None), run)[0]] == ["rm a"]
