"""An agent for `oncebitten dispatch`. A script stands in for the model; the commands really run.

It reads its prompt on stdin, asks for a hint when a command fails, and reports what it met.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from oncebitten import Oncebitten

#: What it tries when nobody has told it better.
GUESSES = ("./release.sh", "ls -l", "cat release.sh", "sh release.sh")
DOLLARS_A_COMMAND = 0.05


def advised(text: str) -> list[str]:
    """Only a command that it would have come to by itself: advice is no reason to run others."""
    return [command for command in GUESSES if f": {command} (" in text]


def main() -> None:
    lessons = Oncebitten(project=os.environ["ONCEBITTEN_PROJECT"])
    briefing = sys.stdin.read().rpartition("\n\nTask:")[0]
    if briefing:
        print(briefing)
    errors, turns, plan = [], 0, advised(briefing) or list(GUESSES)
    while plan:
        command, turns = plan.pop(0), turns + 1
        print(f"$ {command}")
        done = subprocess.run(["sh", "-c", command], capture_output=True, text=True)
        if done.returncode:
            print(done.stderr.strip())
            errors.append({"error": done.stderr.strip(), "command": command})
            if hint := lessons.hint(command, output=done.stderr, exit_code=done.returncode):
                print(hint.text)
                plan = advised(hint.text) or plan
    if not done.returncode:
        errors = [error | {"solution": command} for error in errors]
    report = {"cost": turns * DOLLARS_A_COMMAND, "turns": turns, "errors_encountered": errors}
    Path(os.environ["ONCEBITTEN_REPORT_FILE"]).write_text(json.dumps(report))
    sys.exit(done.returncode)


if __name__ == "__main__":
    main()
