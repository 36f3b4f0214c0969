"""The fleet's guide, followed against a real PostgreSQL and Redis."""

import psycopg
import pytest

from tests.support import postgresql, redis_server
from tests.support.guides import follow
from tests.support.manual import blocks
from tests.support.ports import free_port
from tests.support.shared import REPOSITORY

pytestmark = pytest.mark.slow

GUIDE = REPOSITORY / "docs/guides/run-a-fleet.md"


def test_the_guide_shows_what_its_commands_print(home):
    with postgresql.private_server() as database, redis_server.private_server() as redis:
        with psycopg.connect(database.new_database_url(), autocommit=True) as superuser:
            for statement in blocks(GUIDE, "sql")[0].splitlines():
                superuser.execute(statement)
        port = free_port()
        stand_ins = {
            "127.0.0.1:5432": f"127.0.0.1:{database.port}",
            "redis://127.0.0.1:6379/0": redis.url,
            "127.0.0.1:8000": f"127.0.0.1:{port}",
            "--port 8000": f"--port {port}",
        }
        follow(GUIDE, home, stand_ins)

        url = f"postgresql://oncebitten:secret@127.0.0.1:{database.port}/oncebitten"
        with psycopg.connect(url) as owner:
            costs = owner.execute(*blocks("docs/reference/fleet.md", "sql")).fetchall()
    assert sorted(costs) == [("builder", 0.42, 1), ("tester", pytest.approx(0.3), 3)]
