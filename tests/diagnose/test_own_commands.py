"""A chain that also runs oncebitten: another program's failure counts, and what we print never."""

import pytest

from oncebitten.core.step import Step
from oncebitten.diagnose.steps import diagnose
from tests.support.captures import capture

MISSING = "ModuleNotFoundError: No module named 'yaml'"
STORED = "Traceback (most recent call last):\n  File \"a.py\", line 1\nKeyError: 'stored'"


def diagnosis(command, output, exit_code=1):
    status = "error" if exit_code else "ok"
    return diagnose(Step(command=command, output=output, status=status, exit_code=exit_code))


@pytest.mark.parametrize(
    ("command", "exit_code", "position"),
    [
        ("oncebitten sync && python render.py", 1, 2),
        ("python render.py && oncebitten sync", 1, 1),
        ("python render.py && oncebitten list --json | jq .", 1, 1),
        ("uvx oncebitten learn >/dev/null; python render.py", 1, 2),
        ("python render.py; oncebitten sync", 0, 1),
        ("(oncebitten sync && python render.py)", 1, 1),
        ("if oncebitten fleet gate --agent a; then python render.py; fi", 1, 1),
        ("for f in a b; do oncebitten sync $f && python render.py; done", 1, 1),
        ('python render.py "$(oncebitten brief x)"', 1, 1),
        ("oncebitten run -- true && python render.py", 1, 2),
        ("oncebitten stats | wc -l && python render.py", 1, 2),
        ("oncebitten query yaml | grep uv; python render.py", 1, 2),
        ("python render.py 2>&1 | tail -5 && oncebitten sync", 0, 1),
        ("python render.py || oncebitten query yaml", 0, 1),
    ],
)
def test_another_programs_failure_counts(command, exit_code, position):
    found = diagnosis(command, f"Traceback (most recent call last):\n{MISSING}", exit_code)
    assert (found.problem.headline, found.position, found.program) == (MISSING, position, "python")


@pytest.mark.parametrize(
    ("command", "output", "exit_code"),
    [
        ("oncebitten show abc && make", "oncebitten: No failure or pattern has that id.", 2),
        ("make && oncebitten lst", "Usage: oncebitten [OPTIONS]\nError: no such command", 2),
        ("make && oncebitten fleet check", "critical  error: the stream is full", 3),
        ("make && oncebitten sync", "bash: line 1: oncebitten: command not found", 127),
        ("make; oncebitten sync", "error: something", 1),
        ("make && oncebitten run -- python render.py", MISSING, 1),
        ("oncebitten list --json | jq -r '.[].error'; make", MISSING, 0),
        ("oncebitten list | grep Error; make", f"          {MISSING}\ndone", 0),
        ("for n in 1 2; do oncebitten list --json | jq -r .x; done; make", MISSING, 0),
        ("oncebitten list | grep -o 'Module.*'", MISSING, 0),
    ],
)
def test_what_may_be_ours_does_not(command, output, exit_code):
    assert diagnosis(command, output, exit_code).problem is None


def test_no_stored_error_that_a_command_shows_is_taken_for_a_new_one(oncebitten):
    for _ in range(3):
        path = capture("python a.py", STORED)
    oncebitten("correct", path, "--correction", "Error: add the key")
    (pattern,) = oncebitten.json("patterns")
    commands = ["list", "query stored", "patterns", f"show {path}", f"show {pattern['id']}"]
    commands += ["brief python", "explain python --error KeyError:stored", "synthesize", "sweep"]
    for words in [*commands, *(f"{one} --json" for one in commands), "export", "doctor"]:
        shown = oncebitten(*words.split(), status=None).stdout
        for cut, text in (("", shown), (" | head -3", "\n".join(shown.split("\n")[:3]) + "\n")):
            assert not diagnosis(f"oncebitten {words}{cut}; make", f"{text}done", 0).problem, words
            found = diagnosis(f"oncebitten {words}{cut}; python render.py", text + MISSING)
            assert found.problem.headline == MISSING, words
            assert "KeyError" not in found.output, words
