"""Time indexing, `list`, `query` and the hook among many captures, as ratios in one run.

    python benchmarks/scale.py [--captures 10000 100000] [--runs 11] [--keep FOLDER]

Everything happens in temporary homes, unless `--keep` names a folder in which they stay, to be used
again. Times are of CPU, a command's children's included. The cases take turns.
"""

from __future__ import annotations

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import hook
from scale_data import RARE_WORD, write_captures

from oncebitten.core.project import identify

ONCEBITTEN = [sys.executable, "-m", "oncebitten"]
BARE = "python -c pass"
STARTS = {
    "--help": ["--help"],
    "list": ["list"],
    "list --json": ["list", "--json", "--recent", "10"],
}
#: Each search, and whether it finds anything.
QUERIES = {
    "rare word": ([RARE_WORD], True),
    "common word": (["error"], True),
    "common, in output": (["deprecated"], True),
    "two words": (["git", "push"], True),
    "synonyms": (["missing", "module"], True),
    "synonyms, all common": (["file", "not", "found"], True),
    "synonyms, no match": (["out", "of", "memory"], False),
    "no match": (["xylophone"], False),
    "two letters": (["go"], True),
    "two letters, no match": (["zq"], False),
    "--exact": (["--exact", "can't find hook"], True),
    "--exact, no match": (["--exact", "module not found"], False),
    "Cyrillic": (["ошибка"], True),
}


class Store:
    """A home with one project, and its captures."""

    def __init__(self, home: Path, captures: int) -> None:
        self.home, self.captures, self.project = home, captures, home / "app"
        self.folder = self.project / ".oncebitten" / "learnings"
        # As when it is installed, modules are compiled once.
        self.environment = {"HOME": str(home), "PATH": os.defpath}
        self.environment["PYTHONPYCACHEPREFIX"] = str(home.parent / "compiled")

    def prepare(self) -> None:
        hook.make_project(self.project)
        self.run([*ONCEBITTEN, "init"])
        self.run([*ONCEBITTEN, "install", "claude-code", "--no-learn"])

    def fill(self) -> None:
        write_captures(self.folder, identify(str(self.project)), self.captures)
        started = time.perf_counter()
        cpu_ms, peak_mb, _ = self.run([*ONCEBITTEN, "list"])
        print(
            f"Indexing {self.captures:,} captures: {time.perf_counter() - started:.1f} s; "
            f"{cpu_ms / self.captures:.2f} ms of CPU each; {peak_mb:.0f} MB at most in one process"
        )

    def run(self, command: list[str], stdin: bytes = b"") -> tuple[float, float, bytes]:
        """CPU milliseconds, peak megabytes, and all that it printed."""
        (self.home / "event").write_bytes(stdin)
        done = hook.measure(command, self.home / "event", self.environment, self.project)
        return done.cpu_ms, done.peak_mb, done.printed

    def looks(self) -> dict[str, float]:
        times = {BARE: self.run([sys.executable, "-c", "pass"])[0]}
        cases = {case: (words, True) for case, words in STARTS.items()}
        cases |= {case: (["query", *words], finds) for case, (words, finds) in QUERIES.items()}
        for case, (words, finds) in cases.items():
            times[case], _, printed = self.run([*ONCEBITTEN, *words])
            is_empty = printed.startswith((b"No failures", b"Nothing", b"[]"))
            should_find = finds and (self.captures > 0 or case == "--help")
            if printed.startswith(b"oncebitten:") or is_empty == should_find:
                sys.exit(f"{case}: the answer was wrong: {printed[:300]!r}")
        return times

    def captures_one(self, run: int) -> dict[str, float]:
        event = hook.event(self.project, run, "python main.py", hook.traceback(run), failed=True)
        command = ["/bin/sh", "-c", hook.installed_command(self.home)]
        return {"hook, on a failure": self.run(command, event)[0]}

    def catches_up(self) -> dict[str, float]:
        return {"list, after new captures": self.run([*ONCEBITTEN, "list"])[0]}


def report(folder: Path, sizes: list[int], runs: int) -> None:
    stores = [Store(folder / str(size), size) for size in (0, *sizes)]
    for store in stores:
        if not store.home.exists():
            store.prepare()
            if store.captures:
                store.fill()
    times: dict[str, list[list[float]]] = {}

    def note(place: int, found: dict[str, float]) -> None:
        for case, cpu_ms in found.items():
            times.setdefault(case, [[] for _ in stores])[place].append(cpu_ms)

    for _ in range(runs):
        for place, store in enumerate(stores):
            note(place, store.looks())
    for run in range(runs):
        for place, store in enumerate(stores[1:], 1):
            note(place, store.captures_one(run))
    for place, store in enumerate(stores[1:], 1):
        note(place, store.catches_up())
    show(times, [store.captures for store in stores])


def show(times: dict[str, list[list[float]]], sizes: list[int]) -> None:
    def median(case: str, place: int) -> float:
        return statistics.median(times[case][place])

    print(f"\n{'CPU ms, at this many captures':30}" + "".join(f"{size:>22,}" for size in sizes))
    for case in times:
        cells = []
        for place in range(len(sizes)):
            if not times[case][place]:
                cells.append("")
            elif case in QUERIES:  # over the start-up of a search with nothing to search
                cells.append(f"{median(case, place) - median(case, 0):+.0f}")
            else:
                ratio = median(case, place) / median(BARE, place)
                cells.append(f"{median(case, place):.0f} = {ratio:.1f} × bare")
        name = f"query: {case}" if case in QUERIES else case
        print(f"{name:30}" + "".join(f"{cell:>22}" for cell in cells))
    print(f"query starts in {median('no match', 0) / median(BARE, 0):.1f} × bare")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--captures", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--runs", type=int, default=11)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        report((options.keep or Path(scratch)).resolve(), options.captures, options.runs)


if __name__ == "__main__":
    main()
