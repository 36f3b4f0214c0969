"""Time `oncebitten learn` on a folder of history, beside `json.loads` alone on the same files.

    python benchmarks/learn.py [FOLDER] [--times 10]

Then time it again with copies that make the history that many times as large.
With no folder, ../shared/history is unpacked to a temporary one. Stores and copies always are.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

from oncebitten.clients.transcripts import find

ARCHIVE = Path(__file__).resolve().parents[2] / "shared" / "history" / "sessions.tar.xz"
MB = 10**6
#: macOS gives `ru_maxrss` in bytes, Linux in KiB.
RSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024
MEMORY_EVERY_S = 0.5
LIST_PROCESSES = ("ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "rss=")
#: The end of a field's name, with its value. A shorter id holds only within its session.
ID_OR_DAY = re.compile(
    rb'([iI][dD]": ?"[\w-]{16,200}"|(?:timestamp|startTime|lastUpdated)": ?"\d{4}-\d\d-\d\dT)'
)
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
    #: Of the largest process, and of all together.
    peak_bytes: int
    summed_bytes: int
    stdout: str


class Round(NamedTuple):
    size_mb: float
    first: Cost
    second: Cost


def measure(arguments: Sequence[str | Path], home: Path) -> Cost:
    """Run Python in a process of its own, so that the peak memory is that run's alone."""
    started, ended = time.perf_counter(), threading.Event()
    with (
        subprocess.Popen(
            [sys.executable, *arguments], env={"HOME": str(home)}, stdout=subprocess.PIPE, text=True
        ) as process,
        ThreadPoolExecutor(1) as watcher,
    ):
        assert process.stdout
        summed = watcher.submit(_most_memory, process.pid, ended)
        try:
            stdout = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
            wall_s = time.perf_counter() - started
        finally:
            ended.set()
    if status:
        sys.exit("A timed run failed; its own message is above.")
    cpu_s, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * RSS_UNIT_BYTES
    return Cost(wall_s, cpu_s, peak, max(peak, summed.result()), stdout)


def _most_memory(pid: int, ended: threading.Event) -> int:
    """Of a process and its children. Pages that they share count for each."""
    most = 0
    while not ended.wait(MEMORY_EVERY_S):
        rows = map(bytes.split, subprocess.check_output(LIST_PROCESSES).splitlines())
        most = max(most, sum(int(rss) for *ids, rss in rows if pid in map(int, ids)) * 1024)
    return most


def report(folders: Sequence[Path], home: Path) -> Round:
    files = list(find(folders))
    if not files:
        sys.exit(f"{folders[0]} holds no transcripts. Give a folder that does.")
    home.mkdir()
    # Reading them once leaves the files in the page cache for every run alike.
    size_mb = sum(map(_read_through, files)) / MB
    learn = ["-m", "oncebitten", "learn", *folders, "--json"]
    floor = measure(["-c", PARSE_ONLY, *files], home)
    first, second = measure(learn, home), measure(learn, home)
    print(f"{len(files)} files, {size_mb:.0f} MB; Python {sys.version.split()[0]}")
    print(f"{'':20}  wall s   CPU s    MB/s  peak MB  sum MB  × json.loads")
    for name, cost in (("json.loads", floor), ("learn", first), ("learn, nothing new", second)):
        print(
            f"{name:20}{cost.wall_s:8.2f}{cost.cpu_s:8.2f}{size_mb / cost.wall_s:8.1f}"
            f"{cost.peak_bytes / MB:9.0f}{cost.summed_bytes / MB:8.0f}"
            f"{cost.wall_s / floor.wall_s:14.2f}"
        )
    for name, cost in (("First run", first), ("Second run", second)):
        counts = json.loads(cost.stdout)
        for listed in ("skipped", "unknown_records"):
            counts[listed] = len(counts[listed])
        print(f"{name}: " + ", ".join(f"{number:,} {noun}" for noun, number in counts.items()))
    print(flush=True)
    return Round(size_mb, first, second)


def compare(small: Round, large: Round, times: int) -> None:
    was, now = (json.loads(one.first.stdout) for one in (small, large))
    if wrong := [n for n in ("sessions", "calls", "failures") if now[n] != times * was[n]]:
        sys.exit(f"The copies were not all new: the {wrong[0]} are not {times} times as many.")
    growth = large.size_mb / small.size_mb
    print(f"At {times} times the size, as a multiple of the figure at its own:")
    for name, ratio in (
        ("wall time per MB", large.first.wall_s / small.first.wall_s / growth),
        ("CPU time per MB", large.first.cpu_s / small.first.cpu_s / growth),
        ("memory, largest process", large.first.peak_bytes / small.first.peak_bytes),
        ("memory, all processes", large.first.summed_bytes / small.first.summed_bytes),
        ("time with nothing new", large.second.wall_s / small.second.wall_s),
    ):
        print(f"{name:26}{ratio:6.2f}")


def write_copies(folder: Path, target: Path, count: int) -> None:
    """Each has ids of its own and is a month older than the last. Its texts are the same."""
    files = list(find([folder]))
    target.mkdir()
    needed = count * sum(file.stat().st_size for file in files)
    if needed * 1.2 > shutil.disk_usage(target).free:
        sys.exit(f"The copies need {needed / MB:.0f} MB. Set TMPDIR to a disk that has room.")
    for number, file in enumerate(files):
        pieces = ID_OR_DAY.split(file.read_bytes())
        for copy in range(1, count + 1):
            renewed = pieces.copy()
            renewed[1::2] = [_renewed(piece, copy) for piece in pieces[1::2]]
            (target / f"{copy}-{number}{file.suffix}").write_bytes(b"".join(renewed))


def _renewed(field: bytes, copy: int) -> bytes:
    if field.endswith(b"T"):
        day = date.fromisoformat(field[-11:-1].decode()) - timedelta(days=31 * copy)
        return field[:-11] + f"{day}T".encode()
    return field[:-9] + b'%08x"' % zlib.crc32(field.split(b'"')[-2], copy)


def _read_through(path: Path) -> int:
    with path.open("rb") as file:
        return sum(map(len, iter(lambda: file.read(MB), b"")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--times", type=int, default=10, help="1 makes no copies")
    options = parser.parse_args()
    if not (options.folder or ARCHIVE).exists():
        parser.error(f"{options.folder or ARCHIVE} does not exist. Give a folder of transcripts.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.folder or Path(scratch, "history")
        if not options.folder:
            with tarfile.open(ARCHIVE) as archive:
                archive.extractall(folder, filter="data")
        small = report([folder], Path(scratch, "small"))
        if options.times > 1:
            write_copies(folder, copies := Path(scratch, "copies"), options.times - 1)
            compare(small, report([folder, copies], Path(scratch, "large")), options.times)


if __name__ == "__main__":
    main()
