"""With sharing.approved_only, agents get only what a person approved, wrote or committed."""

import pytest

from oncebitten import Oncebitten
from oncebitten.mcp.tools import Tools
from tests.support.team import LESSONS, PYTEST, RENDER, team_of

GLOB = "grep -r --include=*.py name .", "zsh: no matches found: --include=*.py"
OTHER_GLOB = "find . -name *.rs", "(eval):1: no matches found: *.rs"


@pytest.fixture
def alice(tmp_path, hook_program):
    (alice,) = team_of(tmp_path, hook_program, "alice")
    alice.write(alice.home / ".oncebitten/config.toml", "[sharing]\napproved_only = true\n")
    alice.learn(PYTEST, "uv run pytest -q")
    return alice


def told_everywhere(person, session):
    """Whether each way of asking gives the fix."""
    hook, (command, output) = person.hook, PYTEST
    with person.at_work() as run:
        tools = Tools(None, lambda: 0, print)
        said = (
            hook.hint(hook.failure(*PYTEST, session_id=session)),
            run("capture", command, "--error", output, "--exit-code", 127).output,
            tools.look_up_error(command, output),
            tools.search_lessons("pytest"),
            Oncebitten().hint(command, output=output, exit_code=127),
            run.json("list")[0]["correction"],
        )
    return {"uv run pytest" in str(one) for one in said}


def test_harmless_fix_waits_for_approval_which_outlasts_later_sessions(alice):
    assert told_everywhere(alice, "first") == {False}
    assert "approved_only" in alice.json("explain", PYTEST[0], "--error", PYTEST[1])["why"]
    pattern = alice.json("patterns")[0]["id"]
    alice("approve", pattern, "--yes")
    for name in "abc":
        alice.learn((f"pytest tests/{name}.py", PYTEST[1]), f"uv run pytest tests/{name}.py")
    assert told_everywhere(alice, "second") == {True}
    assert alice.json("review") == []
    alice("approve", pattern, "--revoke")
    assert not alice.hint(*PYTEST)


def test_briefings_and_stops_wait_for_approval_too(alice):
    alice.learn(PYTEST, "uv run pytest -q", times=5)
    alice.learn(GLOB, "grep -r --include='*.py' name .", times=5)
    assert alice.briefing() + alice.stop(PYTEST[0]) + alice.stop(GLOB[0]) == ""
    for pattern in alice.json("patterns"):
        alice("approve", pattern["id"], "--yes")
    briefing = alice.briefing()
    assert ("uv run pytest" in briefing, "zsh" in briefing) == (True, True)
    assert alice.stop(PYTEST[0])
    assert alice.stop(GLOB[0])


def test_approval_is_of_one_fix_and_not_of_its_error(alice):
    alice("approve", alice.json("patterns")[0]["id"], "--yes")
    alice.learn(PYTEST, "poetry run pytest -q", times=3)
    assert "poetry" not in alice.hint(*PYTEST)


def test_known_cause_is_approved_in_all_its_wordings(alice):
    alice.learn(GLOB, "grep -r --include='*.py' name .")
    assert not alice.hint(*GLOB)
    stored = alice.json("capture", OTHER_GLOB[0], "--error", OTHER_GLOB[1], "--exit-code", 1)
    assert alice.json("approve", stored["id"], "--yes")["served"]
    alice.learn(RENDER, f"uv run {RENDER[0]}")
    assert "zsh" in alice.hint(*GLOB)
    assert "zsh" in alice.hint(*OTHER_GLOB)
    alice("approve", stored["id"], "--revoke")
    assert not alice.hint(*GLOB)


def test_what_a_person_wrote_or_committed_is_served_and_an_agents_note_is_not(alice):
    stored = alice.json("capture", RENDER[0], "--error", RENDER[1], "--exit-code", 1)
    alice("correct", stored["id"], "--correction", "Run `make env` first.", "--by-agent")
    assert not alice.hint(*RENDER)
    alice("correct", stored["id"], "--correction", "Run `make venv` first.")
    alice.write(f"{LESSONS}/tests.toml", 'command = "pytest*"\nfix = "Run `make test`."')
    alice("trust")
    assert ("make venv" in alice.hint(*RENDER), "make test" in alice.hint(*PYTEST)) == (True, True)


def test_published_files_have_only_approved_fixes(alice):
    alice("init")
    alice.learn(PYTEST, "uv run pytest -q", times=9)
    alice("synthesize")
    assert not any("uv run" in path.read_text() for path in alice.root.rglob("*.md"))
    alice("approve", alice.json("patterns")[0]["id"], "--yes")
    alice("synthesize")
    assert "uv run pytest" in (alice.root / "LEARNINGS.md").read_text()
