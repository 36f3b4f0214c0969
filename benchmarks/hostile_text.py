"""Show that diagnosis takes time in proportion to the length of its input, however hostile.

    python benchmarks/hostile_text.py [--all]

Each text is timed at one length and at four times that length. A ratio near 4 is linear, one
near 16 is quadratic, and one near 1 means that only so much of the text is read. The worst text
of each stage is printed, or with --all every one. The status is 1 if any ratio is over 8.
"""

from __future__ import annotations

import gc
import sys
import time
from collections.abc import Callable, Sequence
from statistics import median

from oncebitten.core.shell import split
from oncebitten.core.step import Step
from oncebitten.diagnose.steps import diagnose
from oncebitten.diagnose.verdict import judge

Work = Callable[[str], object]
#: What comes first, and what is repeated after it. "№" stands for the count so far, and the
#: pieces around a "§" are repeated one after the other.
Text = tuple[str, str]

SHORT_CHARS = 10_000
GROWTH = 4
MAX_RATIO = 2 * GROWTH
#: Under this, the clock's own noise decides a ratio.
MIN_SECONDS = 0.0005


def repeated(*units: str) -> list[Text]:
    return [("", unit) for unit in units]


RUNS = repeated("an ordinary line of a log\n", *"aA1 \n\"'\\=:-/(@")
COMMANDS = [
    *RUNS,
    *repeated(*"`$;&|<>){#"),
    *((opener, "a ") for opener in ('"', "'", "`", "$'", "$(", "${", "((", "[[ ", "a ")),
    *repeated("a && ", "a || ", "a; ", "a | ", "a &\n", "tool№ x; ", "cat f№ | ", "a && b || c; "),
    *repeated("echo № && ", "echo a && ", "set -e; ", "ls a; make; ", "a >f ", "A=1 ", "a $(b) "),
    ("set -e; ", "a || "),
    ("set -e; ", "a; echo a; "),
    *repeated("( ", "$(", '"$(', "{ ", "if ", "case a in ", "(" * 30 + "a" + ")" * 30 + ";"),
    *repeated("cat <<E\nx\nE\n", "cat <<E; ", "<<E ", "a <<E | "),
    *repeated("<<E §\nsome text\nE", "a <<E; §\nE", "( §a §) ", "a | §a; "),
    *repeated("sudo ", "uv run ", "timeout 1 "),
    ("env ", "A=1 "),
    ("git ", "-C a "),
    ("make ", "a№/b "),
]
OUTPUTS = [
    *RUNS,
    *repeated("error: a\n", "error: ", "ls: №: bad\n", "bash: a№: command not found\n", "a: "),
    *repeated("Traceback (most recent call last):\n", "KeyError: 1\n", "Caused by:\n", "a.b/"),
    *repeated("--- FAIL: T\n", "FAILED a.py::t\n", "1) a\n", "a.c:1:1: error: b\n", '{"error":'),
    *repeated("\x1b[", "\x1b]", "[a] ", "1 passed\n"),
    (":" * 200 + "\nLine |\n 1 |a\n    |", " "),
    *(("error: ", unit) for unit in ("a", "/", "1.", "'", "a://", "\\")),
]


def seconds(work: Work, text: str) -> float:
    """The least processor time of three runs."""
    times = []
    gc.disable()
    for _ in range(3):
        start = time.process_time()
        work(text)
        times.append(time.process_time() - start)
    gc.enable()
    return max(min(times), MIN_SECONDS)


def written(text: Text, chars: int) -> str:
    start, unit = text
    counts = range(chars // len(unit))
    return start + "".join(piece.replace("№", str(n)) for piece in unit.split("§") for n in counts)


def report(stage: str, work: Work, texts: Sequence[Text], *, every: bool = False) -> bool:
    """Print a stage's ratios, and say whether all are linear."""
    rows = []
    for text in texts:
        short, long = (seconds(work, written(text, SHORT_CHARS * n)) for n in (1, GROWTH))
        rows.append((long / short, long, f"{text[0][:16]!r} + {text[1][:24]!r}…"))
    rows.sort(reverse=True)
    print(f"{stage}: {len(rows)} texts, median {median(row[0] for row in rows):.1f}×")
    for place, (ratio, long, label) in enumerate(rows):
        if every or not place or ratio > MAX_RATIO:
            print(f"  {label:54}{long * 1000:9.1f} ms{ratio:7.1f}×", flush=True)
    return rows[0][0] <= MAX_RATIO


def on_command(work: Callable[[Step], object]) -> Work:
    output = "a\nerror: the disk is full\n"
    return lambda text: work(Step(command=text, output=output, status="error", exit_code=1))


def on_output(work: Callable[[Step], object]) -> Work:
    command = "ls src; make 2>&1 | tail"
    return lambda text: work(Step(command=command, output=text, status="error", exit_code=1))


def main() -> None:
    stages: list[tuple[str, Work, list[Text]]] = [
        ("scanner", split, COMMANDS),
        ("verdict, by command", on_command(judge), COMMANDS),
        ("verdict, by output", on_output(judge), OUTPUTS),
        ("diagnosis, by command", on_command(diagnose), COMMANDS),
        ("diagnosis, by output", on_output(diagnose), OUTPUTS),
    ]
    linear = [report(*stage, every="--all" in sys.argv) for stage in stages]
    sys.exit(not all(linear))


if __name__ == "__main__":
    main()
