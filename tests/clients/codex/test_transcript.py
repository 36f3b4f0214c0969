import json

import pytest

from tests.support.transcripts import Codex, read_records

PATCH = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b.py\n@@\n-x\n+y\n*** End Patch"
USAGE = {"input_tokens": 210, "cached_input_tokens": 200, "output_tokens": 5}


@pytest.fixture
def rollout():
    return Codex().header(git={"repository_url": "git@example.com:a/b.git"}).prompt("Fix it")


def outcome(step):
    return step.status, step.exit_code, step.output


def test_command_starts_in_its_workdir_and_loses_its_header(tmp_path, rollout):
    reading = rollout.exec_command("make", "no rule\n", 2, workdir="../lib").read(tmp_path)
    assert outcome(reading.step) == ("error", 2, "no rule\n")
    assert (reading.step.command, reading.step.cwd, reading.step.prompt) == ("make", "/src/lib", 1)
    assert (reading.session.cwd, reading.session.remote) == ("/src/app", "git@example.com:a/b.git")


def test_polled_command_is_one_step_under_the_poll_that_saw_it_end(tmp_path, rollout):
    rollout.call("exec_command", {"cmd": "make"}, "start").running("a\n", 7).exec_command("ls")
    rollout.call("write_stdin", {"session_id": 7}).running("b\n", 7)
    rollout.call("write_stdin", {"session_id": 7}, "poll").exited("c\n", 2)
    make, ls = rollout.read(tmp_path).steps
    assert outcome(make) == ("error", 2, "a\nb\nc\n")
    assert (make.call_id, make.alias, ls.command) == ("poll", "start", "ls")


def test_command_never_seen_to_end_is_unknown(tmp_path, rollout):
    rollout.call("exec_command", {"cmd": "serve"}).running("up\n", 7)
    rollout.call("write_stdin", {"session_id": 7}).result("aborted by user after 3s")
    assert outcome(rollout.read(tmp_path).step) == ("unknown", None, "up\n")


def test_command_stopped_with_ctrl_c_is_cancelled(tmp_path, rollout):
    rollout.call("exec_command", {"cmd": "serve"}).running("", 7)
    rollout.call("write_stdin", {"session_id": 7, "chars": "\x03"}).exited("^C", 130)
    assert rollout.read(tmp_path).step.status == "cancelled"


def test_item_gives_the_whole_output_of_a_direct_call(tmp_path, rollout):
    rollout.call("exec_command", {"cmd": "make"}, "c1").running("a\n", 7)
    rollout.call("write_stdin", {"session_id": 7}).execution("c1", "make", "a\nb\n", 2)
    assert outcome(rollout.exited("b\n", 2).read(tmp_path).step) == ("error", 2, "a\nb\n")


def test_older_shell_tool_is_unwrapped_on_both_sides(tmp_path, rollout):
    rollout.call("shell", {"command": ["bash", "-lc", "make all"]})
    rollout.result(json.dumps({"output": "no rule", "metadata": {"exit_code": 2}}))
    step = rollout.read(tmp_path).step
    assert (step.command, *outcome(step)) == ("make all", "error", 2, "no rule")


def test_first_versions_wrote_payloads_bare(tmp_path):
    rollout = Codex().message("<environment_context><cwd>/old</cwd></environment_context>")
    rollout.message("Fix it").exec_command("make", "", 2)
    payloads = [line["payload"] for line in rollout.records]
    reading = read_records(tmp_path, {"id": "s0"}, {"record_type": "state"}, *payloads)
    assert (reading.session.id, reading.session.task, reading.step.cwd) == ("s0", "Fix it", "/old")


def test_code_mode_steps_come_from_items(tmp_path, rollout):
    rollout.call("exec", "run()").execution("e1", "make", "no", 2, cwd="file:///C:/My%20App")
    rollout.item("FileChange", "e2", changes={"/a.py": {}}, status="completed").script_result()
    make, edit = rollout.read(tmp_path).steps
    assert (make.call_id, make.command, make.cwd, make.exit_code) == ("e1", "make", "C:/My App", 2)
    assert (edit.kind, edit.paths, edit.status, edit.turn) == ("edit", ("/a.py",), "ok", 1)


def test_slow_scripted_command_keeps_its_place(tmp_path, rollout):
    rollout.call("exec", 'tools.exec_command({cmd: "serve"})')
    rollout.script_result('{"chunk_id":"a","session_id":7,"output":""}')
    rollout.call("exec", "run()").execution("e2", "curl", "", 0).script_result()
    assert rollout.read(tmp_path).commands == ["serve", "curl"]
    serve, _ = rollout.execution("e1", "serve", "up", -1, process_id="7").read(tmp_path).steps
    assert (serve.call_id, *outcome(serve)) == ("e1", "unknown", None, "up")


def test_patch_that_fails_in_a_script_is_a_failed_edit(tmp_path, rollout):
    rollout.call("exec", f"tools.apply_patch({json.dumps(PATCH)})")
    rollout.script_result("Script error:\napply_patch verification failed: x", outcome="failed")
    step = rollout.read(tmp_path).step
    assert (step.kind, step.paths) == ("edit", ("a.py", "b.py"))
    assert outcome(step) == ("error", None, "apply_patch verification failed: x")


def test_command_that_cannot_start_fails_once(tmp_path, rollout):
    rollout.call("exec", "run()").execution("e1", "ls", "No such file", -1, process_id=None)
    rollout.script_result("Script error:\nexec_command failed: x", outcome="failed")
    assert outcome(rollout.read(tmp_path).step) == ("error", -1, "No such file")


def test_mcp_error_is_known_only_from_its_event(tmp_path, rollout):
    rollout.call("ask", {}, "c1", namespace="mcp__wiki")
    rollout.line("event_msg", type="mcp_tool_call_end", call_id="c1", result={"Err": "down"})
    step = rollout.result("Wall time: 1 seconds\nOutput:\ndown").read(tmp_path).step
    assert (step.tool, *outcome(step)) == ("mcp__wiki__ask", "error", None, "down")


def test_injected_context_is_not_a_prompt(tmp_path):
    rollout = Codex().header().message("# AGENTS.md instructions for /src").message("Novel context")
    rollout.prompt("Fix it").exec_command("a").message("<turn_aborted>x</turn_aborted>")
    reading = rollout.exec_command("b").prompt("Again").exec_command("c").read(tmp_path)
    assert reading.session.task == "Fix it"
    assert [(step.prompt, step.turn) for step in reading.steps] == [(1, 1), (1, 2), (2, 3)]


@pytest.mark.parametrize("has_usage_records", [True, False])
def test_repeated_token_counts_count_once(tmp_path, rollout, has_usage_records):
    for reply in (1, 2):
        if has_usage_records:
            rollout.line("token_usage_record", response_id=f"r{reply}", usage=USAGE)
        info = {"last_token_usage": USAGE, "total_token_usage": {"input_tokens": 210 * reply}}
        for _ in range(2):
            rollout.line("event_msg", type="token_count", info=info)
    session = rollout.read(tmp_path).session
    assert (session.input_tokens, session.cache_read_tokens, session.output_tokens) == (20, 400, 10)


def test_subagent_keeps_its_id_despite_its_parents_copied_header(tmp_path):
    rollout = Codex("child").header(parent_thread_id="parent").prompt("Look")
    session = rollout.line("session_meta", id="parent").exec_command("ls").read(tmp_path).session
    assert (session.id, session.parent_id) == ("child", "parent")
