"""An agent of your own that learns: its first run finds a fix, and its second is told it.

Run it with `python examples/agent.py`. It works in a temporary folder, with a store of its own.
A script stands in for the model; the commands are really run.
"""

import os
import subprocess
import tempfile
from pathlib import Path

from oncebitten import Oncebitten

TASK = "Build the release"
BUILD = "./build.sh"


def next_command(history: list[tuple[str, str]]) -> str | None:
    """Where you would call your model. `history` holds each command and what it was answered."""
    if not history:
        return BUILD
    command, reply = history[-1]
    if reply == "built\n":
        return None
    if "oncebitten:" in reply:
        return reply.split("oncebitten:")[1].split("`")[1]
    return {BUILD: "ls", "ls": "cat build.sh"}.get(command, f"sh {BUILD}")


def run_agent(folder: Path) -> None:
    lessons = Oncebitten(folder=folder, agent="builder")
    with lessons.session(TASK) as session:
        if briefing := session.brief().text:
            print(briefing)  # for the model's prompt, once an error has come often enough
        history: list[tuple[str, str]] = []
        while command := next_command(history):
            done = subprocess.run(
                ["sh", "-c", command], cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
            reply = done.stdout.decode(errors="replace")
            if hint := session.record(command, output=reply, exit_code=done.returncode):
                reply += hint.text
            history.append((command, reply))
            print(f"$ {command}\n{reply.rstrip()}")
    print(f"Done in {len(history)} commands.")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ONCEBITTEN_HOME"] = f"{scratch}/store"
        os.environ.pop("ONCEBITTEN_DATABASE_URL", None)
        project = Path(scratch, "shop")
        project.mkdir()
        (project / "build.sh").write_text("echo built\n")  # not executable
        for run in ("First run", "Second run"):
            print(f"\n== {run}")
            run_agent(project)


if __name__ == "__main__":
    main()
