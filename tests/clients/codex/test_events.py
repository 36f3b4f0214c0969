import pytest

from oncebitten.clients.codex import events

HEREDOC = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a.py\n+x\n*** End Patch\nEOF"


@pytest.mark.parametrize(
    ("words", "command"),
    [
        (["/bin/zsh", "-lc", "a | b"], "a | b"),
        (["C:\\bin\\pwsh.exe", "-NoProfile", "-Command", "dir"], "dir"),
        (["python3", "-c", "print('a b')"], "python3 -c 'print('\\''a b'\\'')'"),
    ],
)
def test_only_a_shell_is_taken_off_a_command(words, command):
    assert events.command_line(words) == command


def test_patch_sent_through_the_shell_is_an_edit():
    step = events.start_call("exec_command", {"cmd": f"cd lib && {HEREDOC}"}, "/src")
    assert (step.kind, step.paths) == ("edit", ("/src/lib/a.py",))


def test_notice_of_truncation_is_not_output():
    step = events.start_call("exec_command", {}, "")
    notice = "Warning: truncated output (original token count: 9)\nTotal output lines: 3\n\n"
    events.finish_call(step, f"Process exited with code 0\nOutput:\n{notice}Warning: low disk")
    assert step.output == "Warning: low disk"


def test_patch_among_other_commands_stays_a_command():
    step = events.start_call("exec_command", {"cmd": f"make; {HEREDOC}"}, "/src")
    assert (step.kind, step.paths) == ("shell", ("a.py",))


@pytest.mark.parametrize(
    ("tool", "result", "status"),
    [
        ("shell_command", "Exit code: 0\nWall time: 1 seconds\nOutput:\nExit code: 1\n", "ok"),
        ("exec_command", "aborted by user after 2.0s", "cancelled"),
        ("exec_command", "exec command rejected by user", "cancelled"),
        ("exec_command", 'exec_command failed: "Rejected(\\"`rm` rejected', "cancelled"),
        ("exec_command", 'exec_command failed: "Rejected(\\"Failed to create', "error"),
        ("exec_command", "something new", "unknown"),
        ("apply_patch", "apply_patch verification failed: no such line", "error"),
        ("apply_patch", "Success. Updated the following files:", "ok"),
        ("update_plan", "Plan updated", "ok"),
    ],
)
def test_status_of_a_result(tool, result, status):
    step = events.start_call(tool, {}, "")
    events.finish_call(step, result)
    assert step.status == status
