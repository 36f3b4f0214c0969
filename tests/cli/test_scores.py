import json
import shlex
import subprocess
import sys

from tests.support.command import PROGRAM
from tests.support.shared import shared

MARKS = {
    "grouping_f1": 0.85,
    "secrets_removed": 0.95,
    "repeats_served": 0.45,
    "lookalikes_silent": 0.85,
}


def test_command_meets_the_marks_on_labelled_data():
    shared("history/sessions.tar.xz")
    score = [sys.executable, shared("yardsticks/score.py"), "all", "--command", shlex.join(PROGRAM)]
    scores = json.loads(subprocess.check_output(score))
    assert {name: scores[name] for name, mark in MARKS.items() if scores[name] < mark} == {}
