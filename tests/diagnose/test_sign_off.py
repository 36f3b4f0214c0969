import pytest

from oncebitten.diagnose.verdict import judge
from tests.support.sessions import sh


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("acme sync", "Could not locate Acmefile"),
        ("acme sync", "acme: the seat count is wrong"),
        ("acme sync", "Acme couldn't read its settings.\n\nhttps://example.com/help"),
        ("acme sync", "Total in 9 ms\nERROR the site has two home pages"),
        ("acme sync", "abort: the lease has run out"),
        ("acme sync", "Connecting to the broker... failed: Connection refused."),
        ("acme run job.ac", "job.ac:12: the loop has no end"),
        ("acme run job.ac", "Odd number of seats, cannot pair at job.ac line 3."),
        ("yq . pod.yaml", "Error: bad file 'pod.yaml': yaml: line 2: mapping values"),
    ],
)
def test_an_unknown_tool_that_gives_up_behind_a_pipe_has_failed(command, output):
    assert judge(sh(f"{command} 2>&1 | tail", output)()).masked


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("acme sync | tail", "Could not reach the mirror\nDone in 3s"),
        ("acme sync | tail", "Settings not found, using defaults"),
        ("acme sync | tail", "warning: could not set the locale"),
        ("acme sync | tail", "acme: 3 files copied"),
        ("acme sync | tail -99", "a row\n" * 30 + "Invalid rows are listed above"),
        ("acme sync | grep -i seat", "Could not book a seat"),
        ("acme --help | tail", "Invalid names are skipped"),
        ("acme sync; cat notes.txt", "Could not book a seat"),
        ("acme has seats || echo 'seats not found'", "seats not found"),
        (
            "git commit -m 'Say when a seat is not found' | tail",
            "[a 1] Say when a seat is not found",
        ),
        ("yq .last pod.yaml | head", "Error: the image is gone"),
    ],
)
def test_a_complaint_that_was_got_over_or_only_shown_is_no_failure(command, output):
    assert not judge(sh(command, output)()).failed
