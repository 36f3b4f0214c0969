import pytest

from oncebitten.core.session import Session
from tests.support.transcripts import START, ClaudeCode, read_document, read_records

BACKGROUNDED = "Command running in background with ID: t1. Output is being written to: /t/t1.output"


def test_failed_command_has_its_code_and_bare_output(tmp_path):
    step = ClaudeCode().prompt("Go").bash("make", "no rule", 2, call_id="c1").read(tmp_path).step
    assert vars(step) == {
        "call_id": "c1",
        "alias": "",
        "at": START + 1,
        "tool": "Bash",
        "kind": "shell",
        "command": "make",
        "input": {"command": "make"},
        "paths": (),
        "output": "no rule",
        "status": "error",
        "exit_code": 2,
        "cwd": "/src/app",
        "turn": 1,
        "prompt": 1,
        "number": 0,
    }


def test_steps_keep_call_order_when_results_do_not(tmp_path):
    transcript = ClaudeCode()
    transcript.call("Bash", {"command": "slow"}, "c1", "r1").call(
        "Bash", {"command": "x"}, "c2", "r1"
    )
    reading = transcript.result("two").result("one", call_id="c1").read(tmp_path)
    assert [(step.output, step.turn) for step in reading.steps] == [("one", 1), ("two", 1)]
    assert isinstance(reading.items[-1], Session)


def test_usage_repeated_for_each_block_counts_once(tmp_path):
    transcript = ClaudeCode().call("Read", {}, reply_id="r1").call("Read", {}, reply_id="r1")
    transcript.bash("ls").add({"type": "cost-state", "sessionId": "s1", "totalCostUSD": 0.5})
    session = transcript.read(tmp_path).session
    assert (session.turns, session.input_tokens, session.cache_read_tokens) == (2, 20, 400)
    assert (session.output_tokens, session.cost_usd) == (10, 0.5)
    assert (session.started_at, session.ended_at) == (START, START + 3)


def test_call_with_no_result_is_unknown(tmp_path):
    assert ClaudeCode().call("Bash", {"command": "make"}).read(tmp_path).step.status == "unknown"


def test_call_written_twice_is_one_step(tmp_path):
    transcript = ClaudeCode().bash("make", call_id="c1").bash("make", call_id="c1")
    assert transcript.read(tmp_path).commands == ["make"]


def test_cwd_is_where_the_call_started(tmp_path):
    reading = ClaudeCode().call("Bash", {"command": "cd b"}).result("", cwd="/b").read(tmp_path)
    assert reading.step.cwd == reading.session.cwd == "/src/app"


def test_edits_and_reads_name_their_files(tmp_path):
    transcript = ClaudeCode().edit("/a.py", error="String not found")
    edit, read = transcript.tool("Read", {"file_path": "/b.py"}, "text").read(tmp_path).steps
    assert (edit.kind, edit.paths, edit.output) == ("edit", ("/a.py",), "String not found")
    assert (read.kind, read.paths, read.output) == ("read", ("/b.py",), "")


def test_long_output_comes_from_the_record_not_the_preview(tmp_path):
    preview = (
        "<persisted-output>\nOutput too large (9KB).\n\nPreview (2KB):\na\n...\n</persisted-output>"
    )
    transcript = ClaudeCode().call("Bash", {"command": "x"}).result(preview)
    transcript.call("Bash", {"command": "y"}).result(preview, toolUseResult={"stdout": "a\nb"})
    assert [step.output for step in transcript.read(tmp_path).steps] == ["a", "a\nb"]


def test_interrupted_command_is_cancelled_though_not_flagged(tmp_path):
    transcript = ClaudeCode().call("Bash", {"command": "x"})
    step = transcript.result("", toolUseResult={"interrupted": True}).read(tmp_path).step
    assert step.status == "cancelled"


def test_task_is_the_first_thing_a_person_typed(tmp_path):
    transcript = ClaudeCode().prompt("Base directory for this skill", isMeta=True)
    transcript.prompt("<command-name>/clear</command-name>\n<command-args></command-args>")
    transcript.prompt("[Request interrupted by user]").prompt("Earlier...", isCompactSummary=True)
    transcript.prompt("<ide_opened_file>a.py</ide_opened_file>\nFix <b>it</b>").bash("a")
    reading = transcript.prompt("Again").bash("b").read(tmp_path)
    assert reading.session.task == "Fix <b>it</b>"
    assert [step.prompt for step in reading.steps] == [1, 2]


def test_custom_command_is_a_task(tmp_path):
    text = "<command-message>x</command-message><command-name>/review</command-name>"
    session = ClaudeCode().prompt(f"{text}<command-args>7</command-args>").read(tmp_path).session
    assert session.task == "/review 7"


def test_subagent_file_is_a_session_under_its_parent(tmp_path):
    session = ClaudeCode().prompt("Look", isSidechain=True, agentId="a1").read(tmp_path).session
    assert (session.id, session.parent_id) == ("s1/a1", "s1")


@pytest.fixture
def delegating():
    transcript = ClaudeCode().prompt("Go")
    for line in ClaudeCode("sub").prompt("Look").bash("inner", "no", 2).records:
        nested = {name: line[name] for name in ("type", "message", "timestamp")}
        data = {"type": "agent_progress", "agentId": "a1", "message": nested}
        transcript.add({"type": "progress", "sessionId": "s1", "cwd": "/src/app", "data": data})
    return transcript.bash("outer")


def test_calls_nested_in_progress_records_are_a_subagents_session(tmp_path, delegating):
    outer, parent, inner, agent = delegating.read(tmp_path).items
    assert (outer.command, parent.id, parent.task) == ("outer", "s1", "Go")
    assert (inner.command, inner.exit_code, inner.cwd) == ("inner", 2, "/src/app")
    assert (agent.id, agent.parent_id, agent.task) == ("s1/a1", "s1", "Look")


@pytest.mark.parametrize("folder", ["transcript/subagents", "."])
def test_subagent_with_a_file_of_its_own_is_left_to_that(tmp_path, delegating, folder):
    ClaudeCode().prompt("Look").write(tmp_path / folder / "agent-a1.jsonl")
    assert delegating.read(tmp_path).commands == ["outer"]


def test_resumed_session_has_its_newest_id(tmp_path):
    transcript = ClaudeCode("old").bash("a")
    transcript.session_id = "new"
    assert transcript.bash("b").read(tmp_path).session.id == "new"


def test_joined_files_stay_separate_sessions(tmp_path):
    records = ClaudeCode("a").bash("x").records + ClaudeCode("b").bash("y").records
    assert [session.id for session in read_records(tmp_path, *records).sessions] == ["a", "b"]


def test_file_of_summaries_is_neither_a_session_nor_a_fault(tmp_path):
    assert read_records(tmp_path, {"type": "summary", "summary": "x", "leafUuid": "u"}).items == []


@pytest.fixture
def backgrounded():
    return ClaudeCode().call("Bash", {"command": "make"}).result(BACKGROUNDED)


def notification(summary):
    return (
        f"<task-notification><task-id>t1</task-id><summary>{summary}</summary></task-notification>"
    )


def test_background_command_is_unknown_until_it_reports(tmp_path, backgrounded):
    backgrounded.prompt(notification('Background command "exit code 9" was stopped'))
    step = backgrounded.read(tmp_path).step
    assert (step.status, step.output) == ("unknown", "")


def test_notification_and_output_file_complete_a_background_command(tmp_path, backgrounded):
    backgrounded.prompt(notification('Background command "make" failed with exit code 4'))
    backgrounded.tool("Read", {"file_path": "/t/tasks/t1.output"}, "  1\tno rule\n  2\tstop")
    command, read = backgrounded.read(tmp_path).steps
    assert (command.status, command.exit_code, command.output) == ("error", 4, "no rule\nstop")
    assert read.prompt == 0


@pytest.mark.parametrize(
    ("tool", "argument", "first", "last"),
    [
        ("TaskOutput", "task_id", "<output>\na\n</output>", "<output>\na\nb\n</output>"),
        ("BashOutput", "bash_id", "<stdout>\na\n</stdout>", "<stderr>\nb\n</stderr>"),
    ],
)
def test_polls_complete_a_background_command(tmp_path, backgrounded, tool, argument, first, last):
    backgrounded.tool(tool, {argument: "t1"}, first)
    backgrounded.tool(tool, {argument: "t1"}, f"<exit_code>1</exit_code>\n{last}")
    steps = backgrounded.read(tmp_path).steps
    assert [step.output for step in steps] == ["a\nb\n", "", ""]
    assert steps[0].exit_code == 1


def streamed(transcript, parent_call_id=None):
    return [
        {"type": line["type"], "message": line["message"], "session_id": "s1"}
        | {"parent_tool_use_id": parent_call_id}
        for line in transcript.records
    ]


@pytest.fixture
def stream():
    usage = {"input_tokens": 20, "output_tokens": 90}
    return [
        {"type": "system", "subtype": "init", "cwd": "/ci", "session_id": "s1"},
        *streamed(ClaudeCode("a").bash("before")),
        {"type": "system", "subtype": "task_started", "task_id": "a1", "tool_use_id": "c9"},
        *streamed(ClaudeCode("b").bash("inner"), "c9"),
        *streamed(ClaudeCode("c").bash("after")),
        {"type": "result", "subtype": "error_max_turns", "total_cost_usd": 0.2, "usage": usage},
    ]


def test_stream_takes_its_totals_from_the_result(tmp_path, stream):
    session = read_records(tmp_path, *stream).sessions[0]
    assert (session.cwd, session.output_tokens, session.cost_usd) == ("/ci", 90, 0.2)
    assert session.hit_turn_limit


def test_subagent_in_a_stream_follows_as_its_own_session(tmp_path, stream):
    items = read_records(tmp_path, *stream).items
    names = [item.id if isinstance(item, Session) else item.command for item in items]
    assert names == ["before", "after", "s1", "inner", "s1/a1"]
    assert items[3].cwd == "/ci"


def test_stream_printed_as_one_array_is_read(tmp_path, stream):
    assert read_document(tmp_path, stream).commands == ["before", "after", "inner"]
