"""A Redis server of the tests' own, on a free loopback port."""

import secrets
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import redis

from tests.support.ports import eventually, free_port
from tests.support.programs import program


class Server:
    """It keeps an append-only file, so that `start` after `kill` brings everything back."""

    def __init__(self, folder: str) -> None:
        self.port, self.password = free_port(), secrets.token_hex(8)
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url, decode_responses=True)
        self._folder, self._process = folder, None

    def start(self) -> None:
        settings = {"bind": "127.0.0.1", "port": self.port, "requirepass": self.password}
        settings |= {"save": "", "appendonly": "yes", "appendfsync": "no"}
        words = [word for name, value in settings.items() for word in (f"--{name}", str(value))]
        self._process = subprocess.Popen(
            [program("redis-server"), *words], cwd=self._folder, stdout=subprocess.DEVNULL
        )
        eventually(self._answers)

    def kill(self) -> None:
        if self._process:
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
        try:
            server.start()
            yield server
        finally:
            server.client.close()
            server.kill()
