"""A real `oncebitten serve`, on a free loopback port."""

import os
import secrets
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

from tests.support.command import PROGRAM, TIMEOUT_S
from tests.support.ports import eventually, free_port


class Server:
    """It has a home of its own, and the database and Redis that the environment named when it was
    made. Without ONCEBITTEN_DATABASE_URL, that is a SQLite file in its home.
    """

    def __init__(self, folder: str, words: tuple[object, ...], variables: dict[str, str]) -> None:
        self.home, self.port = Path(folder, "store"), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.environment = os.environ | {
            "HOME": folder,
            "ONCEBITTEN_HOME": str(self.home),
            "ONCEBITTEN_TOKEN": secrets.token_hex(16),
            "ONCEBITTEN_SERVER_URL": "",
        }
        self.environment |= variables
        #: The first admin token, which `client` bears.
        self.token = self.environment["ONCEBITTEN_TOKEN"]
        self.database_url = (
            self.environment.get("ONCEBITTEN_DATABASE_URL")
            or f"sqlite:///{self.home}/oncebitten.db"
        )
        self.client = httpx2.Client(
            base_url=self.url, headers=bearing(self.token), timeout=TIMEOUT_S, trust_env=False
        )
        self.process: subprocess.Popen[bytes] | None = None
        self._folder, self._words, self._log = folder, words, Path(folder, "log")

    def start(self) -> None:
        """On the same port each time."""
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                [*PROGRAM, "serve", "--port", *map(str, (self.port, *self._words))],
                cwd=self._folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        eventually(self._answers)

    def kill(self) -> None:
        """All of its processes at once, as a crash would."""
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None

    def log(self) -> str:
        return self._log.read_text()

    def new_token(self, role: str = "write", agent: str | None = None) -> str:
        made = self.client.post("/api/tokens", json={"role": role, "agent": agent})
        return made.raise_for_status().json()["token"]

    def send(self, *reports: tuple[str, str | None, str], token: str = "") -> httpx2.Response:
        """Each is a name, an agent and a content."""
        sent = [dict(zip(("name", "agent", "content"), one, strict=True)) for one in reports]
        return self.client.post(
            "/api/system/sync-completions", json={"reports": sent}, headers=bearing(token)
        )

    def _answers(self) -> bool:
        assert self.process.poll() is None, f"the server did not start:\n{self.log()}"
        try:
            return self.client.get("/healthz").is_success
        except httpx2.TransportError:
            return False


def bearing(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"} if token else {}


@contextmanager
def private_server(*words: object, **variables: str) -> Iterator[Server]:
    """With more words for `serve`, and more variables for its environment."""
    with tempfile.TemporaryDirectory(prefix="oncebitten-server") as folder:
        server = Server(folder, words, variables)
        try:
            server.start()
            yield server
        finally:
            server.client.close()
            server.kill()
