import json

from tests.support.stories import ERROR, FAILING


def test_known_error_gets_its_hint_and_the_reason(learned):
    shown = learned("explain", FAILING, "--error", "-", "--project", "app", stdin=ERROR).stdout
    hint, why = shown.partition("\nHint ")[2].splitlines()[:2]
    assert "uv run" in hint
    assert why.startswith("Why")


def test_other_error_gets_no_hint(learned):
    assert (
        learned.json("explain", FAILING, "--error", "KeyError: 'a'", "--project", "app")["hint"]
        is None
    )


def test_search_that_found_nothing_is_no_failure(oncebitten):
    assert "A failure?   no: " in oncebitten("explain", "grep -r needle .").stdout


def test_bad_lines_are_named_and_the_rest_explained(oncebitten):
    lines = [
        b'\xef\xbb\xbf{"id": 1, "command": "ls", "exit_code": 0}\r',
        b"{oops",
        b"",
        b'{"id": 4, "command": "ls", "exit_code": "one"}',
        b'{"id": NaN, "command": "ls"}',
        b'{"id": 6, "command": "cat \xff \\ud83c", "output": null}',
    ]
    result = oncebitten("explain", "--jsonl", stdin=b"\n".join(lines), status=2)
    assert [json.loads(line)["id"] for line in result.stdout.splitlines()] == [1, 6]
    assert "line 2 of stdin: it is not valid JSON" in result.stderr
    assert "line 4 of stdin: exit_code is not an integer" in result.stderr
