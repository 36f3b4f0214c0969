import json

import pytest

from oncebitten.core.session import ReportedError
from oncebitten.ingest.reports.fields import parse

REFUSED = "Error: connect ECONNREFUSED 127.0.0.1:6381"


def read(entry):
    return parse(f"---\nerrors_encountered: {json.dumps([entry])}\n---\n").errors


def listed(text):
    return parse(f"## Errors encountered\n\n{text}\n").errors


@pytest.mark.parametrize(
    "text",
    [
        "No errors were encountered during this task.",
        "Nothing notable",
        "There were no significant issues.",
        "I did not encounter any errors",
        "None of note",
        "Nothing to report. The build is green.",
        "Everything went smoothly",
        "All tests passed.",
    ],
)
def test_saying_that_all_went_well_is_no_error(text):
    assert read(text) == listed(text) == listed(f"- {text}") == []


@pytest.mark.parametrize(
    "text",
    [
        "No tests found",
        "No error handler is registered",
        "Nothing to commit, working tree clean",
        "None of the tests passed",
        "No errors were reported but the build hung",
        "Unexpected error",
        "! [rejected] main -> main (fetch first)",
        "! [rejected] update -> update (fetch first)",
        "expected fn(u8) -> String, found u8",
        "The name could not be resolved by the server",
        "2 problems can be fixed with the --fix option",
        "pre-commit fix: hook failed",
        "error: lock is stale\nFix: delete it",
    ],
)
def test_an_error_that_looks_like_more_is_kept_whole(text):
    assert read(text) == [ReportedError(text)]


@pytest.mark.parametrize(
    "rest",
    [
        " — fixed by starting redis",
        " -> starting redis",
        " → starting redis",
        " -> fixed by starting redis",
        " Fix: starting redis",
        " - fix: starting redis",
        ". Resolved by starting redis",
        ". Solution: starting redis",
        " (fixed by starting redis)",
        ", which I fixed by starting redis",
        " was fixed by starting redis",
    ],
)
def test_a_fix_after_the_error_is_its_solution(rest):
    expected = [ReportedError(REFUSED, "", "starting redis")]
    assert read(REFUSED + rest) == listed(f"- {REFUSED}{rest}") == expected
    assert listed(f"- `{REFUSED}`{rest}") == expected
    assert parse(f"---\nerrors_encountered:\n  - {REFUSED}{rest}\n---\n").errors == expected


@pytest.mark.parametrize("rest", [" (unresolved)", " -> restarted redis but it did not help"])
def test_a_failure_after_the_error_is_dropped(rest):
    assert read(REFUSED + rest) == [ReportedError(REFUSED)]


@pytest.mark.parametrize("output", ["lock is stale. Fix: delete it", "boom\nFixed by running x"])
def test_a_tools_own_advice_is_no_solution(output):
    assert read({"error": output, "command": "make"}) == [ReportedError(output, "make")]


@pytest.mark.parametrize(
    "text",
    [
        "Tried reinstalling but it did not help",
        "Still failing after retry",
        "Reinstalled, no luck",
        "Restarted redis; the error persists. Probably the network.",
        "Pinned it to 1.2, which didn’t work",
        "Tried npm ci, cleared the cache",
        "Cleared the cache, same error",
        "Nothing I tried helped",
        "Not resolved yet, needs a human",
        "Could not reproduce",
        "Escalated to ops",
        "Fixed",
    ],
)
def test_a_statement_of_failure_is_no_solution(text):
    assert read({"error": "boom", "solution": text}) == [ReportedError("boom")]


@pytest.mark.parametrize(
    "text",
    [
        "Reinstalling did not help; pinned it to 1.2",
        "npm install didn't work, so I used npm ci",
        "Tried npm ci and it worked",
        "Still failing until I cleared the cache",
        "Used pnpm because npm did not work",
        "Use -E; -P does not work on macOS",
        "Fixed the test that was still failing",
        "Could not find the binary, so installed ripgrep",
        "Try npm ci",
        "Retried",
    ],
)
def test_a_fix_that_mentions_a_failure_is_one(text):
    assert read({"error": "boom", "solution": text}) == [ReportedError("boom", "", text)]


@pytest.mark.parametrize(
    ("mark", "solution"),
    [
        ("resolved: false", ""),
        ("Fixed: No", ""),
        ("status: unresolved", ""),
        ("resolved: true", "uv sync"),
        ("status: 500", "uv sync"),
    ],
)
def test_a_solution_marked_as_not_resolved_is_left_out_with_a_warning(mark, solution):
    found = parse(f"---\nerrors:\n  - error: boom\n    solution: uv sync\n    {mark}\n---\n")
    assert found.errors == [ReportedError("boom", "", solution)]
    warning = "entry 1 of errors_encountered has a solution but is marked as not resolved"
    assert any(one.startswith(warning) for one in found.warnings) == (not solution)


def test_markdown_may_mark_it_too():
    assert listed("- boom\n  - Fix: uv sync\n  - Resolved: no") == [ReportedError("boom")]
    assert listed("- boom\n  - Resolved: yes, ran uv sync")[0].solution == "ran uv sync"
