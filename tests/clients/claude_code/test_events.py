import pytest

from oncebitten.clients.claude_code import events
from tests.support.transcripts import ClaudeCode

REMINDER = "<system-reminder>\nA hint\n</system-reminder>"


def finished(result, is_error=False):
    step = events.start_call("Bash", {"command": "make"}, "/src")
    events.finish_call(step, result, is_error)
    return step


@pytest.mark.parametrize(
    "result",
    [
        "The user doesn't want to proceed with this tool use.",
        "<tool_use_error>Sibling tool call errored</tool_use_error>",
        "<tool_use_error>Cancelled: parallel tool call Bash(x) errored</tool_use_error>",
        "Permission to use Bash with command a\nb has been denied.",
        "Claude requested permissions to use Bash, but you haven't granted it yet.",
        "Exit code 137\n[Request interrupted by user for tool use]\nhalf a line",
    ],
)
def test_refusal_is_cancelled(result):
    assert finished(result, is_error=True).status == "cancelled"


def test_output_that_quotes_a_refusal_is_a_failure():
    assert finished("Exit code 1\ngot: Sibling tool call errored", True).status == "error"


def test_exit_code_printed_by_a_successful_command_is_output():
    step = finished("Exit code 1\nexpected")
    assert (step.status, step.exit_code, step.output) == ("ok", None, "Exit code 1\nexpected")


def test_crash_code_from_windows_fits_32_bits():
    assert finished("Exit code 3221225477", is_error=True).exit_code == -1073741819


@pytest.mark.parametrize(
    ("result", "output"),
    [
        (f"built\n\n{REMINDER}\n\n{REMINDER}\n", "built"),
        (f"{REMINDER}\nis what the file says", f"{REMINDER}\nis what the file says"),
        ("built\nShell cwd was reset to /src", "built"),
        ("(Bash completed with no output)", ""),
    ],
)
def test_only_the_clients_words_are_removed(result, output):
    assert finished(result).output == output


def test_timeout_with_no_exit_code_is_unknown():
    notice = "Command did not complete in 1s and was moved to the background (ID: t1). More."
    step = finished(f"so far\n{notice}")
    assert (step.status, step.output) == ("unknown", "so far\n")
    assert finished("Command timed out after 2m", is_error=True).status == "unknown"


@pytest.mark.parametrize(
    "result",
    [
        "PreToolUse:Edit hook error: [guard.py]: Error: no",
        "PreToolUse:Bash [guard.sh] failed with blocking error: no",
        "Hook PreToolUse:Bash denied this tool",
        "Bash operation blocked by hook:\n- [guard.sh]: no",
    ],
)
def test_a_hooks_denial_is_cancelled(result):
    assert finished(result, is_error=True).status == "cancelled"


@pytest.mark.parametrize(
    ("result", "fields", "status"),
    [
        ("Error: not here", {"version": "2.1.72"}, "cancelled"),
        ("Error: not here", {"toolDenialKind": "permission-rule"}, "cancelled"),
        ("spawn /bin/zsh ENOENT", {"version": "2.1.72"}, "error"),
        ("Error: not here", {"version": "1.0.90"}, "error"),
        ("Exit code 1\nError: blocked by a hook of git's", {"version": "2.1.72"}, "error"),
        ("<tool_use_error>InputValidationError</tool_use_error>", {"version": "2.1.72"}, "error"),
    ],
)
def test_a_denial_that_is_only_its_reason(tmp_path, result, fields, status):
    transcript = ClaudeCode().call("Bash", {"command": "make"}).result(result, True, **fields)
    assert transcript.read(tmp_path).step.status == status
