import json

import pytest

from tests.support.transcripts import Codex

MISSING = "zsh:1: command not found: python\n"
MAKE = 'const r = await tools.exec_command({cmd: "make", workdir: "/src/lib"});'
BOTH = 'const rs = await Promise.all(["make", "python x"].map(cmd => tools.exec_command({cmd})));'
POLL = "text(await tools.write_stdin({session_id: 7, chars: ''}))"
TRUNCATED = "Warning: truncated output (original token count: 9)\nTotal output lines: 3\n\n"


@pytest.fixture
def rollout():
    return Codex().header().prompt("Fix it")


def chunk(output, **fields):
    return json.dumps({"chunk_id": "a", **fields, "output": output})


def plain(output, exit_code):
    return f"Exit code: {exit_code}\nWall time: 0.1 seconds\nOutput:\n{output}"


def shell(command):
    return f"await tools.shell_command({{command: '{command}'}})"


def outcomes(reading):
    return [(step.command, step.status, step.exit_code, step.output) for step in reading.steps]


@pytest.mark.parametrize(
    ("printing", "printed"),
    [
        ("text(JSON.stringify(r))", [chunk("no\n", exit_code=2)]),
        ("text(r)", [TRUNCATED + chunk("no\n", exit_code=2)]),
        ("text(r.output); text(`exit=${r.exit_code}`)", ["no\n", "exit=2"]),
        ("text(r.output); text('code ' + r.exit_code)", [f"{TRUNCATED}no\n\ncode 2"]),
        ("text(`# ${Date()}\\n${r.output}[${r.exit_code}]`)", ["# today\nno\n[2]"]),
        ("text({code: r.exit_code, log: r.output})", ['{"code": 2, "log": "no\\n"}']),
        ("const {output, ...rest} = r; text(rest); text(output)", ['{"exit_code":2}', "no\n"]),
        ("if (r.session_id) text(`id=${r.session_id}`); text(r)", [chunk("no\n", exit_code=2)]),
        ("show(r)", [chunk("no\n", exit_code=2)]),
    ],
)
def test_result_is_found_however_it_was_printed(tmp_path, rollout, printing, printed):
    reading = rollout.call("exec", MAKE + printing, "c1").script_result(*printed).read(tmp_path)
    assert outcomes(reading) == [("make", "error", 2, "no\n")]
    assert (reading.step.call_id, reading.step.cwd) == ("c1", "/src/lib")


def test_json_that_a_command_printed_is_not_its_result(tmp_path, rollout):
    printed = '{"exit_code": 3, "output": "x"}'
    rollout.call("exec", MAKE + "text(r.output)").script_result(printed)
    assert outcomes(rollout.read(tmp_path)) == [("make", "ok", None, printed)]


def test_json_cut_inside_an_escape_keeps_its_exit_code(tmp_path, rollout):
    printed = '{"chunk_id":"a","exit_code":2,"output":"a\\…9 tokens truncated…"b\\nc"}'
    step = rollout.call("exec", MAKE + "text(r)").script_result(printed).read(tmp_path).step
    assert (step.exit_code, step.output[-3:]) == (2, "b\nc")


@pytest.mark.parametrize(
    ("source", "seconds"),
    [
        (MAKE + "text(r.output)", "10.0"),
        (MAKE + "text('built')", "0.1"),
        ("text((await tools.exec_command({cmd: 'make ' + load('goal')})).output)", "0.1"),
    ],
    ids=["may still run", "output not shown", "command not known"],
)
def test_command_is_no_success_without_evidence(tmp_path, rollout, source, seconds):
    header = f"Script completed\nWall time {seconds} seconds\nOutput:\n"
    assert (
        rollout.call("exec", source).result(header + "built").read(tmp_path).step.status
        == "unknown"
    )


def test_call_that_failed_has_the_scripts_id(tmp_path, rollout):
    rollout.call("exec", BOTH + "rs.forEach((r, i) => text(`--${i + 1}--\\n${r.output}`))", "c1")
    make, python = rollout.script_result("--1--\nbuilt", f"--2--\n{MISSING}").read(tmp_path).steps
    assert (make.call_id, make.status, make.output) == ("c1#0", "ok", "built")
    assert (python.call_id, python.alias, python.output) == ("c1", "c1#1", MISSING)


def test_outputs_that_cannot_be_told_apart_go_to_no_command(tmp_path, rollout):
    rollout.call("exec", BOTH + "text(rs.map(r => r.output).join('\\n'))")
    reading = rollout.script_result(f"a\nb\n{MISSING}").read(tmp_path)
    assert outcomes(reading) == [("make", "unknown", None, ""), ("python x", "unknown", None, "")]


def test_joined_results_are_split_at_their_headers(tmp_path, rollout):
    rollout.call("exec", f"text([{shell('a')}, {shell('b')}].join('\\n'))")
    reading = rollout.script_result(plain("1\n2", 0) + "\n" + plain("3", 0)).read(tmp_path)
    assert outcomes(reading) == [("a", "ok", 0, "1\n2"), ("b", "ok", 0, "3")]


def test_command_that_throws_ends_its_script(tmp_path, rollout):
    rollout.call("exec", "".join(f"text({shell(name)});" for name in "abc"), "c1")
    rollout.script_result(plain("1", 0), f"Script error:\n{plain('no', 2)}", outcome="failed")
    reading = rollout.read(tmp_path)
    assert outcomes(reading) == [("a", "ok", 0, "1"), ("b", "error", 2, "no")]
    assert reading.steps[1].call_id == "c1"


def test_commands_of_which_any_may_have_thrown_are_one_chain(tmp_path, rollout):
    rollout.call("exec", f"text(await Promise.all([{shell('a')}, {shell('b')}]))")
    rollout.script_result(f"Script error:\n{plain('no', 2)}", outcome="failed")
    assert outcomes(rollout.read(tmp_path)) == [("a\nb", "error", 2, "no")]


def test_failure_that_is_caught_is_still_one(tmp_path, rollout):
    source = f"try {{ text({shell('a')}) }} catch (e) {{ text(String(e)) }} text({shell('b')})"
    rollout.call("exec", source).script_result(f"Error: {plain('no', 2)}", plain("1", 0))
    assert outcomes(rollout.read(tmp_path)) == [("a", "error", 2, "no"), ("b", "ok", 0, "1")]


def test_call_in_a_branch_counts_only_if_its_result_shows(tmp_path, rollout):
    rollout.call("exec", MAKE + f"text(r); if (r.exit_code === 0) {{ text({shell('b')}) }}")
    assert rollout.script_result(chunk("no", exit_code=2)).read(tmp_path).commands == ["make"]


def test_script_that_throws_is_a_failure_of_its_own(tmp_path, rollout):
    source = MAKE + "text(r))"
    rollout.call("exec", source, "c1")
    rollout.script_result("Script error:\nSyntaxError: Unexpected token ')'", outcome="failed")
    step = rollout.read(tmp_path).step
    assert (step.call_id, step.tool, step.status) == ("c1", "exec", "error")
    assert step.input == {"input": source}


def test_patch_and_other_tools_are_steps(tmp_path, rollout):
    source = 'const p = "*** Add File: a.py\\n+x"; await tools.apply_patch(p);'
    source += "text(await tools.mcp__a__b({n: 1}))"
    result = json.dumps({"isError": True, "content": [{"text": "down"}]})
    edit, ask = rollout.call("exec", source).script_result(result).read(tmp_path).steps
    assert (edit.kind, edit.paths, edit.status) == ("edit", ("a.py",), "ok")
    assert (ask.tool, ask.input, ask.status, ask.output) == ("mcp__a__b", {"n": 1}, "error", "down")


@pytest.mark.parametrize(("last", "call_id"), [("b", "poll"), ("", "start")])
def test_polled_command_goes_by_the_script_that_showed_its_last_output(
    tmp_path, rollout, last, call_id
):
    rollout.call("exec", MAKE + "text(r)", "start").script_result(chunk("a", session_id=7))
    reading = (
        rollout.call("exec", POLL, "poll").script_result(chunk(last, exit_code=2)).read(tmp_path)
    )
    assert outcomes(reading) == [("make", "error", 2, f"a{last}")]
    assert (reading.step.call_id, reading.step.alias) == (call_id, "start/7")


def test_command_polled_by_its_own_script_is_one_step(tmp_path, rollout):
    source = MAKE + "text(r); text(await tools.write_stdin({session_id: r.session_id}))"
    rollout.call("exec", source).script_result(chunk("a", session_id=7), chunk("b", exit_code=2))
    assert outcomes(rollout.read(tmp_path)) == [("make", "error", 2, "ab")]


def test_command_stopped_by_a_script_is_cancelled(tmp_path, rollout):
    rollout.call("exec", MAKE + "text(r)").script_result(chunk("", session_id=7))
    rollout.call("exec", POLL.replace("''", r"'\u0003'")).script_result(chunk("^C", exit_code=1))
    assert rollout.read(tmp_path).step.status == "cancelled"


def test_slow_script_is_finished_by_wait(tmp_path, rollout):
    rollout.call("exec", MAKE + "text(r)", "start").script_result(outcome="running with cell ID 3")
    assert outcomes(rollout.read(tmp_path)) == [("make", "unknown", None, "")]
    rollout.call("wait", {"cell_id": "3"}, "wait").script_result(chunk("no", exit_code=2))
    step = rollout.read(tmp_path).step
    assert (step.call_id, step.alias, step.exit_code) == ("wait", "start", 2)


@pytest.mark.parametrize("is_late", [False, True])
def test_call_that_has_an_item_counts_once(tmp_path, rollout, is_late):
    rollout.call("exec", MAKE + "text(r.output)")
    result = "Script completed\nWall time 10.0 seconds\nOutput:\nn"
    if is_late:
        rollout.result(result).execution("e1", "make", "no", 2)
    else:
        rollout.execution("e1", "make", "no", 2).result(result)
    reading = rollout.read(tmp_path)
    assert (reading.step.call_id, outcomes(reading)) == ("e1", [("make", "error", 2, "no")])
