"""A PostgreSQL server of the tests' own, which listens only on a socket in a temporary folder."""

import os
import pwd
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

from tests.support.needs import lacking

_ROLE = "tests"


class Server:
    def __init__(self, socket_folder: str) -> None:
        self._socket_folder = socket_folder
        self._numbers = count()

    def new_database_url(self) -> str:
        import psycopg

        name = f"store_{next(self._numbers)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, database: str) -> str:
        return f"postgresql://{_ROLE}@/{database}?host={self._socket_folder}"


@contextmanager
def private_server() -> Iterator[Server]:
    programs = _programs()
    # Not under pytest's own folder, which other users can't enter and is too deep for a socket.
    with tempfile.TemporaryDirectory(prefix="oncebitten-pg") as folder:
        account = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

        def run(program: str, *arguments: str) -> None:
            done = subprocess.run(
                [programs / program, "--pgdata=data", *arguments],
                cwd=folder,
                env={"LC_ALL": "C"},
                capture_output=True,
                text=True,
                **account,
            )
            if done.returncode:
                pytest.fail(f"{program} failed:\n{done.stdout}{done.stderr}")

        # The C locale knows the case of no letter beyond ASCII, which is the harder test.
        run("initdb", f"--username={_ROLE}", "--auth=trust", "--encoding=UTF8", "--no-sync")
        settings = f"-c listen_addresses= -c unix_socket_directories={folder} -c fsync=off"
        run("pg_ctl", "start", "--log=log", f"--options={settings}")
        try:
            yield Server(folder)
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def _programs() -> Path:
    """Debian keeps the server's programs off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    if not found:
        lacking("a PostgreSQL server (Debian's package postgresql)")
    return Path(found).resolve().parent
