"""A Redis server of the tests' own, on a free loopback port."""

import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import redis

from tests.support.needs import lacking
from tests.support.ports import eventually, free_port


class Server:
    """It keeps an append-only file, so that `start` after `kill` brings everything back."""

    def __init__(self, folder: str) -> None:
        self.port, self.password = free_port(), secrets.token_hex(8)
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url, decode_responses=True)
        self._folder = folder

    def start(self) -> None:
        program = shutil.which("redis-server") or lacking("Redis (Debian's package redis-server)")
        settings = {"bind": "127.0.0.1", "port": self.port, "requirepass": self.password}
        settings |= {"save": "", "appendonly": "yes", "appendfsync": "no"}
        words = [word for name, value in settings.items() for word in (f"--{name}", str(value))]
        self._process = subprocess.Popen(
            [program, *words], cwd=self._folder, stdout=subprocess.DEVNULL
        )
        eventually(self._answers)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _answers(self) -> bool:
        assert self._process.poll() is None, "Redis did not start"
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False


@contextmanager
def private_server() -> Iterator[Server]:
    with tempfile.TemporaryDirectory(prefix="oncebitten-redis") as folder:
        server = Server(folder)
        server.start()
        try:
            yield server
        finally:
            server.client.close()
            server.kill()
