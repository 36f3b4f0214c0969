"""The commands of the fleet's reference, and of compose.yaml without their containers."""

import os
import re
import time

import pytest
from sqlalchemy import make_url

from tests.support import postgresql, stories
from tests.support.command import PROGRAM
from tests.support.deployment import DEPLOY, run
from tests.support.manual import blocks
from tests.support.reports import SOLVED, report
from tests.support.server import bearing, private_server

IN_COMPOSE = re.findall(r"exec -T postgres (.*)", (DEPLOY / "compose.yaml").read_text())
DUMP, RESTORE = blocks("docs/reference/fleet.md", "sh")[0].splitlines()
#: The reference says in words to drop and create the database.
IN_REFERENCE = [DUMP, *IN_COMPOSE[1:3], RESTORE]


def send(server, *numbers):
    for number in numbers:
        content = report(SOLVED, at=time.time(), task_id=f"T-{number}")
        server.send((f"COMP-{number}.md", "builder", content)).raise_for_status()


def knowledge(server, token):
    asked = {"task": stories.FAILING, "project": "app"}
    briefing = server.client.post("/api/briefing", json=asked, headers=bearing(token))
    (pattern,) = server.client.get("/api/patterns").json()
    return pattern["occurrences"], briefing.raise_for_status().json()["text"]


@pytest.mark.parametrize("lines", [IN_COMPOSE, IN_REFERENCE], ids=["compose", "reference"])
def test_a_restore_brings_back_the_lessons_and_tokens_of_the_dump(postgresql_server, home, lines):
    url = make_url(postgresql_server.new_database_url())
    environment = os.environ | {"PGHOST": url.host, "PGPORT": str(url.port)}
    environment["PGPASSWORD"] = url.password
    environment["ONCEBITTEN_DATABASE_URL"] = url.render_as_string(False)

    def in_container(line):
        name, _, rest = line.replace("-U oncebitten", f"-U {url.username}").partition(" ")
        script = '"$0" ' + rest.replace("oncebitten", url.database)
        run("sh", "-c", script, postgresql.program_named(name), cwd=home, env=environment)

    dump, *restore = lines
    with private_server(ONCEBITTEN_DATABASE_URL=url.render_as_string(False)) as server:
        token = server.new_token(agent="builder")
        send(server, 1, 2, 3)
        before = knowledge(server, token)
        assert "3 of 3 times" in before[1]
        in_container(dump)
        send(server, 4)
        assert knowledge(server, token)[0] == 4
        server.kill()
        for line in restore:
            in_container(line)
        server.start()
        assert knowledge(server, token) == before
        send(server, 4, 5)
        assert "5 of 5 times" in knowledge(server, token)[1]


def test_a_persons_store_moves_into_a_running_server(oncebitten, postgresql_server, home):
    oncebitten("learn", stories.write_history(home / "history", stories.fixed()))
    oncebitten("export", "--all", "--output", "store.jsonl")
    (own,) = oncebitten.json("patterns", "--all")
    with private_server(ONCEBITTEN_DATABASE_URL=postgresql_server.new_database_url()) as server:
        for _ in range(2):
            with open("store.jsonl") as exported:
                run(*PROGRAM, "import", "-", stdin=exported, env=server.environment)
        (shared,) = server.client.get("/api/patterns").json()
    assert own["solution"]
    for field in ("fingerprint", "solution", "occurrences"):
        assert shared[field] == own[field]
