"""Time the hook through the command line that `install` wrote, beside a bare interpreter.

    python benchmarks/hook.py [--captures 10000] [--patterns 1000] [--runs 150]

Everything happens in a temporary home. The cases take turns, so they share the machine's noise.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from oncebitten import config
from oncebitten.clients.claude_code.settings import before_event
from oncebitten.config.origin import Origin
from oncebitten.core.project import identify
from oncebitten.core.step import STOPPED, Step
from oncebitten.ingest.captures.live import capture_failure

sys.path.append(str(Path(__file__).resolve().parents[1]))

from tests.support.transcripts import ClaudeCode

LOG_LINE = "compiling src/module.py: 120 lines, 4 warnings suppressed\n"
GREEN = "tests/test_cart.py ........\n" * 9 + "72 passed in 1.31s"
#: Enough for each pattern to be briefed. All share the task's words, which is the worst case.
SESSIONS_PER_PATTERN = 5
RULES, SHARED_FILES = 10, 50
#: By how a case's name starts. For the rest, the hook must print nothing.
REPLIES = dict.fromkeys(("failure", "first", "compaction"), "pip install") | {
    "guard, stopped": STOPPED
}
PASSING = "cd src && pytest -q 2>&1 | tail -n 20"
TASK = "Make python main.py start again, then tidy the imports of the cart module."


def name(number: int) -> str:
    return "lib" + "".join("abcdefghij"[int(digit)] for digit in str(number))


def traceback(number: int) -> str:
    return (
        'Traceback (most recent call last):\n  File "/src/app/main.py", line 2, in <module>\n'
        f"    import {name(number)}\nModuleNotFoundError: No module named '{name(number)}'"
    )


def snapshot_mb(home: Path) -> float:
    return (home / ".oncebitten" / "snapshot").stat().st_size / 1e6


def make_project(project: Path) -> None:
    subprocess.run(["git", "init", "-q", project], check=True)
    remote = ["git", "-C", project, "remote", "add", "origin", "https://example.com/shop/app.git"]
    subprocess.run(remote, check=True)


def run_in(project: Path, environment: dict[str, str], *words: str) -> None:
    command = [sys.executable, "-m", "oncebitten", *words]
    subprocess.run(command, env=environment, cwd=project, check=True, capture_output=True)


def fill(project: Path, environment: dict[str, str], captures: int, patterns: int) -> str:
    """Store that much, install the hook, and give the command line that was written."""
    oncebitten = partial(run_in, project, environment)
    home = Path(environment["HOME"])
    store = str(home / ".oncebitten")
    origin = Origin(identify(str(project)), config.load(str(project), store), store)
    for number in range(captures):
        step = Step(command="python main.py", output=traceback(number % patterns), status="error")
        capture_failure(step, origin, time.time() - number)
    for run in range(patterns * SESSIONS_PER_PATTERN):
        number = run % patterns
        session = ClaudeCode(f"s{run}", cwd=str(project), at=time.time() - 7200 - run)
        command = f"python main.py {name(number)}"
        session.bash(command, traceback(number), 1).bash(f"pip install {name(number)}")
        session.bash(command, "ok").write(home / "history" / f"{run}.jsonl")
    oncebitten("learn", str(home / "history"))
    for number in range(RULES):
        oncebitten("rule", "add", f"npm install {name(number)}*", "--say", "Use pnpm.")
    oncebitten("install", "claude-code", "--guard", "--no-learn")
    return installed_command(home)


def share(project: Path, environment: dict[str, str]) -> None:
    """Give a project a team's lessons and rules, and trust them."""
    make_project(project)
    folder = project / ".oncebitten" / "lessons"
    folder.mkdir(parents=True)
    for number in range(SHARED_FILES):
        tool = name(number)
        rule = f'pattern = "npm install {tool}*"\nsay = "Use pnpm."\n'
        lesson = (
            f'when = "`{tool}` is not on PATH."\nfix = "Run it as `uv run {tool}`."\n'
            f'error = "{tool}: command not found"\nprogram = "{tool}"\n[stop]\nruns = "{tool}"\n'
        )
        (folder / f"{tool}.toml").write_text(rule if number < RULES else lesson)
    run_in(project, environment, "trust", "--yes")


def installed_command(home: Path) -> str:
    hooks = json.loads((home / ".claude" / "settings.json").read_text())["hooks"]
    return str(hooks["PostToolUseFailure"][0]["hooks"][0]["command"])


def event(project: Path, run: int, command: str, output: str, *, failed: bool) -> bytes:
    result = (
        {"error": f"Exit code 1\n{output}"} if failed else {"tool_response": {"stdout": output}}
    )
    fields = {
        "hook_event_name": "PostToolUseFailure" if failed else "PostToolUse",
        "session_id": f"run-{run}-{len(output)}-{len(command)}",
        "cwd": str(project),
        "tool_name": "Bash",
        "tool_input": {"command": command},
    }
    return json.dumps(fields | result).encode()


def before(project: Path, run: int, command: str) -> bytes:
    return json.dumps(before_event(command, str(project)) | {"session_id": f"g{run}"}).encode()


def prompt(project: Path, session_id: str, text: str) -> bytes:
    fields = {"session_id": session_id, "cwd": str(project), "prompt": text}
    return json.dumps({"hook_event_name": "UserPromptSubmit", **fields}).encode()


def compaction(project: Path, session_id: str) -> bytes:
    fields = {"session_id": session_id, "cwd": str(project), "source": "compact"}
    return json.dumps({"hook_event_name": "SessionStart", **fields}).encode()


class Measured(NamedTuple):
    """The times are the shell's and its children's too."""

    cpu_ms: float
    wall_ms: float
    peak_mb: float
    printed: bytes


def measure(
    command: list[str], stdin: Path, environment: dict[str, str], folder: Path | None = None
) -> Measured:
    with stdin.open("rb") as file:
        started = time.perf_counter()
        with subprocess.Popen(
            command,
            stdin=file,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            cwd=folder,
        ) as process:
            assert process.stdout
            printed = process.stdout.read()
            usage = os.wait4(process.pid, 0)[2]
            wall_s = time.perf_counter() - started
    cpu_s = usage.ru_utime + usage.ru_stime
    return Measured(1000 * cpu_s, 1000 * wall_s, usage.ru_maxrss / 1024, printed)


def report(home: Path, captures: int, patterns: int, runs: int) -> None:
    project = home / "app"
    make_project(project)
    environment = {"HOME": str(home), "PATH": os.defpath}
    hook = ["/bin/sh", "-c", fill(project, environment, captures, patterns)]
    team = home / "team"
    share(team, environment)
    long_log = LOG_LINE * (10**6 // len(LOG_LINE))
    cases: dict[str, Callable[[int], bytes]] = {
        "python -c pass": lambda n: b"",
        "success": lambda n: event(project, n, "pytest", GREEN, failed=False),
        "success, piped": lambda n: event(project, n, "pytest 2>&1 | tail", GREEN, failed=False),
        "guard, empty store": lambda n: before(project, n, PASSING),
        "guard, passing": lambda n: before(project, n, PASSING),
        "guard, shared": lambda n: before(team, n, PASSING),
        "guard, stopped": lambda n: before(project, n, f"npm install {name(0)}"),
        "failure": lambda n: event(
            project, n, "python main.py", traceback(n % patterns), failed=True
        ),
        "failure, masked": lambda n: event(
            project, n, "python main.py | tail", traceback(0), failed=False
        ),
        "failure, 1 MB": lambda n: event(
            project, n, "python main.py", long_log + traceback(0), failed=True
        ),
        "first prompt": lambda n: prompt(project, f"short-{n}", TASK),
        "first prompt, 1 MB": lambda n: prompt(project, f"long-{n}", f"{TASK}\n{long_log}"),
        "later prompt": lambda n: prompt(project, f"short-{n}", TASK),
        "later prompt, 1 MB": lambda n: prompt(project, f"long-{n}", f"{TASK}\n{long_log}"),
        "compaction": lambda n: compaction(project, f"short-{n}"),
    }
    times: dict[str, list[tuple[float, float]]] = {case: [] for case in cases}
    for run in range(runs):
        for case, make in cases.items():
            (home / "event").write_bytes(make(run))
            command = [sys.executable, "-c", "pass"] if case.startswith("python") else hook
            store = {"ONCEBITTEN_HOME": str(home / "empty")} if "empty" in case else {}
            cpu_ms, wall_ms, _, printed = measure(command, home / "event", environment | store)
            wanted = next((said for start, said in REPLIES.items() if case.startswith(start)), "")
            if (wanted.encode() not in printed) if wanted else printed:
                sys.exit(f"{case}: the hook's reply was wrong: {printed!r}")
            times[case].append((cpu_ms, wall_ms))
    bare_ms = statistics.median(cpu for cpu, _ in times["python -c pass"])
    stored = (
        f"{captures:,} captures, {patterns:,} patterns, a snapshot of {snapshot_mb(home):.1f} MB"
    )
    print(f"{stored}; {runs} runs; Python {sys.version[:6]}")
    print(f"{'':20}{'CPU ms':>8}{'× bare':>8}{'wall p95 ms':>13}")
    for case, found in times.items():
        cpu_ms = statistics.median(cpu for cpu, _ in found)
        p95_ms = statistics.quantiles([wall for _, wall in found], n=20)[-1]
        print(f"{case:20}{cpu_ms:8.1f}{cpu_ms / bare_ms:8.2f}{p95_ms:13.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for option, default in (("--captures", 10_000), ("--patterns", 1000), ("--runs", 150)):
        parser.add_argument(option, type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        report(Path(scratch).resolve(), options.captures, options.patterns, options.runs)


if __name__ == "__main__":
    main()
