"""Load a real server on loopback, with a million learnings in a private PostgreSQL.

    python benchmarks/fleet.py [--learnings N] [--patterns N] [--seconds N] [--servers N]

`--learnings 50000 --seconds 10` takes about a minute. The servers, the database and the 200 agents
share this machine. Linux only. It needs the `fleet` extra and the development dependencies.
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
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count
from pathlib import Path

import fleet_data
import fleet_floors
from sqlalchemy import text

from oncebitten.store.database import Database

sys.path.append(str(Path(__file__).resolve().parents[1]))

from tests.support import postgresql, server
from tests.support.command import PROGRAM
from tests.support.ports import eventually, free_port

BATCH = 50
REPORTS_PER_S = 300
BRIEFINGS_PER_S = 100
FLOORS_PER_S = 20
LEARNINGS_PER_PATTERN = 50
#: As a database of this size would be run. Commits are flushed to disk.
POSTGRESQL = {"fsync": "on", "shared_buffers": "1GB", "max_wal_size": "8GB"}
#: With no replica to tell, the fill's indexes are written once.
POSTGRESQL |= {"wal_level": "minimal", "max_wal_senders": "0"}
_REPORTS = "/api/system/sync-completions"


class Agents:
    """Each has a token of its own, and each thread a connection to each server."""

    def __init__(self, servers: list[server.Server], patterns: int) -> None:
        self._ports, self._patterns = [one.port for one in servers], patterns
        self._tokens = {name: servers[0].new_token("write", name) for name in fleet_data.AGENTS}
        self._tokens[""] = servers[0].new_token("write")
        self._numbers, self._run = count(), os.urandom(4).hex()
        self._new_patterns, self._local = count(patterns), threading.local()
        self.floor_port = free_port()

    def report(self, dice: random.Random) -> None:
        agent = dice.choice(fleet_data.AGENTS)
        names = (f"{self._run}-{next(self._numbers)}" for _ in range(BATCH))
        batch = [fleet_data.random_report(dice, name, agent, self._patterns) for name in names]
        answer = self._post(dice.choice(self._ports), _REPORTS, agent, {"reports": batch})
        assert (answer["ingested"], answer["warnings"]) == (BATCH, []), answer

    def brief(self, dice: random.Random) -> None:
        agent, pattern = dice.choice(fleet_data.AGENTS), dice.randrange(self._patterns)
        task = fleet_data.task_about(pattern)
        assert self._briefing(dice.choice(self._ports), agent, pattern, task)["lessons"], task

    def ask_nothing(self, _dice: random.Random) -> bool:
        return self._post(self.floor_port, "/", "", {}) == {}

    def teach(self) -> tuple[float, float]:
        """Report a new error to one server, and ask the last until it briefs the fix.

        Returns the seconds until the report was acknowledged, and until then.
        """
        pattern, began = next(self._new_patterns), time.monotonic()
        self._post(self._ports[0], _REPORTS, "", {"reports": fleet_data.new_lesson(pattern)})
        stored, fix = time.monotonic() - began, fleet_data.error(pattern, 0)["solution"]
        asked = self._ports[-1], fleet_data.AGENTS[0], pattern, fleet_data.name_of(pattern)
        while fix not in self._briefing(*asked)["text"]:
            assert time.monotonic() - began < 120, "a new lesson was not served in two minutes"
            time.sleep(0.1)
        return stored, time.monotonic() - began

    def _briefing(self, port: int, agent: str, pattern: int, task: str) -> dict:
        asked = {"task": task, "project": fleet_data.project_of(pattern)}
        asked |= {"agent": agent, "work_type": "feature"}
        return self._post(port, "/api/briefing", agent, asked)

    def _post(self, port: int, path: str, agent: str, body: dict) -> dict:
        connection = vars(self._local).get(str(port))
        connection = connection or http.client.HTTPConnection("127.0.0.1", port)
        vars(self._local)[str(port)] = connection
        headers = server.bearing(self._tokens[agent]) | {"Content-Type": "application/json"}
        try:
            connection.request("POST", path, json.dumps(body).encode(), headers)
        except OSError:
            connection.close()
            raise
        response = connection.getresponse()
        content = response.read()
        assert response.status == 200, (response.status, content)
        return json.loads(content)


class Watch(threading.Thread):
    """The most memory that a server's processes have had together, and the CPU time of each."""

    def __init__(self, leader: int, database: int) -> None:
        super().__init__(daemon=True)
        self._leader, self._database = leader, database
        self._ticks: dict[tuple[str, int], int] = {}
        self.sizes_mb: list[float] = []

    def run(self) -> None:
        while True:
            sizes = [self._look(one, self._role(one)) for one in self._family(self._leader)]
            self.sizes_mb = max(self.sizes_mb, sizes, key=sum)
            for process in self._family(self._database):
                self._look(process, "PostgreSQL")
            time.sleep(0.25)

    def cpu_s(self) -> Counter[str]:
        found: Counter[str] = Counter()
        for (role, _), ticks in list(self._ticks.items()):
            found[role] += ticks / os.sysconf("SC_CLK_TCK")
        return found

    def _role(self, process: int) -> str:
        return "server" if process == self._leader else "workers"

    def _look(self, process: int, role: str) -> float:
        """Note its CPU time, and return its resident size."""
        with suppress(OSError):
            fields = Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2].split()
            self._ticks[role, process] = int(fields[11]) + int(fields[12])
            return int(fields[21]) * os.sysconf("SC_PAGESIZE") / 1e6
        return 0.0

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


def briefings(agents: Agents, seconds: float) -> None:
    with ThreadPoolExecutor(1) as pool:
        floor = pool.submit(paced, agents.ask_nothing, FLOORS_PER_S, seconds, 4)
        rate, waits = paced(agents.brief, BRIEFINGS_PER_S, seconds, 16)
    print(f"  {rate:.0f} briefings a second: {spread(waits)}")
    print(f"    floor, an empty route meanwhile: {spread(floor.result()[1])}")


@contextmanager
def new_lessons(agents: Agents) -> Iterator[None]:
    """Teach one lesson after another meanwhile."""

    def teach() -> list[tuple[float, float]]:
        found = [agents.teach()]
        while not is_over.wait(1):
            found.append(agents.teach())
        return found

    is_over = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        taught = pool.submit(teach)
        try:
            yield
        finally:
            is_over.set()
    stored, served = zip(*taught.result(), strict=True)
    print(f"  From a report to its lesson in a briefing, {len(served)} times:", end=" ")
    print(f"median {statistics.median(served):.2f} s, at most {max(served):.2f} s")
    print(f"    floor, until it was acknowledged: median {statistics.median(stored):.2f} s")


def cycle() -> str:
    began = time.monotonic()
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen([*PROGRAM, "synthesize", "--json"], stdout=output)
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


def scalar(database: Database, query: str) -> int:
    with database.read() as connection:
        return connection.scalar(text(query))


def load(database: Database, servers: list[server.Server], patterns: int, seconds: float) -> float:
    """Returns the reports a second."""
    backend = Path(f"/proc/{scalar(database, 'SELECT pg_backend_pid()')}/stat").read_text()
    watch = Watch(servers[0].process.pid, int(backend.rpartition(") ")[2].split()[1]))
    watch.start()
    agents, waiting = Agents(servers, patterns), "SELECT count(DISTINCT fingerprint) FROM touched"

    def has_floor() -> bool:
        with suppress(OSError):
            return agents.ask_nothing(random.Random())
        return False

    with fleet_floors.empty_route(agents.floor_port):
        eventually(has_floor)
        agents.brief(random.Random())
        print("Briefings alone")
        with new_lessons(agents):
            before = watch.cpu_s()
            briefings(agents, seconds / 2)
            each = (watch.cpu_s() - before)["server"] / (BRIEFINGS_PER_S * seconds / 2)
            print(f"  The server's CPU for each: {1000 * each:.1f} ms")
        print(f"Briefings, while {REPORTS_PER_S} reports a second are sent")
        with new_lessons(agents), ThreadPoolExecutor(1) as pool:
            reports = pool.submit(paced, agents.report, REPORTS_PER_S / BATCH, seconds, 4)
            briefings(agents, seconds)
            print(f"  {reports.result()[0] * BATCH:.0f} reports a second were taken")
        print(f"  {scalar(database, waiting):,} known errors are yet to be counted again")
    print("Reports alone, as fast as they are taken")
    with new_lessons(agents):
        before = watch.cpu_s()
        rate = flat_out(agents.report, seconds, 4 * len(servers)) * BATCH
        used = (watch.cpu_s() - before).most_common()
        print(f"  {rate:.0f} reports a second. Milliseconds of CPU for each:", end=" ")
        print(", ".join(f"{role} {1000 * took / rate / seconds:.2f}" for role, took in used))
    print(f"  {scalar(database, waiting):,} known errors are yet to be counted again")
    sizes = " + ".join(f"{one:.0f}" for one in watch.sizes_mb)
    print(f"A server and all its processes: at most {sum(watch.sizes_mb):.0f} MB ({sizes})")
    return rate


def measure(database: Database, given: argparse.Namespace) -> None:
    began = time.monotonic()
    patterns = given.patterns or max(1000, round(given.learnings // LEARNINGS_PER_PATTERN, -3))
    fleet_data.fill(database, given.learnings, patterns)
    print(f"Stored in {time.monotonic() - began:.0f} s:", describe(database))
    print("First Tier 3 cycle:", cycle())
    subprocess.run([*PROGRAM, "sweep", "--json"], stdout=subprocess.DEVNULL, check=True)
    with ExitStack() as stack:
        servers = [stack.enter_context(server.private_server()) for _ in range(given.servers)]
        rate = load(database, servers, patterns, given.seconds)
    print("Tier 3 cycle straight after that load:", cycle())
    print("  floor, one with nothing new:", cycle())
    print("Stored:", describe(database))
    floor = fleet_floors.bare_inserts(database, BATCH)
    print(f"Floor for reports, PostgreSQL inserting the same rows: {floor:.0f} a second,", end=" ")
    print(f"or {floor / rate:.1f} times the server's")
    print(f"In all: {time.monotonic() - began:.0f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--learnings", type=int, default=1_000_000)
    parser.add_argument("--patterns", type=int, help="a multiple of 1,000; else 1 to 50 learnings")
    parser.add_argument("--servers", type=int, default=1, help="only the first is watched")
    parser.add_argument("--seconds", type=float, default=30, help="of each kind of load")
    given = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory())
        url = stack.enter_context(postgresql.private_server(**POSTGRESQL)).new_database_url()
        for name in [name for name in os.environ if name.startswith("ONCEBITTEN_")]:
            del os.environ[name]
        os.environ |= {"HOME": home, "ONCEBITTEN_DATABASE_URL": url}
        os.chdir(home)
        database = stack.enter_context(closing(Database()))
        measure(database, given)


if __name__ == "__main__":
    main()
