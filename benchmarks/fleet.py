"""Load a real server on loopback, with a million learnings in a private PostgreSQL.

    python benchmarks/fleet.py [--learnings N] [--patterns N] [--seconds N]

The server, the database and the 200 agents share this machine. Linux only. It needs the `fleet`
extra and the development dependencies.
"""

from __future__ import annotations

import argparse
import http.client
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from itertools import count
from pathlib import Path

import fleet_data
from sqlalchemy import text

from oncebitten.store.database import Database

sys.path.append(str(Path(__file__).resolve().parents[1]))

from tests.support import postgresql, server
from tests.support.command import PROGRAM

BATCH = 50
REPORTS_PER_S = 300
BRIEFINGS_PER_S = 100
#: As a database of this size would be run. Commits are flushed to disk.
POSTGRESQL = {"fsync": "on", "shared_buffers": "1GB", "max_wal_size": "4GB"}


class Agents:
    """Each has a token of its own, and each thread a connection."""

    def __init__(self, served: server.Server, patterns: int) -> None:
        self._port, self._patterns, self._local = served.port, patterns, threading.local()
        self._tokens = {name: served.new_token("write", name) for name in fleet_data.AGENTS}
        self._numbers, self._run = count(), os.urandom(4).hex()

    def report(self, dice: random.Random) -> None:
        agent = dice.choice(fleet_data.AGENTS)
        names = (f"{self._run}-{next(self._numbers)}" for _ in range(BATCH))
        batch = [fleet_data.random_report(dice, name, agent, self._patterns) for name in names]
        answer = self._post("/api/system/sync-completions", agent, {"reports": batch})
        assert (answer["ingested"], answer["warnings"]) == (BATCH, []), answer

    def brief(self, dice: random.Random) -> None:
        agent, pattern = dice.choice(fleet_data.AGENTS), dice.randrange(self._patterns)
        asked = {"task": fleet_data.task_about(pattern), "project": fleet_data.project_of(pattern)}
        answer = self._post(
            "/api/briefing", agent, asked | {"agent": agent, "work_type": "feature"}
        )
        assert answer["lessons"], asked

    def _post(self, path: str, agent: str, body: dict) -> dict:
        if not hasattr(self._local, "connection"):
            self._local.connection = http.client.HTTPConnection("127.0.0.1", self._port)
        headers = server.bearing(self._tokens[agent]) | {"Content-Type": "application/json"}
        self._local.connection.request("POST", path, json.dumps(body).encode(), headers)
        response = self._local.connection.getresponse()
        content = response.read()
        assert response.status == 200, (response.status, content)
        return json.loads(content)


class Watch(threading.Thread):
    """The most memory that the server's processes have had together, and its upkeep's."""

    def __init__(self, leader: int) -> None:
        super().__init__(daemon=True)
        self.leader, self.server_mb, self.upkeep_mb = leader, 0.0, 0.0

    def run(self) -> None:
        while True:
            sizes = {True: 0.0, False: 0.0}
            for process in self._family(self.leader):
                with suppress(OSError, IndexError):
                    status = Path(f"/proc/{process}/status").read_text()
                    is_upkeep = b"server.upkeep" in Path(f"/proc/{process}/cmdline").read_bytes()
                    sizes[is_upkeep] += int(status.split("VmRSS:")[1].split()[0]) * 1024 / 1e6
            self.server_mb = max(self.server_mb, sizes[False])
            self.upkeep_mb = max(self.upkeep_mb, sizes[True])
            time.sleep(0.5)

    def _family(self, process: int) -> list[int]:
        found = [process]
        for children in Path(f"/proc/{process}/task").glob("*/children"):
            with suppress(OSError):
                found += [n for one in children.read_text().split() for n in self._family(int(one))]
        return found


def flat_out(call, seconds: float, threads: int) -> float:
    """Calls a second."""

    def loop(seed: int) -> int:
        dice, done = random.Random(seed), 0
        while time.monotonic() - began < seconds:
            call(dice)
            done += 1
        return done

    began = time.monotonic()
    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(loop, range(threads))) / (time.monotonic() - began)


def paced(call, per_second: float, seconds: float, threads: int) -> tuple[float, list[float]]:
    """Calls a second, and each one's milliseconds from when it was due, so that a queue shows."""

    def timed(number: int) -> float:
        due = began + number / per_second
        time.sleep(max(0.0, due - time.monotonic()))
        call(random.Random(f"{began} {number}"))
        return (time.monotonic() - due) * 1000

    began = time.monotonic()
    with ThreadPoolExecutor(threads) as pool:
        waits = list(pool.map(timed, range(int(per_second * seconds))))
    return len(waits) / max(seconds, time.monotonic() - began), waits


def spread(waits: list[float]) -> str:
    cuts = statistics.quantiles(waits, n=100)
    return f"median {cuts[49]:.1f} ms, p95 {cuts[94]:.1f} ms, p99 {cuts[98]:.1f} ms"


def cycle(environment: dict[str, str]) -> str:
    began = time.monotonic()
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            [*PROGRAM, "synthesize", "--json"], env=environment, stdout=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode, seconds = os.waitstatus_to_exitcode(status), time.monotonic() - began
        output.seek(0)
        done = json.load(output)
    assert not done["warnings"], done["warnings"]
    written = sum(file["change"] != "unchanged" for file in done["files"])
    return f"{seconds:.1f} s, {usage.ru_maxrss * 1024 / 1e6:.0f} MB, {written:,} files written"


def describe(database: Database) -> str:
    with database.read() as connection:
        names = ("session_learnings", "knowledge_patterns", "sessions")
        counts = [connection.scalar(text(f"SELECT count(*) FROM {name}")) for name in names]
        size = connection.scalar(text("SELECT pg_database_size(current_database())"))
    return "{:,} learnings, {:,} patterns, {:,} sessions, ".format(*counts) + f"{size / 1e9:.1f} GB"


def measure(database: Database, patterns: int, seconds: float) -> None:
    environment = dict(os.environ)
    subprocess.run([*PROGRAM, "sweep", "--json"], stdout=subprocess.DEVNULL, check=True)
    print("Stored:", describe(database))
    print("First Tier 3 cycle:", cycle(environment), flush=True)
    with server.private_server() as served:
        watch = Watch(served.process.pid)
        watch.start()
        agents = Agents(served, patterns)
        agents.brief(random.Random())
        rate, waits = paced(agents.brief, BRIEFINGS_PER_S, seconds, 16)
        print(f"Briefings alone: {rate:.0f} a second, {spread(waits)}", flush=True)
        print(f"Reports alone: {flat_out(agents.report, seconds, 4) * BATCH:.0f} a second")
        with ThreadPoolExecutor(1) as pool:
            reports = pool.submit(paced, agents.report, REPORTS_PER_S / BATCH, seconds, 4)
            rate, waits = paced(agents.brief, BRIEFINGS_PER_S, seconds, 16)
            print(f"Together: {reports.result()[0] * BATCH:.0f} reports a second,", end=" ")
        print(f"and {rate:.0f} briefings, {spread(waits)}")
        print(f"The server's processes: {watch.server_mb:.0f} MB at most,", end=" ")
        print(f"and {watch.upkeep_mb:.0f} MB more while it synthesized")
    print("Tier 3 cycle after those reports:", cycle(environment))
    print("Stored:", describe(database))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--learnings", type=int, default=1_000_000)
    parser.add_argument("--patterns", type=int, default=20_000, help="a multiple of 1,000")
    parser.add_argument("--seconds", type=float, default=30, help="of each kind of load")
    given = parser.parse_args()
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory())
        url = stack.enter_context(postgresql.private_server(**POSTGRESQL)).new_database_url()
        for name in [name for name in os.environ if name.startswith("ONCEBITTEN_")]:
            del os.environ[name]
        os.environ |= {"HOME": home, "ONCEBITTEN_DATABASE_URL": url}
        os.chdir(home)
        database = stack.enter_context(closing(Database()))
        fleet_data.fill(database, given.learnings, given.patterns)
        measure(database, given.patterns, given.seconds)


if __name__ == "__main__":
    main()
