import time

import pytest

from oncebitten.core.step import Step
from oncebitten.diagnose.steps import diagnose
from tests.support.captures import hint
from tests.support.sessions import failures_of, sh
from tests.support.stories import ERROR, FAILING, FIX, write_history
from tests.support.transcripts import ClaudeCode

TRAILER = "zsh:1: operation not permitted: /tmp/claude-501/cwd-9f2c"
BANNER = "warden: error: cannot reach the policy server (try 7)"


def found(command, output, code=1):
    status = "error" if code else "ok"
    return diagnose(Step(command=command, output=output, status=status, exit_code=code)).problem


@pytest.mark.parametrize(
    "noise",
    [
        "/home/ann/.bashrc: line 12: nodenv: command not found",
        "/Users/ann/.zshenv:source:3: no such file or directory: /Users/ann/.cargo/env",
        "/etc/profile.d/tools.sh: line 2: acme: command not found",
        "/Users/ann/.claude/shell-snapshots/snapshot-bash-1-a.sh: line 9: alias: --: not found",
    ],
)
def test_a_start_up_files_complaint_is_no_error(noise):
    assert found(FAILING, f"{noise}\n{ERROR}").fingerprint == found(FAILING, ERROR).fingerprint
    assert found("ls | head", f"{noise}\na.txt", 0) is None


def test_it_is_the_error_of_a_command_that_reads_that_file():
    error = "/home/ann/.bashrc: line 12: nodenv: command not found"
    assert "nodenv" in found("source ~/.bashrc", error).headline


def test_a_status_from_the_clients_own_last_step_is_not_believed():
    assert found("make", f"built\n{TRAILER}") is None
    assert found(FAILING, f"{ERROR}\n{TRAILER}").fingerprint == found(FAILING, ERROR).fingerprint


def test_a_line_that_different_programs_print_when_they_work_is_left_out():
    others = [sh(command, f"{BANNER}\nfine") for command in ("ls", "make", "git status")]
    (failure,) = failures_of(*others, sh("acme push", f"{BANNER}\nno ledger is open", 1))
    assert failure.output == "no ledger is open"


@pytest.mark.parametrize(
    "commands", [("make a", "make b", "make c"), ("cat a", "head a", "tail a")]
)
def test_one_programs_own_line_or_a_files_stays(commands):
    others = [sh(command, f"{BANNER}\nfine") for command in commands]
    assert BANNER in failures_of(*others, sh("acme push", BANNER, 1))[0].output


def test_the_hook_leaves_out_what_was_learned_to_be_noise(oncebitten, tmp_path):
    loud = "fatal: warden could not load its policy: Permission denied"
    story = ClaudeCode(cwd="/src/app", at=time.time() - 3600)
    for command in ("ls", "make", "git status"):
        story.bash(command, f"fine\n{loud}")
    story.bash(FAILING, f"{loud}\n{ERROR}", 1).bash(FIX, f"{loud}\ndone")
    oncebitten("learn", write_history(tmp_path, story))
    asked = "explain", FAILING, "--project", "app", "--error"
    told = oncebitten.json(*asked, f"{loud}\n{ERROR}")
    assert (told["output"], "uv run" in told["hint"]) == (ERROR, True)
    assert hint(output=f"{loud}\nError: the ledger is sealed", cwd="/src/app") == ""


def test_a_line_that_is_all_that_a_failure_printed_stays():
    others = [sh(command, f"{BANNER}\nfine") for command in ("ls", "make", "git status")]
    assert failures_of(*others, sh("acme push", BANNER, 1))[0].output == BANNER
