import subprocess
import sys
from pathlib import Path

from tests.support.server import private_server


def test_schemathesis_finds_nothing(postgresql_server, tmp_path):
    url = postgresql_server.new_database_url()
    with private_server("--rate-limit", 10_000, ONCEBITTEN_DATABASE_URL=url) as server:
        done = subprocess.run(
            [
                *(Path(sys.executable).with_name("schemathesis"), "run"),
                *(f"{server.url}/openapi.json", "-H", f"Authorization: Bearer {server.token}"),
                *("--checks", "all", "--seed", "1", "--max-examples", "10", "--no-color"),
                # A schema can't say that an admin has no agent, or that a name looks like a secret.
                *("--exclude-checks", "positive_data_acceptance"),
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert " ERROR " not in server.log()
