"""A PostgreSQL server of the tests' own, on a free loopback port."""

import os
import pwd
import secrets
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from tests.support.ports import eventually, free_port
from tests.support.programs import program

_ROLE = "tests"


class Server:
    def __init__(self, folder: str, settings: dict[str, str]) -> None:
        self.port, self.password = free_port(), secrets.token_hex(8)
        self._folder, self._numbers, self._account = folder, count(), {}
        self._settings = {"listen_addresses": "127.0.0.1", "port": self.port} | settings
        self._settings["unix_socket_directories"] = ""
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        Path(folder, "password").write_text(self.password)
        # The C locale knows the case of no letter beyond ASCII, which is the harder test.
        access = f"--username={_ROLE}", "--auth=password", "--pwfile=password"
        self._run("initdb", *access, "--encoding=UTF8", "--no-sync")

    def start(self) -> None:
        options = " ".join(f"-c {name}={value}" for name, value in self._settings.items())
        self._run("pg_ctl", "start", "--log=log", f"--options={options}")

    def kill(self) -> None:
        """All of its processes at once, as a crash would. `start` then recovers."""
        pid_file = Path(self._folder, "data", "postmaster.pid")
        if not pid_file.exists():
            return
        leader = int(pid_file.read_text().split()[0])
        with suppress(ProcessLookupError):
            os.kill(leader, signal.SIGSTOP)
            children = Path(f"/proc/{leader}/task/{leader}/children").read_text().split()
            processes = [leader, *map(int, children)]
            for process in processes:
                with suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)
            eventually(lambda: not any(map(_is_alive, processes)))
        pid_file.unlink()

    def stop(self) -> None:
        if Path(self._folder, "data", "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--mode=immediate")

    def new_database_url(self) -> str:
        import psycopg

        name = f"store_{next(self._numbers)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, database: str) -> str:
        return f"postgresql://{_ROLE}:{self.password}@127.0.0.1:{self.port}/{database}"

    def _run(self, name: str, *arguments: str) -> None:
        done = subprocess.run(
            [program_named(name), "--pgdata=data", *arguments],
            cwd=self._folder,
            env={"LC_ALL": "C"},
            capture_output=True,
            text=True,
            start_new_session=True,  # a Ctrl-C must not stop it from stopping
            **self._account,
        )
        if done.returncode:
            raise RuntimeError(f"{name} failed:\n{done.stdout}{done.stderr}")


@contextmanager
def private_server(**settings: str) -> Iterator[Server]:
    """Without fsync unless told: the system's cache outlives a killed server."""
    # Not under pytest's own folder, which other users can't enter.
    with tempfile.TemporaryDirectory(prefix="oncebitten-pg") as folder:
        server = Server(folder, {"fsync": "off"} | settings)
        try:
            server.start()
            yield server
        finally:
            server.stop()


def _is_alive(process: int) -> bool:
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def program_named(name: str) -> Path:
    """From the server's own folder, so that it is of the same version."""
    return program("initdb").resolve().with_name(name)
