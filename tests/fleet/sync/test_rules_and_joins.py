"""Rules and joins hold in the store in which a person gave them."""

import pytest

from tests.support.command import Command
from tests.support.hosts import everything_in
from tests.support.reports import SOLVED, report

FORK = "https://example.invalid/other/fork.git"


def occurrences(fleet):
    return {one.project: one.occurrences for one in fleet.patterns()}


def test_a_hosts_rules_stay_there_and_the_servers_reach_every_host(fleet, east, west):
    east.learn(east.fixed())
    fleet.take(east)
    east("rule", "add", "npm *", "--say", "Use pnpm.")
    east("rule", "add", "yarn *", "--say", "Use pnpm.", "--global")
    assert east.upload()["patterns"] == []
    Command()("rule", "add", "sudo *", "--say", "Ask first.", "--project", "app")
    fleet.publish(west)
    (listed,) = west.json("rule", "list")
    assert (listed["pattern"], listed["source"]) == ("sudo *", "fleet")
    assert "Remove it there" in west("rule", "remove", listed["id"], status=2).stderr
    assert "pnpm" not in str(everything_in(fleet.database))


def test_projects_that_the_server_has_joined_take_uploads_and_come_apart(fleet, east, new_host):
    fork = new_host("fork", remote=FORK)
    for host in (east, fork):
        host.learn(host.fixed())
        fleet.take(host)
    Command()("join", "fork", "--project", "app")
    fork.learn(fork.fixed("two"))
    fleet.take(fork)
    assert occurrences(fleet) == {"app": 3}
    Command()("join", "--undo", "fork", "--project", "app")
    assert occurrences(fleet) == {"app": 1, "fork": 2}


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_host_sends_what_it_has_joined_as_one_project_until_the_undo(fleet, east, tmp_path):
    other = east.fixed("two")
    for record in other.records:
        record["cwd"] = str(tmp_path / "copy")
    east.learn(east.fixed(), other)
    east("correct", east.json("patterns", "--project", "copy")[0]["id"], "--correction", "Wait.")
    fleet.take(east, is_admin=True)
    east("join", "copy")
    fleet.take(east, is_admin=True)
    assert (occurrences(fleet), fleet.pattern().solution) == ({"app": 2}, "Wait.")
    east("join", "--undo", "copy")
    fleet.take(east, is_admin=True)
    said = {one.project: one.solution == "Wait." for one in fleet.patterns()}
    assert said == {"app": False, "copy": True}


def test_a_folder_on_the_server_does_not_take_a_named_project_from_the_hosts(
    fleet, new_host, home, monkeypatch
):
    host = new_host("local", remote=None)
    host.learn(host.fixed())
    fleet.post(report(SOLVED, project=host.project.name))
    (home / host.project.name).mkdir()
    fleet.take(host)
    monkeypatch.chdir(home / host.project.name)
    Command()("capture", "make", "--error", "make: command not found")
    Command()("synthesize")
    Command()("rule", "add", "sudo *", "--say", "Ask first.")
    fleet.publish(host)
    assert [one["pattern"] for one in host.json("rule", "list")] == ["sudo *"]
