"""Time the end of a turn, hook and learner together, and `correct`, as a session or a store grows.

    python benchmarks/turn.py [--calls 200 10000] [--failures 0] [--runs 7] [--keep FOLDER]
    python benchmarks/turn.py --calls 200 --failures 1000 100000

Each stored failure has its transcript, its capture file and its fix, and every error came four
times. Everything happens in temporary homes, unless `--keep` names a folder in which the filled
stores stay. Times are medians of CPU, and the cases take turns. It needs Linux.
"""

from __future__ import annotations

import argparse
import ctypes
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

import hook

from oncebitten.core.capture import Capture
from oncebitten.core.project import identify
from oncebitten.store.captures import writer as capture_writer
from tests.support.transcripts import ClaudeCode

ONCEBITTEN = [sys.executable, "-m", "oncebitten"]
BARE = "python -c pass"
QUIET = "a quiet turn"
FIXED = "a failure and its fix"
CORRECT = "`correct`"
_PR_SET_CHILD_SUBREAPER = 36
_CALLS_PER_FAILURE, _FAILURES_PER_SESSION = 20, 4
_SOURCE = "def f(x):\n    return x + 1\n" * 60


def fail_and_fix(transcript: ClaudeCode, number: int) -> tuple[str, str]:
    """Gives the failed call's command and id."""
    command = f"python {hook.name(number)}.py"
    call_id = transcript.bash(command, hook.traceback(number), 1).call_id
    transcript.bash(f"uv run {command}", "done")
    return command, call_id


class User:
    """A home with one session under way."""

    def __init__(self, home: Path, calls: int, failures: int) -> None:
        self.project, self.file = home / "app", home / f"live-{os.urandom(4).hex()}.jsonl"
        self.environment = {"HOME": str(home), "PATH": os.defpath}
        if not home.exists():
            hook.make_project(self.project)
            self.run("install", "claude-code", "--no-learn")
            self._fill(home, failures)
        self._hook = ["/bin/sh", "-c", hook.installed_command(home)]
        began = time.time() - 3 * calls - 3600
        self.live = ClaudeCode(self.file.stem, cwd=str(self.project), at=began)
        self.live.prompt("Get the build working")
        self.failures, self._written = self.json("stats")["failures"], 0
        for number in range(calls):
            if number % _CALLS_PER_FAILURE == 0:
                self.failures += 1
                fail_and_fix(self.live, self.failures)
            self.look(number)
        self.end_turn()

    def _fill(self, home: Path, failures: int) -> None:
        project, folder = identify(str(self.project)), str(home / ".oncebitten" / "learnings")
        for first in range(0, failures, _FAILURES_PER_SESSION):
            at = time.time() - 86400 - 40 * (failures - first)
            earlier = ClaudeCode(f"earlier-session-{first}", cwd=project.root, at=at)
            for number in range(first, first + _FAILURES_PER_SESSION):
                error = number % (failures // 4)
                command, call_id = fail_and_fix(earlier, error)
                capture = Capture(
                    id=os.urandom(8).hex(),
                    captured_at=earlier.at,
                    command=command,
                    full_chain=command,
                    error=hook.traceback(error),
                    exit_code=1,
                    project=project.key,
                    project_name=project.name,
                    project_root=project.root,
                    working_dir=project.root,
                    client="claude-code",
                    session_id=earlier.session_id,
                    call_id=call_id,
                )
                capture_writer.write(folder, capture)
            earlier.write(home / "history" / f"{first}.jsonl")
        if failures:
            self.run("learn", str(home / "history"))

    def json(self, *words: str) -> Any:
        command = [*ONCEBITTEN, *words, "--json"]
        return json.loads(subprocess.check_output(command, env=self.environment, cwd=self.project))

    def correct(self, run: int) -> float:
        """The latest failure, with a text that takes the place of an earlier one."""
        (latest,) = self.json("list", "--recent", "1")
        command = [*ONCEBITTEN, "correct", latest["id"], "--correction"]
        self.cpu_ms([*command, f"Ask for `make setup-{run}`."])
        return self.cpu_ms([*command, f"Run `make setup-{run}` first."])

    def run(self, *words: str) -> None:
        hook.run_in(self.project, self.environment, *words)

    def look(self, number: int) -> None:
        self.live.bash(f"sed -n 1,80p src/part{number}.py", _SOURCE)

    def fail(self) -> None:
        """The hook captures it, as in a real session."""
        self.failures += 1
        command, call_id = fail_and_fix(self.live, self.failures)
        event = hook.event(self.project, 0, command, hook.traceback(self.failures), failed=True)
        fields = json.loads(event) | {"session_id": self.file.stem, "tool_use_id": call_id}
        self.cpu_ms(self._hook, json.dumps(fields))

    def end_turn(self) -> float:
        with self.file.open("a") as file:
            for record in self.live.records[self._written :]:
                if "model" in record["message"]:
                    record["message"]["model"] = "claude-sonnet-4-5"
                file.write(json.dumps(record) + "\n")
        self._written = len(self.live.records)
        event = {"hook_event_name": "Stop", "session_id": self.file.stem, "cwd": str(self.project)}
        return self.cpu_ms(self._hook, json.dumps(event | {"transcript_path": str(self.file)}))

    def cpu_ms(self, command: list[str], stdin: str = "") -> float:
        """Of the command, and of all that it leaves running."""
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        options = {"env": self.environment, "cwd": self.project, "input": stdin.encode()}
        subprocess.run(command, check=True, capture_output=True, **options)  # type: ignore[call-overload]
        with suppress(ChildProcessError):
            while True:
                os.wait()
        return (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) * 1000

    def check(self) -> None:
        """That no turn was fast for having lost something."""
        stats = self.json("stats")
        if (stats["failures"], stats["fixes"]) != (self.failures, self.failures):
            sys.exit(f"{self.failures} failures were made and fixed, but the store has: {stats}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, nargs="+", default=[200, 10_000])
    parser.add_argument("--failures", type=int, nargs="+", default=[0])
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--runs", type=int, default=7)
    given = parser.parse_args()
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # the learner becomes our child
    times: dict[tuple[str, int], list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        sizes = list(product(given.calls, given.failures))
        homes = (given.keep or Path(folder)).resolve()
        users = [User(homes / f"{calls}-{stored}", calls, stored) for calls, stored in sizes]
        for run in range(given.runs):
            for index, user in enumerate(users):
                times[BARE, 0].append(user.cpu_ms([sys.executable, "-c", "pass"]))
                user.look(run)
                times[QUIET, index].append(user.end_turn())
                user.fail()
                times[FIXED, index].append(user.end_turn())
                times[CORRECT, index].append(user.correct(run))
                user.end_turn()  # a changed capture file makes the next turn no quiet one
        for user in users:
            user.check()
    medians = {case: statistics.median(some) for case, some in times.items()}
    print(f"{'':24}{'calls':>8}{'stored':>8}{'CPU ms':>8}{'× bare':>8}{'× first':>9}")
    print(f"{BARE:40}{medians[BARE, 0]:8.1f}")
    for case in (QUIET, FIXED, CORRECT):
        for index, (calls, stored) in enumerate(sizes):
            cpu_ms = medians[case, index]
            ratios = f"{cpu_ms / medians[BARE, 0]:8.1f}{cpu_ms / medians[case, 0]:9.2f}"
            print(f"{case:24}{calls:8,}{stored:8,}{cpu_ms:8.1f}{ratios}")


if __name__ == "__main__":
    main()
