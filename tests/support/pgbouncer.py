"""A PgBouncer of the tests' own in transaction mode, on a free loopback port."""

import os
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import make_url

from tests.support.ports import eventually, free_port
from tests.support.programs import program

#: With round robin, one client's next transaction runs on another connection whenever it can.
_CONFIG = """
[databases]
* = host={url.host} port={url.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = plain
auth_file = users
pool_mode = transaction
default_pool_size = {pool_size}
server_round_robin = 1
"""


@contextmanager
def in_front_of(database_url: str, pool_size: int) -> Iterator[str]:
    """Gives the address of the same database behind the pooler."""
    url, port = make_url(database_url), free_port()
    with tempfile.TemporaryDirectory(prefix="oncebitten-pgbouncer") as folder:
        Path(folder, "config").write_text(_CONFIG.format(url=url, port=port, pool_size=pool_size))
        Path(folder, "users").write_text(f'"{url.username}" "{url.password}"\n')
        words = [program("pgbouncer"), "--quiet", "config"]
        if os.geteuid() == 0:  # it refuses to run as root
            os.chmod(folder, 0o755)
            words.insert(1, "--user=nobody")
        with subprocess.Popen(words, cwd=folder) as process:
            try:
                eventually(lambda: _listens(process, port))
                yield url.set(port=port).render_as_string(hide_password=False)
            finally:
                process.kill()


def _listens(process: subprocess.Popen, port: int) -> bool:
    assert process.poll() is None, "PgBouncer did not start"
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
