"""What `make fleet-demo` runs: a whole fleet on loopback, which is removed at the end."""

import os
import signal
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tests.support import postgresql, redis_server
from tests.support.command import PROGRAM
from tests.support.ports import eventually
from tests.support.server import Server, private_server

AGENT = Path(__file__).with_name("agent.py")
PROJECT = "example-shop"
TASK = "Build the release with release.sh"
STORY = (
    ("builder", "is the first to meet the error, and finds the fix by itself."),
    ("tester", "has never seen it. One sighting on another host is enough for a hint."),
    ("builder", "meets it again. That makes three sessions, and a confidence over 0.5."),
    ("reviewer", "is now briefed before it starts, and never meets the error."),
)
_KEPT_VARIABLES = ("PATH", "TMPDIR", "LANG", "TERM", "NO_COLOR")
_STOP_S = 15
_signals: list[int] = []


def carry_on() -> None:
    """A signal is heeded only here, so that nothing is ever left half started or half stopped."""
    if _signals:
        sys.exit(128 + _signals[0])


def say(text: str, indent: str = "") -> None:
    carry_on()
    for line in text.splitlines():
        print(textwrap.fill(line, 100, initial_indent=indent, subsequent_indent=indent + "  "))
    sys.stdout.flush()


def oncebitten(*words: str) -> str:
    done = subprocess.run([*PROGRAM, *words], capture_output=True, text=True)
    carry_on()
    if done.returncode:
        sys.exit(f"`oncebitten {words[0]}` failed:\n{done.stdout}{done.stderr}")
    return done.stdout


class Host:
    """An executor with a home, a checkout and a token of its own, and no way to the database."""

    def __init__(self, agent: str, server: Server) -> None:
        self._agent, self._server, self._folder = agent, server, Path.cwd() / agent
        checkout = self._folder / PROJECT
        checkout.mkdir(parents=True)
        (checkout / "release.sh").write_text("echo built\n")  # not executable
        environment = os.environ | {
            "HOME": str(self._folder),
            "ONCEBITTEN_DATABASE_URL": "",
            "ONCEBITTEN_SERVER_URL": server.url,
            "ONCEBITTEN_TOKEN": server.new_token(agent=agent),
        }
        self._output, self._log = self._folder / "output", self._folder / "log"
        with self._output.open("wb") as output, self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*PROGRAM, "dispatch", "--agent", agent, "--", sys.executable, AGENT],
                cwd=checkout,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=log,
                start_new_session=True,
            )

    def work(self) -> str:
        """What the agent said, once the server has its session."""
        said, sessions = self._output.read_text(), self._sessions()
        oncebitten("enqueue", TASK, "--agent", self._agent, "--project", PROJECT)
        eventually(lambda: self._sessions() > sessions)
        return self._output.read_text().removeprefix(said)

    def _sessions(self) -> int:
        carry_on()
        if self.process.poll() is not None:
            sys.exit(f"The executor of {self._agent} has ended:\n{self._log.read_text()}")
        spent = self._server.client.get("/api/spend", params={"agent": self._agent})
        return sum(one["session_count"] for one in spent.raise_for_status().json()["agents"])


@contextmanager
def running(agents: set[str], server: Server) -> Iterator[dict[str, Host]]:
    hosts: dict[str, Host] = {}
    try:
        for agent in agents:
            hosts[agent] = Host(agent, server)
        yield hosts
    finally:
        for host in hosts.values():
            host.process.terminate()
        for host in hosts.values():
            with suppress(subprocess.TimeoutExpired):
                host.process.wait(_STOP_S)
            host.process.kill()
            host.process.wait()


def run_fleet(stack: ExitStack) -> None:
    say("Starting PostgreSQL, Redis, the server and three executors, all on loopback.")
    os.environ["HOME"] = stack.enter_context(tempfile.TemporaryDirectory(prefix="oncebitten-demo"))
    os.chdir(os.environ["HOME"])
    database = stack.enter_context(postgresql.private_server())
    os.environ["ONCEBITTEN_DATABASE_URL"] = database.new_database_url()
    carry_on()
    os.environ["ONCEBITTEN_REDIS_URL"] = stack.enter_context(redis_server.private_server()).url
    server = stack.enter_context(private_server())
    hosts = stack.enter_context(running({agent for agent, _ in STORY}, server))
    say(f'The agent is a script, and its costs are made up. Each task is "{TASK}".')
    for number, (agent, what_happens) in enumerate(STORY, 1):
        say(f"\n{number}. {agent} {what_happens}")
        say(hosts[agent].work(), "   ")
    for command in ("fleet check", "health"):
        say(f"\n$ oncebitten {command}\n{oncebitten(*command.split())}")


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda caught, _: _signals.append(caught))
    for name in os.environ.keys() - _KEPT_VARIABLES:
        del os.environ[name]
    try:
        with ExitStack() as stack:
            run_fleet(stack)
    finally:
        carry_on()  # a Ctrl-C may also have ended what was being waited for
    say("\nEverything is stopped and removed. docs/guides/run-a-fleet.md sets up your own.")


if __name__ == "__main__":
    main()
