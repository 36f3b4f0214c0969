"""The JSON that scripts rely on: each field's name, and the value that it must have."""

import re
from unittest.mock import ANY

import pytest

from tests.support.stories import ERROR, FAILING, session, write_history


class Like:
    def __init__(self, pattern):
        self.pattern = pattern

    def __eq__(self, other):
        return isinstance(other, str) and bool(re.fullmatch(self.pattern, other))

    def __repr__(self):
        return f"Like({self.pattern!r})"


ID = Like("[0-9a-f]+")
FINGERPRINT = Like("sha256:[0-9a-f]{64}")
ADVICE = Like(".*uv run.*")


def assert_has(found, **fields):
    assert {name: found[name] for name in fields} == fields


def test_learn_counts_what_was_new(oncebitten, history):
    (history / "empty.jsonl").touch()
    skipped = [{"path": str(history / "empty.jsonl"), "reason": "empty"}]
    first, second = (oncebitten.json("learn", history) for _ in range(2))
    assert_has(first, sessions=4, calls=6, failures=4, fixes=2, skipped=skipped)
    assert_has(second, sessions=0, calls=0, failures=0, fixes=0)


def test_pattern(learned):
    (pattern,) = learned.json("patterns", "--project", "app", "--as-of", "2026-03-03T09:30:00Z")
    assert_has(
        pattern,
        id=ID,
        fingerprint=FINGERPRINT,
        symptom=ERROR,
        solution=ADVICE,
        category="runtime:import",
        tags=[*pattern["tags"][:-1], "scope:agent:claude-code"],
        status="active",
        confidence=pytest.approx(0.12 + 0.2 + 0.04 + 0.2 * 2 / 3, abs=1e-3),
        occurrences=3,
        agents=["claude-code"],
        resolution_rate=pytest.approx(2 / 3, abs=1e-3),
        priority=3,
        first_seen="2026-03-01T09:00:01Z",
        last_seen="2026-03-03T09:00:01Z",
        windows={"hot": 1, "warm": 1, "cold": 3},
        incident=False,
    )
    assert_has(learned.json("show", pattern["id"][:8]), id=pattern["id"], solution=ADVICE)


def test_failure_is_the_same_in_list_query_and_show(oncebitten, tmp_path):
    chain = f"mkdir -p out && {FAILING}"
    one = session().bash(chain, ERROR, 1).bash(f"mkdir -p out && uv run {FAILING}", "done")
    oncebitten("learn", write_history(tmp_path, one))
    (failure,) = oncebitten.json("list", "--all")
    assert_has(
        failure,
        id=ID,
        command=FAILING,
        full_chain=chain,
        failed_at=2,
        error=ERROR,
        exit_code=1,
        fingerprint=FINGERPRINT,
        correction=ADVICE,
        source="project",
        captured_at="2026-03-01T09:00:01Z",
        path=str(tmp_path / f"{one.session_id}.jsonl"),
    )
    assert oncebitten.json("query", "yaml", "--all") == [failure]
    assert_has(oncebitten.json("show", failure["id"][:8]), **failure)


def test_explained_lines(oncebitten):
    failure, success = oncebitten.jsonl(
        "explain",
        stdin=f'{{"id": 7, "command": "true; {FAILING}", "output": "{ERROR}", "exit_code": 1}}\n'
        '{"id": "b", "command": "ls", "output": "tools", "exit_code": 0}\n',
    )
    assert_has(
        failure,
        id=7,
        failure=True,
        command=f"true; {FAILING}",
        output=ERROR,
        failed_command=FAILING,
        position=2,
        headline=ERROR,
        fingerprint=FINGERPRINT,
        category="runtime:import",
        tags=ANY,
    )
    assert_has(success, id="b", failure=False, command="ls", output="tools", fingerprint=None)
    assert success.keys() == failure.keys()


def test_replayed_lines(oncebitten, history):
    rows = oncebitten.jsonl("replay", history, "--project", "shop")
    fix_id = "call-session-of-the-day-1-3"
    assert_has(
        rows[1],
        path=str(history / "session-of-the-day-1.jsonl"),
        session_id="session-of-the-day-1",
        call_id="call-session-of-the-day-1-1",
        fingerprint=FINGERPRINT,
        category="runtime:import",
        masked=False,
        hint=ADVICE,
        briefed=False,
        fix_call_ids=[fix_id],
        verify_call_id=fix_id,
        reusable=True,
    )
    assert_has(rows[3], hint=None, fix_call_ids=[], verify_call_id=None, reusable=False)
    assert oncebitten.json("replay", history, "--project", "shop") == rows
