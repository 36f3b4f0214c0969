"""A fleet in mid-upgrade: the real code of release 0.1.0 on one side, and today's on the other."""

import json
import os
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from oncebitten.store.database import Database
from tests.support.command import PROGRAM, TIMEOUT_S
from tests.support.hosts import LATELY, Host
from tests.support.needs import lacking
from tests.support.reports import REFUSED, Fleet, report
from tests.support.server import private_server

COMMIT = "8afc276"


@pytest.fixture(scope="module")
def old_source(tmp_path_factory):
    """As PYTHONPATH, it comes before the installed package."""
    folder = tmp_path_factory.mktemp("release")
    archive = ["git", "-C", Path(__file__).parents[2], "archive", COMMIT, "src"]
    packed = subprocess.run(archive, capture_output=True)
    if packed.returncode:
        lacking(f"the commit {COMMIT}, which `git fetch --unshallow` gets")
    subprocess.run(["tar", "-x", "-C", folder], input=packed.stdout, check=True)
    return str(folder / "src")


@pytest.fixture
def host(tmp_path, hook_program):
    return Host(tmp_path / "host", hook_program)


def run_old(source, host, *words):
    environment = host.environment | {"PATH": os.environ["PATH"], "PYTHONPATH": source}
    done = subprocess.run(
        [*PROGRAM, *words, "--json"],
        cwd=host.project,
        env=environment,
        capture_output=True,
        timeout=TIMEOUT_S,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def patterns_of(server):
    found = server.client.get("/api/patterns").raise_for_status().json()
    return sorted((one["occurrences"], "uv run python" in (one["solution"] or "")) for one in found)


def test_an_old_host_loses_nothing_and_the_server_says_to_upgrade_it(
    old_source, host, postgresql_server
):
    outbox = host.write_report(report(REFUSED, at=LATELY))
    run_old(old_source, host, "learn", host.write(host.fixed()))
    with private_server(ONCEBITTEN_DATABASE_URL=postgresql_server.new_database_url()) as server:
        host.join(server.url, server.new_token(agent=host.agent))
        done = run_old(old_source, host, "sync", outbox)
        assert (done["fleet"]["sessions"], done["fleet"]["waiting"]) == (2, 0)
        assert "another version" in json.dumps(done)
        assert server.log().count("Upgrade oncebitten on that host") == 1
        assert patterns_of(server) == [(1, False), (1, True)]

        # Once it is upgraded, it takes the fleet's lessons, and nothing counts twice.
        host.join(server.url, server.new_token(agent=host.agent))
        done = host.json("sync", outbox, "--resend")
        assert (done["warnings"], done["fleet"]["snapshot"]) == ([], "new")
        assert server.log().count("Upgrade oncebitten") == 1
        assert patterns_of(server) == [(1, False), (1, True)]


def test_new_hosts_work_with_an_old_server_and_through_its_upgrade(
    old_source, host, tmp_path, hook_program, postgresql_server
):
    other, url = Host(tmp_path / "other", hook_program), postgresql_server.new_database_url()
    host.learn(host.fixed())
    with private_server(ONCEBITTEN_DATABASE_URL=url, PYTHONPATH=old_source) as server:
        assert server.client.get("/openapi.json").json()["info"]["version"] == "0.1.0"
        for one in (host, other):
            one.join(server.url, server.new_token())
        done = host.report(report(REFUSED, at=LATELY))
        assert (done["warnings"], done["fleet"]["waiting"]) == ([], 0)
        assert other.sync()["snapshot"] == "new"
        assert "uv run python" in other.hint()

        server.kill()
        del server.environment["PYTHONPATH"]
        server.start()
        assert other.sync()["snapshot"] == "new"
        assert "uv run python" in other.hint()
        with closing(Database(url)) as database:
            tasks = Fleet(database, None).rows("sessions", "task_id")
        assert tasks.count("T-1") == 1
