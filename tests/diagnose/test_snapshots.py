"""Every stored output keeps its grouping, for as long as the fingerprint's version stands.

After a change to the rules, run `UPDATE_SNAPSHOTS=1 pytest tests/diagnose/test_snapshots.py` and
read the diff. If a fingerprint that was released has changed, raise the version first.
"""

import os
from pathlib import Path

import pytest

from oncebitten.diagnose.fingerprint import VERSION
from oncebitten.diagnose.problems import find_problem
from oncebitten.diagnose.rules import RULES

FOLDER = Path(__file__).parent / "snapshots"
_, *SECTIONS = (FOLDER / "outputs.txt").read_text(encoding="utf-8").split("\n@@ ")
OUTPUTS = dict((section.rstrip("\n") + "\n").split("\n", 1) for section in SECTIONS)
PROBLEMS = {name: find_problem(output, exit_code=1) for name, output in OUTPUTS.items()}


def describe(name):
    problem = PROBLEMS[name]
    facts = (problem.category, problem.cause, *problem.tags, "weak" * problem.weak)
    return (
        f"{name}\n"
        f"  headline     {problem.headline}\n"
        f"  class        {problem.error_class} {problem.extension}".rstrip()
        + f"\n  template     {problem.template}".rstrip()
        + f"\n  meaning      {' '.join(facts).strip()}\n"
        f"  fingerprint  {problem.fingerprint}\n"
    )


def test_stored_outputs_group_as_they_did():
    snapshot = FOLDER / f"v{VERSION}.txt"
    found = "\n".join(map(describe, OUTPUTS))
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot.write_text(found, encoding="utf-8")
    assert found == snapshot.read_text(encoding="utf-8")


def test_every_rule_has_a_stored_output():
    used = {problem.rule for problem in PROBLEMS.values()}
    assert {rule.name for rule in RULES} - used == set()


WRAPPERS = {
    "make": lambda text: f"./run --all\n{text}make: *** [Makefile:3: all] Error 2\n",
    "npm": lambda text: (
        f"\n> shop@1.0.0 ci\n> run\n\n{text}npm error Lifecycle script `ci` failed with error:\n"
        "npm error code 1\nnpm error command failed\n"
    ),
    "mise": lambda text: (
        "".join(f"[ci] {line}\n" for line in text.split("\n")) + "[ci] ERROR task failed"
    ),
    "noise": lambda text: (
        "WARNING the cache is cold, continuing without it\nlint: 0 errors, 4 warnings\n"
        f"fetched 12 files\n{text}finished in 0.2s\nlog saved to /var/log/run-81.log\n"
    ),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapper_changes_no_fingerprint(wrapper):
    regrouped = [
        name
        for name, problem in PROBLEMS.items()
        if not problem.weak
        and not problem.rule.startswith("tool.")
        and find_problem(WRAPPERS[wrapper](OUTPUTS[name]), program=wrapper).fingerprint
        != problem.fingerprint
    ]
    assert regrouped == []


def test_an_output_cut_anywhere_still_gives_a_headline():
    for output in OUTPUTS.values():
        step = max(7, len(output) // 12)
        for cut in range(0, len(output), step):
            assert find_problem(output[:cut]).headline
            assert find_problem(output[cut:]).headline
