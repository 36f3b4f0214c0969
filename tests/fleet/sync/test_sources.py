"""A host that has two snapshots: its own, and its fleet's."""

import time

import pytest

from oncebitten.store import fleet_files
from tests.support.hosts import LATELY
from tests.support.reports import REFUSED, iso, report
from tests.support.stories import ERROR, FAILING, FIX

FLEETS, OWN = "uv run python", "poetry run python"
TASK = "Fix the yaml import in render.py"


@pytest.fixture
def taught(fleet, east, west):
    """The fleet has a lesson that is briefed. Its project is not the first, as on a host."""
    fleet.post(report(REFUSED, project="elsewhere"))
    east.learn(*(east.fixed(str(number), at=LATELY + number) for number in range(5)))
    fleet.take(east)
    fleet.publish(west)
    return west


def teach_another_fix(host):
    host.learn(*(host.fixed(str(number), f"poetry run {FAILING}") for number in range(5)))


def said(host):
    return host.json("brief", TASK)["text"], host.hint() or ""


def yaml_pattern(fleet):
    return next(one for one in fleet.patterns() if one.symptom == ERROR)


def test_a_host_with_no_store_of_its_own_is_hinted_and_briefed(taught):
    assert FLEETS in taught.hook.hint(taught.hook.prompt(TASK))
    assert "5 of 5" in taught.hint()


def test_another_project_is_told_nothing(fleet, taught, new_host):
    for name, remote in [("fork", "https://example.invalid/other/app.git"), ("plain", "")]:
        fleet.publish(host := new_host(name, remote=remote))
        assert said(host) == ("", "")


def test_the_persons_correction_leads_then_the_fleet_then_the_host(taught):
    teach_another_fix(taught)
    assert all(FLEETS in text and OWN not in text for text in said(taught))
    taught("correct", taught.pattern(), "--correction", "Install PyYAML.", "--by-person")
    assert all("Install PyYAML." in text and FLEETS not in text for text in said(taught))
    taught("correct", taught.pattern(), "--correction", "", "--by-person")
    (taught.store / fleet_files.SNAPSHOT).unlink()
    assert all(OWN in text for text in said(taught))


def test_what_the_host_has_silenced_is_silent(taught):
    taught.hint()
    taught("invalidate", taught.pattern())
    assert said(taught) == ("", "")


def test_what_the_fleet_has_silenced_is_silent(fleet, taught, oncebitten):
    teach_another_fix(taught)
    oncebitten("invalidate", yaml_pattern(fleet).id)
    fleet.publish(taught)
    assert said(taught) == ("", "")


def test_an_agent_elsewhere_cannot_silence_this_persons_correction(fleet, east, west):
    for host in (east, west):
        host.learn(host.session("failed").bash(FAILING, ERROR, 1))
        host("correct", host.pattern(), "--correction", "Install PyYAML.", "--by-person")
    east("invalidate", east.pattern())
    fleet.take(east)
    fleet.publish(west)
    assert fleet.pattern().solution is None
    assert all("Install PyYAML." in text for text in said(west))


def test_the_fleets_unchecked_note_comes_after_what_the_host_has_seen_work(fleet, east, west):
    east.learn(east.session("failed").bash(FAILING, ERROR, 1))
    east("correct", east.pattern(), "--correction", "Install PyYAML.", "--by-agent")
    fleet.take(east)
    fleet.publish(west)
    assert "nobody has checked: Install PyYAML." in west.hint()
    teach_another_fix(west)
    assert OWN in west.hint()


def test_a_briefing_from_both_stays_within_five_lessons(fleet, east, west):
    for host, names in ((east, "abcd"), (west, "efgh")):
        for number in range(5):
            errors = [
                {"error": f"ModuleNotFoundError: No module named 'lib{name}'"}
                | {"command": FAILING, "solution": f"uv add lib{name}"}
                for name in names
            ]
            host.write_report(report(*errors, at=LATELY + number, task_id=str(number)), number)
        host("sync", host.folder / "agents")
    fleet.take(east)
    fleet.publish(west)
    briefing = west.json("brief", "Run python tools/render.py")
    assert len(briefing["lessons"]) == 5
    assert briefing["tokens"] <= 500


def test_a_fleets_lesson_is_repeated_after_a_compaction(taught):
    first = taught.hook.hint(taught.hook.prompt(TASK))
    told = taught.hook.hint(taught.hook.event("SessionStart", source="compact"))
    assert (told or taught.hook.hint(taught.hook.prompt("Go on."))) == first


@pytest.mark.parametrize("kind", ["briefing", "hint", None])
def test_use_of_a_fleets_lesson_is_judged_and_keeps_it_fresh(fleet, taught, kind):
    at = int(time.time()) - 60
    session = taught.session("user", at)
    fields = {"session_id": session.session_id}
    if kind == "briefing":
        assert taught.hook.hint(taught.hook.prompt(TASK, **fields))
    elif kind == "hint":
        session.bash(FAILING, ERROR, 1)
        event = taught.hook.failure(FAILING, ERROR, tool_use_id=session.call_id, **fields)
        assert taught.hook.hint(event, "claude-code", "--as-of", iso(at))
    assert yaml_pattern(fleet).last_matched < at
    taught.learn(session.bash(FIX, "done"))
    fleet.take(taught, "tester")
    judged = fleet.rows("injections", "kind", "agent_name", "matched", "followed", "worked")
    assert judged == ([(kind, "tester", True, True, True)] if kind else [])
    assert "followed" in fleet.rows("uses", "kind")
    assert yaml_pattern(fleet).last_matched >= at
