"""A project with one command that fails, and a history in which it was fixed."""

import time

from tests.support.git import repository
from tests.support.transcripts import ClaudeCode

FAILING = "python3 render.py"
ERROR = "the following arguments are required: --theme"
FIX = "--theme dark"
TASK = "Please render the catalogue."
_SCRIPT = """
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--theme", required=True)
print("rendered in", parser.parse_args().theme)
"""


def make(folder):
    folder.mkdir(exist_ok=True)
    (folder / "render.py").write_text(_SCRIPT)
    return repository(folder)


def teach(oncebitten, project):
    """Five sessions of the last day, which is enough for the lesson to be briefed."""
    output = f"usage: render.py [-h] --theme THEME\nrender.py: error: {ERROR}"
    for number in range(5):
        started = time.time() - 3600 * (number + 2)
        session = ClaudeCode(f"past-{number}", cwd=str(project), at=started)
        session.bash(FAILING, output, 2).bash(f"{FAILING} {FIX}", "rendered in dark")
        session.write(project.parent / "history" / f"{number}.jsonl")
    oncebitten("learn", project.parent / "history")
