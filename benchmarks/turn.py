"""Time the end of a turn, hook and learner together, after few calls and after many.

    python benchmarks/turn.py [--calls 200 10000] [--failures 0] [--runs 7]

With `--failures`, the store of the last size has so many from earlier sessions. Everything happens
in temporary homes. Times are medians of CPU, and the cases take turns. It needs Linux.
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
from pathlib import Path

import hook

from tests.support.transcripts import ClaudeCode

BARE = "python -c pass"
QUIET = "a quiet turn"
FIXED = "a failure and its fix"
_PR_SET_CHILD_SUBREAPER = 36
_CALLS_PER_FAILURE, _FAILURES_PER_SESSION = 20, 20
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
        self.project, self.file = home / "app", home / "live.jsonl"
        self.environment = {"HOME": str(home), "PATH": os.defpath}
        hook.make_project(self.project)
        self.run("install", "claude-code", "--no-learn")
        self._hook = ["/bin/sh", "-c", hook.installed_command(home)]
        for first in range(0, failures, _FAILURES_PER_SESSION):
            earlier = ClaudeCode(f"s{first}", cwd=str(self.project), at=time.time() - 86400 - first)
            for number in range(first, first + _FAILURES_PER_SESSION):
                fail_and_fix(earlier, number % (failures // 4))
            earlier.write(home / "history" / f"{first}.jsonl")
        if failures:
            self.run("learn", str(home / "history"))
        self.live = ClaudeCode("live", cwd=str(self.project), at=time.time() - 3 * calls - 3600)
        self.live.prompt("Get the build working")
        self.failures, self._written = failures, 0
        for number in range(calls):
            if number % _CALLS_PER_FAILURE == 0:
                self.failures += 1
                fail_and_fix(self.live, self.failures)
            self.look(number)
        self.end_turn()

    def run(self, *words: str) -> None:
        hook.run_in(self.project, self.environment, *words)

    def look(self, number: int) -> None:
        self.live.bash(f"sed -n 1,80p src/part{number}.py", _SOURCE)

    def fail(self) -> None:
        """The hook captures it, as in a real session."""
        self.failures += 1
        command, call_id = fail_and_fix(self.live, self.failures)
        event = hook.event(self.project, 0, command, hook.traceback(self.failures), failed=True)
        fields = json.loads(event) | {"session_id": "live", "tool_use_id": call_id}
        self.cpu_ms(self._hook, json.dumps(fields))

    def end_turn(self) -> float:
        with self.file.open("a") as file:
            for record in self.live.records[self._written :]:
                if "model" in record["message"]:
                    record["message"]["model"] = "claude-sonnet-4-5"
                file.write(json.dumps(record) + "\n")
        self._written = len(self.live.records)
        event = {"hook_event_name": "Stop", "session_id": "live", "cwd": str(self.project)}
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
        command = [sys.executable, "-m", "oncebitten", "stats", "--json"]
        stats = json.loads(subprocess.check_output(command, env=self.environment, cwd=self.project))
        if (stats["failures"], stats["fixes"]) != (self.failures, self.failures):
            sys.exit(f"{self.failures} failures were made and fixed, but the store has: {stats}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, nargs="+", default=[200, 10_000])
    parser.add_argument("--failures", type=int, default=0)
    parser.add_argument("--runs", type=int, default=7)
    given = parser.parse_args()
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # the learner becomes our child
    times: dict[tuple[str, int], list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        stored = [0] * (len(given.calls) - 1) + [given.failures]
        users = [
            User(Path(folder, str(index)), *size)
            for index, size in enumerate(zip(given.calls, stored, strict=True))
        ]
        for run in range(given.runs):
            for index, user in enumerate(users):
                times[BARE, 0].append(user.cpu_ms([sys.executable, "-c", "pass"]))
                user.look(run)
                times[QUIET, index].append(user.end_turn())
                user.fail()
                times[FIXED, index].append(user.end_turn())
        for user in users:
            user.check()
    medians = {case: statistics.median(some) for case, some in times.items()}
    print(f"{'':24}{'calls':>8}{'stored':>8}{'CPU ms':>8}{'× bare':>8}{'× first':>9}")
    print(f"{BARE:40}{medians[BARE, 0]:8.1f}")
    for case in (QUIET, FIXED):
        for index, calls in enumerate(given.calls):
            cpu_ms = medians[case, index]
            ratios = f"{cpu_ms / medians[BARE, 0]:8.1f}{cpu_ms / medians[case, 0]:9.2f}"
            print(f"{case:24}{calls:8,}{stored[index]:8,}{cpu_ms:8.1f}{ratios}")


if __name__ == "__main__":
    main()
