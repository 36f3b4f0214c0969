"""What the commands on a host say of, and do to, lessons that it has only from its fleet."""

import re

import pytest

from tests.support.hosts import LATELY
from tests.support.ports import eventually
from tests.support.reports import SOLVED, report
from tests.support.server import private_server
from tests.support.stories import ERROR, FAILING, FIX

pytestmark = pytest.mark.parametrize("database", ["sqlite"], indirect=True)
LOOKS = [("patterns",), ("list",), ("query", "yaml"), ("stats",), ("health",)]
NO_HINT = "explain", "mint", "--error", "mint: command not found"
#: The first makes the fleet's number for the project differ from a host's.
REPORTS = [
    report(project="web", at=LATELY),
    *(report(SOLVED, at=LATELY + n, task_id=f"T-{n}") for n in range(3)),
]


def words(result):
    return " ".join(result.output.split())


def briefed_id(host):
    found = re.search(r"LEARNING (\w+)", host("brief", FAILING).stdout)
    return found and found[1]


@pytest.fixture
def taught(fleet, west):
    for number, content in enumerate(REPORTS):
        fleet.post(content, number)
    fleet.publish(west)
    return west


def test_no_command_says_that_nothing_is_learned_while_the_fleets_lessons_are_served(taught):
    for look in LOOKS:
        said = words(taught(*look))
        assert "also get the fleet's lessons" in said
        assert "Nothing has been learned" not in said
    assert "learn`" not in words(taught(*NO_HINT))
    taught.learn(taught.fixed())
    assert "also get the fleet's lessons" in words(taught("patterns"))


def test_a_host_says_when_it_gets_no_lessons_of_this_project(fleet, taught, east, new_host):
    stranger = new_host("stranger", remote="https://example.invalid/acme/other.git")
    fleet.publish(stranger)
    for look in (("patterns",), NO_HINT):
        assert "only the fleet's global lessons" in words(stranger(*look))
    assert "fleet" not in words(east("patterns"))
    east.environment["ONCEBITTEN_SERVER_URL"] = "https://example.invalid"  # never asked
    assert "have not been fetched" in words(east("patterns"))


def test_a_briefings_id_is_shown_with_the_commands_that_change_it(fleet, taught):
    name = briefed_id(taught)
    shown = taught.json("show", name)
    assert (shown["id"], shown["source"], shown["project"]) == (fleet.pattern().id, "fleet", "app")
    assert FIX in words(taught("show", name))
    for change in (("invalidate",), ("correct", "--correction", "Wait."), ("forget",)):
        said = words(taught(*change, name, status=2))
        assert "a lesson from the fleet's server" in said
        assert f"`oncebitten invalidate {name}`" in said
    assert "No failure or pattern" in words(taught("show", name, "--project", "web", status=2))


def test_a_stops_id_is_found(fleet, east, west):
    failing = "acme push --fast", "error: unknown flag: --fast", 2
    east.learn(*(east.session(one).bash(*failing).bash("acme push", "done") for one in "abc"))
    fleet.take(east)
    fleet.publish(west)
    call = {"tool_name": "Bash", "tool_input": {"command": failing[0]}}
    stop, _ = west.hook(west.hook.event("PreToolUse", **call))
    assert west.json("show", re.search(r"\(lesson (\w+)\)", stop)[1])["source"] == "fleet"


def test_the_fleets_id_corrects_an_error_that_this_host_has_met(taught):
    name = briefed_id(taught)
    taught.learn(taught.session("own").bash(FAILING, ERROR, 1))
    assert not taught.pattern().startswith(name)
    taught("forget", name, status=2)
    taught("correct", name, "--correction", "Wait.")
    assert "Wait." in taught.hint()


def test_a_write_tokens_objection_by_the_fleets_id_reaches_the_others(database, east, west):
    with private_server() as server:
        for host in (east, west):
            host.join(server.url, server.new_token())
        server.send(*((f"COMP-{n}.md", "builder", one) for n, one in enumerate(REPORTS)))
        name = eventually(lambda: west.sync() and briefed_id(west))
        east.sync()
        assert FIX in east.hint()
        west.learn(west.session("own").bash(FAILING, ERROR, 1))
        assert FIX in words(west("invalidate", name))
        assert (briefed_id(west), west.hint()) == (None, None)
        west.sync()
        eventually(lambda: east.sync() and not briefed_id(east))
