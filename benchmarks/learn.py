"""Time `oncebitten learn` on a folder of history, beside `json.loads` alone on the same files.

    python benchmarks/learn.py [FOLDER]

With no folder, ../shared/history is unpacked to a temporary one. The store is always temporary.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from oncebitten.clients.transcripts import find

ARCHIVE = Path(__file__).resolve().parents[2] / "shared" / "history" / "sessions.tar.xz"
MB = 10**6
#: macOS gives `ru_maxrss` in bytes, Linux in KiB.
RSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024
PARSE_ONLY = """
import json, sys
for path in sys.argv[1:]:
    with open(path, "rb") as file:
        for record in [file.read()] if path.endswith(".json") else file:
            try:
                json.loads(record)
            except ValueError:
                pass
"""


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_bytes: int
    stdout: str


def measure(arguments: Sequence[str | Path], home: Path) -> Cost:
    """Run Python in a process of its own, so that the peak memory is that run's alone."""
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments], env={"HOME": str(home)}, stdout=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout
        stdout = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("A timed run failed; its own message is above.")
    cpu_s = usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - started, cpu_s, usage.ru_maxrss * RSS_UNIT_BYTES, stdout)


def report(folder: Path, home: Path) -> None:
    files = list(find([folder]))
    if not files:
        sys.exit(f"{folder} holds no transcripts. Give a folder that does.")
    # Reading them once leaves the files in the page cache for every run alike.
    size_mb = sum(map(_read_through, files)) / MB
    learn = ["-m", "oncebitten", "learn", folder, "--json"]
    floor = measure(["-c", PARSE_ONLY, *files], home)
    first, second = measure(learn, home), measure(learn, home)
    print(f"{len(files)} files, {size_mb:.0f} MB; Python {sys.version.split()[0]}")
    print(f"{'':20}{'wall s':>8}{'CPU s':>8}{'MB/s':>8}{'peak MB':>9}{'× json.loads':>14}")
    for name, cost in (("json.loads", floor), ("learn", first), ("learn, nothing new", second)):
        print(
            f"{name:20}{cost.wall_s:8.2f}{cost.cpu_s:8.2f}{size_mb / cost.wall_s:8.1f}"
            f"{cost.peak_bytes / MB:9.0f}{cost.wall_s / floor.wall_s:14.2f}"
        )
    for name, cost in (("First run", first), ("Second run", second)):
        counts = json.loads(cost.stdout)
        counts["skipped"] = len(counts["skipped"])
        print(f"{name}: " + ", ".join(f"{number:,} {noun}" for noun, number in counts.items()))


def _read_through(path: Path) -> int:
    with path.open("rb") as file:
        return sum(map(len, iter(lambda: file.read(MB), b"")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", nargs="?", type=Path)
    options = parser.parse_args()
    if not (options.folder or ARCHIVE).exists():
        parser.error(f"{options.folder or ARCHIVE} does not exist. Give a folder of transcripts.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch, "history")
        if not options.folder:
            with tarfile.open(ARCHIVE) as archive:
                archive.extractall(folder, filter="data")
        report(folder, Path(scratch))


if __name__ == "__main__":
    main()
