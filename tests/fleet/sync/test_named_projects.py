"""Hosts without a remote keep a project that is called by name, whatever its key becomes."""

from itertools import permutations

import pytest

from oncebitten.core.project import Project
from oncebitten.store import projects
from tests.support.hosts import LATELY
from tests.support.ports import eventually
from tests.support.reports import SOLVED, report
from tests.support.server import private_server
from tests.support.stories import FIX

ANOTHERS = "https://example.invalid/other/app.git"
NAMED = report(SOLVED, at=LATELY)


def upload_other_error(fleet, host):
    host.learn(host.session("own").bash("make", "make: *** No targets.  Stop.", 2))
    fleet.take(host)


def open_folder(fleet):
    """As any command does that writes to the server's database from a folder of that name."""
    with fleet.database.write() as connection:
        projects.ensure(connection, Project("folder:/srv/app", "app", "/srv/app"))


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
@pytest.mark.parametrize("way", ["posted", "uploaded"])
@pytest.mark.parametrize(
    "order",
    [
        *(f"name {one}" for one in ("clone", "folder", "checkout")),
        *(f"{one} name" for one in ("clone", "folder", "checkout")),
        *(f"name {' '.join(two)}" for two in permutations(("clone", "folder"))),
        "folder name clone",
        "checkout name clone",
    ],
)
def test_a_named_lesson_reaches_every_host_in_any_order(fleet, east, new_host, order, way):
    local, reporter = new_host("local", remote=""), new_host("reporter", remote="")
    reporter.report(NAMED)
    events = {
        "name": lambda: fleet.post(NAMED) if way == "posted" else fleet.take(reporter),
        "clone": lambda: upload_other_error(fleet, east),
        "checkout": lambda: upload_other_error(fleet, new_host("third", remote="")),
        "folder": lambda: open_folder(fleet),
    }
    for one in order.split():
        events[one]()
    fleet.publish(local, east)
    assert [FIX in (host.hint() or "") for host in (local, east)] == [True, True]
    assert len({one.id for one in fleet.patterns()}) == 1 + ("c" in order)


def test_a_host_without_a_remote_still_teaches_a_project_that_a_clone_has_claimed(
    fleet, east, new_host
):
    local = new_host("local", remote="")
    fleet.post(report(at=LATELY))
    upload_other_error(fleet, east)
    local.learn(local.fixed())
    fleet.take(local)
    fleet.publish(east)
    assert "uv run python" in east.hint()


def test_a_second_remote_of_that_name_neither_takes_the_name_nor_gets_its_lessons(
    fleet, east, new_host
):
    local, other = new_host("local", remote=""), new_host("other", remote=ANOTHERS)
    fleet.post(NAMED)
    upload_other_error(fleet, east)
    fleet.publish(other)
    assert other.hint() is None
    upload_other_error(fleet, other)
    local.report(report(at=LATELY, task_id="T-2"), "2")
    fleet.take(local)
    fleet.publish(local, other)
    assert (FIX in local.hint(), other.hint()) == (True, None)


def test_a_clones_project_that_nobody_calls_by_name_is_not_a_folders(fleet, east, new_host):
    local = new_host("local", remote="")
    east.learn(east.fixed())
    fleet.take(east)
    fleet.publish(local)
    assert local.hint() is None


def test_a_host_that_fetches_only_changes_keeps_the_lesson_when_a_clone_comes(east, new_host):
    local = new_host("local", remote="")
    with private_server() as server:
        for host in (local, east):
            host.join(server.url, server.new_token())
        server.send(("COMP-1.md", "builder", NAMED))
        eventually(lambda: local.sync() and local.hint())
        local.learn(local.session("own").bash("mint", "mint: command not found", 127))
        east.learn(east.session("own").bash("make", "make: *** No targets.  Stop.", 2))
        eventually(lambda: len(server.client.get("/api/patterns").json()) == 3)
        local.sync()
        assert FIX in (local.hint() or "")
