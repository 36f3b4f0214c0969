import pytest

from oncebitten.clients.gemini_cli import events

ECHO = "Command: a\nb\nDirectory: (root)\n"
UNUSED = "Signal: (none)\nBackground PIDs: (none)\nProcess Group PGID: 7"


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        (
            "<untrusted_context>\nOutput: no\nExit Code: 1\nProcess Group PGID: 7\n"
            "</untrusted_context>\n\n<hook_context>A hint</hook_context>",
            ("error", 1, "no"),
        ),
        ("Output: Exit Code: 1\nend\nProcess Group PGID: 7", ("ok", 0, "Exit Code: 1\nend")),
        ("Output: (empty)\nSignal: 9\nProcess Group PGID: 7", ("error", 137, "")),
        (f"{ECHO}Output: no\nError: (none)\nExit Code: 2\n{UNUSED}", ("error", 2, "no")),
        (
            f"{ECHO}Stdout: (empty)\nStderr: no\nError: (none)\nExit Code: 2\n{UNUSED}",
            ("error", 2, "no"),
        ),
        (f"{ECHO}Output: up\nError: (none)\nExit Code: (none)\n{UNUSED}", ("unknown", None, "up")),
        ("Command moved to background (PID: 7). Output hidden.", ("unknown", None, "")),
        ("Command was cancelled by user", ("cancelled", None, "Command was cancelled by user")),
        ("A form not seen before", ("unknown", None, "A form not seen before")),
    ],
)
def test_shell_report_is_taken_apart(result, outcome):
    step = events.start_call("run_shell_command", {"command": "make"}, "")
    events.finish_call(step, result, is_error=False)
    assert (step.status, step.exit_code, step.output) == outcome
